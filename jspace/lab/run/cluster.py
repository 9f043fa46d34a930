"""Running units on a Dask cluster whose workers see the same results folder."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from jspace.errors import InputError, JspaceError, RunError
from jspace.lab import layout
from jspace.lab.neural.devices import available_devices, require_speedups, thread_count
from jspace.lab.run.log import Listener, LogTail
from jspace.lab.run.unit import Job
from jspace.lab.run.workers import Failures, attempt, failed_event
from jspace.storage.folder import Folder

_CONNECT_SECONDS, _POLL_SECONDS = 10, 0.5


def run_on_cluster(address: str, jobs: Sequence[Job], listener: Listener) -> Failures:
    """Progress is read from the units' own logs, so workers need no way to send it."""
    tails = {job.unit: LogTail(Folder(job.root), layout.progress(job.unit)) for job in jobs}
    failures: Failures = {}
    with _connect(address) as client:
        # Not pure: the same job on a later call must really run again.
        futures = {
            job.unit: client.submit(_work, replace(job, root=job.root.resolve()), pure=False)
            for job in jobs
        }
        while futures:
            time.sleep(_POLL_SECONDS)
            for unit, future in list(futures.items()):
                done = future.done()
                for event in tails[unit].new_events():
                    listener(event)
                if done and (failure := _outcome(futures.pop(unit))) is not None:
                    failures[unit] = failure
                    listener(failed_event(unit))
    return failures


def require_scheduler(address: str) -> None:
    _connect(address).close()


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask. From a clone: pip install ".[cluster]"') from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call, unused-ignore]
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None


def _outcome(future: Any) -> Exception | None:
    try:
        failure: Exception | None = future.result()
    except Exception as error:  # workers that kept dying, or a lost scheduler; `_work` raises none
        return RunError(f"The cluster could not run it: {type(error).__name__}: {error}")
    return failure


def _work(job: Job) -> Exception | None:
    """On a worker, which has its own devices and threads."""
    if not job.root.is_dir():
        return RunError(f"A worker cannot see {job.root}. All must share it, under that path.")
    try:
        device = available_devices(job.device)[0]
        require_speedups(device, job.speedups)
    except JspaceError as error:
        return error
    # Dask runs a lost worker's task again, and that worker may still hold the unit for a while.
    return attempt(
        replace(job, device=device, threads=thread_count(), patient=True), lambda _: None
    )
