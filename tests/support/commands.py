"""Running the command line, in this process or in a real one."""

import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

from jspace.cli import app

ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def start(*arguments, **options):
    command = [sys.executable, "-m", "jspace", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, text=True, env=ONE_THREAD, **pipes, **options)


def git(*arguments, cwd):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *identity, *arguments], cwd=cwd, check=True, capture_output=True)


def wait_for_line(process, words):
    for line in process.stderr:
        if words in line:
            return
    raise AssertionError(f"the process ended before it printed {words!r}")


def snapshot(root):
    files = (path for path in root.rglob("*") if path.is_file() and ".work" not in path.parts)
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}


def assert_same_results(first, second):
    """The same weights, bit for bit, and the same tables and conclusions."""
    ours, theirs = snapshot(first), snapshot(second)
    assert ours.keys() == theirs.keys()
    for path in ours:
        if path.endswith(".parquet"):
            frames = pd.read_parquet(first / path), pd.read_parquet(second / path)
            pd.testing.assert_frame_equal(*frames, check_exact=True)
        elif not path.endswith(("progress.jsonl", "inventory.json")):
            assert ours[path] == theirs[path], path
