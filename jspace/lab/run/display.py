"""Progress on standard error: bars on a terminal, and flushed lines anywhere else."""

import contextlib
import sys
from collections.abc import Iterator
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn

from jspace.lab.records import Event
from jspace.lab.run.log import Listener


def describe(event: Event) -> str:
    if event.event == "train":
        return f"{_subject(event)}: step {event.step} {pace(event)}"
    step = "" if event.step is None else f" at step {event.step}"
    detail = f": {event.message}" if event.message else ""
    if event.event.isupper():  # telemetry, which a search finds at the start of a line
        return f"{event.event} seed={event.seed} {event.message}"
    return f"{_subject(event)}: {event.event}{step}{detail}"


@contextlib.contextmanager
def display(steps: int, enabled: bool) -> Iterator[Listener]:
    if not enabled:
        yield lambda event: None
    elif not sys.stderr.isatty():
        yield lambda event: print(describe(event), file=sys.stderr, flush=True)
    else:
        with _bars(steps) as listener:
            yield listener


@contextlib.contextmanager
def _bars(steps: int) -> Iterator[Listener]:
    console = Console(stderr=True, markup=False, highlight=False)
    columns = "{task.description}", BarColumn(20), MofNCompleteColumn()
    bars = Progress(*columns, TextColumn("{task.fields[pace]}"), console=console, transient=True)
    tasks: dict[str, TaskID] = {}

    def show(event: Event) -> None:
        name = _subject(event)
        if event.event == "train":
            if name not in tasks:
                tasks[name] = bars.add_task(name, total=steps, pace="")
            bars.update(tasks[name], completed=event.step, pace=pace(event))
            return
        console.print(describe(event))
        if event.event in ("finished", "failed") and name in tasks:
            bars.remove_task(tasks.pop(name))

    with bars:
        yield show


def _subject(event: Event) -> str:
    return "study" if event.seed is None else f"seed {event.seed} {event.arm or ''}".rstrip()


def pace(event: Event) -> str:
    eta = timedelta(seconds=round(event.eta_seconds or 0))
    return f"loss {event.loss:.4f} lr {event.lr:.1e} {event.steps_per_second:.1f}/s ETA {eta}"
