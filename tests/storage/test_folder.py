import errno
import os
from pathlib import Path

import pytest

from jspace.errors import BadFileError, InputError, RunError
from jspace.storage.folder import Folder
from support.systems import WINDOWS, needs_links


@pytest.mark.parametrize(
    "path", ["../secret", "a/../../secret", "/secret", "a\\b", "C:x", "", "a\0"]
)
def test_a_path_cannot_leave_the_folder(tmp_path, path):
    (tmp_path / "secret").write_text("x")
    (tmp_path / "inner/a").mkdir(parents=True)
    with pytest.raises(BadFileError, match="not a relative POSIX path"):
        Folder(tmp_path / "inner").read(path)


@needs_links
def test_a_link_is_not_followed(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "real/file").write_text("x")
    (tmp_path / "link").symlink_to("real")
    with pytest.raises(BadFileError, match="symbolic link"):
        Folder(tmp_path).read("link/file")


def test_only_a_regular_file_is_read(tmp_path):
    make = os.mkdir if WINDOWS else os.mkfifo  # Windows keeps no pipes in folders
    make(tmp_path / "other")
    with pytest.raises(BadFileError, match="not a regular file"):
        Folder(tmp_path).read("other")


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_behind(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    Folder(tmp_path).write("file", b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(RunError, match="Free some disk space"):
        Folder(tmp_path).write("file", b"new")
    assert [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()] == [b"old"]


@pytest.mark.parametrize(("refusals", "succeeds"), [(2, True), (99, False)])
def test_a_rename_is_retried_and_then_reported(tmp_path, monkeypatch, refusals, succeeds):
    real, left = Path.replace, iter(range(refusals))

    def held(source, target):
        if next(left, None) is not None:
            raise PermissionError(errno.EACCES, "held by a scanner")
        return real(source, target)

    monkeypatch.setattr(Path, "replace", held)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    if succeeds:
        Folder(tmp_path).write("file", b"x")
    else:
        with pytest.raises(RunError, match="held by a scanner"):
            Folder(tmp_path).write("file", b"x")
    assert (tmp_path / "file").exists() == succeeds


def test_a_mutex_has_one_holder(tmp_path):
    folder = Folder(tmp_path)
    with (
        folder.mutex("unit", "It"),
        pytest.raises(InputError, match="It is busy"),
        folder.mutex("unit", "It"),
    ):
        pass
    with folder.mutex("unit", "It"):
        pass
