"""Comparing stored files with a list of their hashes."""

from collections import Counter
from collections.abc import Sequence

from jspace.errors import BadFileError, MissingFileError
from jspace.storage.documents import FileEntry, sha256
from jspace.storage.folder import Folder
from jspace.storage.names import easily_lost

# Only text files this small are read again to see whether line ends explain a mismatch.
_MAX_TEXT_BYTES = 64 << 20


def mismatches(folder: Folder, entries: Sequence[FileEntry]) -> list[BadFileError]:
    """Every entry that is repeated, or whose file is missing, out of reach or different."""
    listed = Counter(entry.path for entry in entries)
    faults = [folder.fault(path, f"is listed {n} times") for path, n in listed.items() if n > 1]
    for entry in {entry.path: entry for entry in entries}.values():
        try:
            if (found := folder.entry(entry.path)) != entry:
                faults.append(folder.fault(entry.path, _difference(folder, entry, found)))
        except MissingFileError as fault:
            faults.append(MissingFileError(fault.root, fault.path, _absence(entry)))
        except BadFileError as fault:
            faults.append(fault)
    return faults


def _absence(entry: FileEntry) -> str:
    if (kind := easily_lost(entry.path, entry.size)) is None:
        return "is missing"
    remedy = "make an empty file of that name" if kind == "empty" else "ask for a zip of the folder"
    return f"is missing; some uploads and archivers leave out {kind} files, so {remedy}"


def _difference(folder: Folder, expected: FileEntry, found: FileEntry) -> str:
    if found.size <= _MAX_TEXT_BYTES and found.size != expected.size:
        unix = folder.read(found.path).replace(b"\r\n", b"\n")
        if expected.sha256 in (sha256(unix), sha256(unix.replace(b"\n", b"\r\n"))):
            return (
                "differs in its line ends alone, as when git converts them; "
                "get a copy with its .gitattributes in place"
            )
    return (
        f"expected {expected.size} bytes with SHA-256 {expected.sha256}, "
        f"found {found.size} bytes with {found.sha256}"
    )
