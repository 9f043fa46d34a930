"""Running a batch on this machine. Each of `devices` is one worker's."""

import contextlib
import multiprocessing
import os
import queue
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple

from jspace.errors import RunError
from jspace.runner.tasks import Batch, Local, attempt

if sys.platform == "win32":
    from jspace.runner import windows


def in_turn(devices: Sequence[str], workers: int) -> list[str]:
    """A device for each worker, round-robin."""
    return [devices[n % len(devices)] for n in range(workers)]


def in_threads(batch: Batch[Any], devices: Sequence[str], abort: Callable[[], None]) -> None:
    """For tasks that mostly wait for a program. `abort` must make the running ones return."""
    waiting, free = batch.waiting(), list(devices)
    running: dict[threading.Thread, tuple[Local, str]] = {}
    ended: queue.SimpleQueue[tuple[threading.Thread, Exception | None]] = queue.SimpleQueue()

    def work(task: Local, device: str) -> None:
        failure = attempt(partial(task.run, device, batch.listener))
        ended.put((threading.current_thread(), failure))

    try:
        while True:
            for task in islice(waiting, len(free)):
                place = task, free.pop(0)
                thread = threading.Thread(target=work, args=place, daemon=True)
                running[thread] = place
                thread.start()
            if not running:
                return
            with contextlib.suppress(queue.Empty):  # on Windows, Ctrl-C cannot end a wait
                thread, failure = ended.get(timeout=0.5)
                task, device = running.pop(thread)
                free.append(device)
                batch.finish(task, failure)
    finally:
        if running:
            abort()
        for thread in filter(threading.Thread.is_alive, running):
            thread.join()


@dataclass(frozen=True)
class _Ended:
    failure: Exception | None


class _Worker(NamedTuple):
    task: Local
    device: str
    process: BaseProcess


def in_processes(batch: Batch[Any], devices: Sequence[str]) -> None:
    """For tasks that compute. Each has a process, so one that is killed takes no other with it.

    A single worker is this process itself.
    """
    waiting, free = batch.waiting(), list(devices)
    if len(devices) == 1:
        for task in waiting:
            batch.finish(task, attempt(partial(task.run, devices[0], batch.listener)))
        return
    context = multiprocessing.get_context("spawn")
    running: dict[Connection, _Worker] = {}
    try:
        while True:
            for task in islice(waiting, len(free)):
                device = free.pop(0)
                receiver, sender = context.Pipe(duplex=False)
                process = context.Process(target=_work, args=(task, device, sender), daemon=True)
                with sender, _interrupts_ignored():
                    process.start()
                    running[receiver] = _Worker(task, device, process)
            if not running:
                return
            ready = wait(list(running))
            for pipe in [pipe for pipe in running if pipe in ready]:
                message = _receive(pipe, running[pipe].process)
                if isinstance(message, _Ended):
                    worker = running.pop(pipe)
                    worker.process.join()
                    free.append(worker.device)
                    batch.finish(worker.task, message.failure)
                else:
                    batch.listener(message)
    finally:
        for worker in running.values():
            worker.process.kill()
            worker.process.join()


def _receive(pipe: Connection, process: BaseProcess) -> object:
    try:
        return pipe.recv()
    except (EOFError, OSError):
        process.join()
        return _Ended(RunError(f"Its worker died with exit code {process.exitcode}."))


def _work(task: Local, device: str, pipe: Connection) -> None:
    """Send the task's events, and last how it ended."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with contextlib.suppress(BrokenPipeError):
        pipe.send(_Ended(attempt(partial(task.run, device, pipe.send))))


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
    if sys.platform == "win32":
        windows.ignore_ctrl_c(True)
    try:
        yield
    finally:
        if sys.platform == "win32":
            windows.ignore_ctrl_c(False)
        signal.signal(signal.SIGINT, handler)
