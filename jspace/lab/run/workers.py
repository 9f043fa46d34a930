"""Running units in this process or in several. A unit that fails does not stop the others."""

import contextlib
import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from jspace.errors import InputError, JspaceError, RunError
from jspace.lab.neural.devices import is_out_of_memory
from jspace.lab.records import Event
from jspace.lab.run.log import Listener
from jspace.lab.run.unit import Job, run_unit
from jspace.lab.terms import Unit

Failures = dict[Unit, Exception]


def run_locally(
    jobs: Sequence[Job], devices: Sequence[str], workers: int, listener: Listener
) -> Failures:
    """Worker i takes device i, round-robin."""
    if workers == 1:
        outcomes = {job.unit: attempt(replace(job, device=devices[0]), listener) for job in jobs}
        return {unit: error for unit, error in outcomes.items() if error is not None}
    return _in_processes(list(jobs), [devices[n % len(devices)] for n in range(workers)], listener)


def attempt(job: Job, listener: Listener) -> Exception | None:
    """Run a unit, and return what stopped it in a form that can cross between processes."""
    try:
        run_unit(job, listener)
    except JspaceError as error:
        failure: Exception = error
    except Exception as error:
        remedy = f"{job.device} ran out of memory. Use fewer workers or a larger device."
        failure = (
            RunError(remedy) if is_out_of_memory(error) else RuntimeError(traceback.format_exc())
        )
    else:
        return None
    if not isinstance(failure, InputError):  # a unit that is busy has not failed
        listener(failed_event(job.unit))
    return failure


def failed_event(unit: Unit) -> Event:
    # The reason goes to the user alone: it may hold paths, and the log is part of the bundle.
    return Event(event="failed", seed=unit.seed, arm=unit.arm)


@dataclass
class _Worker:
    job: Job
    process: BaseProcess


def _in_processes(waiting: list[Job], free: list[str], listener: Listener) -> Failures:
    """One process to a unit, so that one that is killed takes nothing else with it."""
    context = multiprocessing.get_context("spawn")
    running: dict[Connection, _Worker] = {}
    failures: Failures = {}
    try:
        while waiting or running:
            while waiting and free:
                job = replace(waiting.pop(0), device=free.pop(0))
                receiver, sender = context.Pipe(duplex=False)
                process = context.Process(target=_work, args=(job, sender), daemon=True)
                with sender, _interrupts_ignored():
                    process.start()
                    running[receiver] = _Worker(job, process)
            ready = wait(list(running))
            for pipe in [pipe for pipe in running if pipe in ready]:
                job = running[pipe].job
                try:
                    message = pipe.recv()
                except (EOFError, OSError):
                    running[pipe].process.join()
                    code = running[pipe].process.exitcode
                    message = RunError(f"Its worker died with exit code {code}.")
                    listener(failed_event(job.unit))
                if isinstance(message, Event):
                    listener(message)
                    continue
                if message is not None:
                    failures[job.unit] = message
                running.pop(pipe).process.join()
                free.append(job.device)
    finally:
        for worker in running.values():
            worker.process.kill()
            worker.process.join()
    return failures


def _work(job: Job, pipe: Connection) -> None:
    """Send the unit's events, and last its failure or None."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with contextlib.suppress(BrokenPipeError):
        pipe.send(attempt(job, pipe.send))


def _exit_with_parent() -> None:
    """An orphan would keep its unit busy for as long as the unit takes."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextlib.contextmanager
def _interrupts_ignored() -> Iterator[None]:
    """A child started now ignores Ctrl-C even while it imports. Its coordinator stops it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
