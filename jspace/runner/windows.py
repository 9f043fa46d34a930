"""What Windows has in place of sessions, process groups and inherited signals."""

import contextlib
import ctypes
import errno
import os
import subprocess
import sys
from collections.abc import Iterator
from ctypes import wintypes
from pathlib import Path

assert sys.platform == "win32"  # mypy reads no further on another system

# With a hidden console of its own, a process hears neither Ctrl-C nor the closing of our window.
APART = subprocess.CREATE_NO_WINDOW
SUSPENDED = 0x4  # so that it starts no child before it is in its job

_EXTENDED_LIMITS, _KILL_ON_CLOSE = 9, 0x2000
_JOIN_AND_RESUME = 0x0901  # PROCESS_SET_QUOTA, PROCESS_TERMINATE and PROCESS_SUSPEND_RESUME

_kernel, _native = ctypes.WinDLL("kernel32", use_last_error=True), ctypes.WinDLL("ntdll")
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only `flags` is set."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("processes", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("classes", wintypes.DWORD * 2),
        ("io", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


@contextlib.contextmanager
def job(process: "subprocess.Popen[bytes]") -> Iterator[None]:
    """Let a suspended process run, in a job that its descendants join too.

    Windows kills them all when the job's handle closes: at the end of the block, or when we die.
    """
    limits = _Limits(flags=_KILL_ON_CLOSE)
    with contextlib.ExitStack() as stack:
        stack.callback(process.kill)  # or one that could not join would stay suspended
        group = stack.enter_context(_handle(_kernel.CreateJobObjectW(None, None)))
        member = stack.enter_context(
            _handle(_kernel.OpenProcess(_JOIN_AND_RESUME, False, process.pid))
        )
        size = ctypes.sizeof(limits)
        _check(_kernel.SetInformationJobObject(group, _EXTENDED_LIMITS, ctypes.byref(limits), size))
        _check(_kernel.AssignProcessToJobObject(group, member))
        if status := _native.NtResumeProcess(member):
            raise ctypes.WinError(_native.RtlNtStatusToDosError(status))
        yield


def on_path(program: str) -> str:
    """Find a bare name as other systems do, on `PATH` alone.

    Windows would look first beside the interpreter, and then in our own folder, where the live
    copy of a sealed program lies. `shutil.which` looks there too, and also finds batch files.
    """
    if Path(program).name != program:
        return program
    name = program if program.lower().endswith((".exe", ".com")) else f"{program}.exe"
    for folder in os.get_exec_path():
        path = Path(folder.strip('"'), name)
        if path.is_absolute() and os.path.lexists(path):
            return str(path)
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), program)


def ignore_ctrl_c(ignore: bool) -> None:
    """Unlike a signal's handler, this setting is inherited by a child."""
    _kernel.SetConsoleCtrlHandler(None, ignore)


@contextlib.contextmanager
def _handle(value: int | None) -> Iterator[wintypes.HANDLE]:
    _check(value)
    handle = wintypes.HANDLE(value)
    try:
        yield handle
    finally:
        _kernel.CloseHandle(handle)


def _check(result: int | None) -> None:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
