import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from jspace.errors import RunError
from jspace.storage.folder import Folder
from jspace.storage.writing import create_folder, drafting, write_whole

DIES_WHILE_WRITING = """
import os, pathlib, sys
from jspace.storage.writing import create_folder
os.fsync = lambda descriptor: os._exit(9)
create_folder(pathlib.Path(sys.argv[1]), {"files/a": b"x"})
"""


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_the_draft_of_a_killed_writer_is_cleared_by_the_next(tmp_path):
    killed = subprocess.run([sys.executable, "-c", DIES_WHILE_WRITING, tmp_path / "seal"])
    [draft] = names(tmp_path)
    assert (killed.returncode, draft[:7]) == (9, ".draft-")
    (tmp_path / ".draft-chapter").mkdir()
    (tmp_path / ".draft-chapter/mine.txt").touch()
    create_folder(tmp_path / "seal", {"files/a": b"x"})
    assert names(tmp_path) == [".draft-chapter", "seal"]


def test_a_draft_with_only_its_lock_is_cleared_once_it_cannot_be_starting(tmp_path):
    (draft := tmp_path / f".draft-{'0' * 32}").mkdir()
    (draft / "lock").touch()
    write_whole(tmp_path / "a", b"x")
    assert draft.exists()
    os.utime(draft, (0, 0))
    write_whole(tmp_path / "a", b"y")
    assert names(tmp_path) == ["a"]


def test_a_draft_that_is_in_use_is_spared(tmp_path):
    with drafting(tmp_path) as draft:
        (draft / "half").touch()
        create_folder(tmp_path / "other", {"a": b"x"})
        assert names(draft) == ["half"]
    assert names(tmp_path) == ["other"]


def test_a_full_disk_leaves_the_old_file_alone(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write_whole(tmp_path / "page", b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(RunError, match="Free some disk space"):
        write_whole(tmp_path / "page", b"new")
    assert names(tmp_path) == ["page"]
    assert (tmp_path / "page").read_bytes() == b"old"


def test_a_file_that_cannot_be_replaced_will_do_only_if_it_is_the_same(tmp_path, monkeypatch):
    def held(source, target):
        raise PermissionError(errno.EACCES, "open elsewhere")

    write_whole(tmp_path / "log", b"old")
    monkeypatch.setattr(Path, "replace", held)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    write_whole(tmp_path / "log", b"old")
    with pytest.raises(RunError, match="open elsewhere"):
        write_whole(tmp_path / "log", b"new")


def test_of_many_who_create_a_file_one_succeeds(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        made = list(pool.map(lambda n: Folder(tmp_path).create("draw", bytes([n])), range(8)))
    assert made.count(True) == 1
    assert (tmp_path / "draw").read_bytes() == bytes([made.index(True)])
