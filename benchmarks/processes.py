"""Timing a whole process. Keep the caller small: a child's peak memory starts from its parent's."""

import os
import subprocess
import sys
import time
from pathlib import Path


def measure(folder: Path, *arguments: str) -> tuple[float, float]:
    """The seconds and the peak gigabytes of Python with these arguments."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    return time.perf_counter() - began, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
