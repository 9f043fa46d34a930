"""The inventory, whose presence marks a bundle as finished, and what really lies beside it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from jspace.storage.documents import Digest, Document, FileEntry
from jspace.storage.folder import WORK, Folder
from jspace.storage.names import is_litter

INVENTORY = "inventory.json"


class Inventory(Document):
    """`inventory.json`: every file of a bundle but itself."""

    format_version: Literal[1] = 1
    seal: Digest
    files: tuple[FileEntry, ...]


@dataclass
class Contents:
    """The paths in a folder. A link or a folder that cannot be listed counts as a file."""

    files: set[str] = field(default_factory=set)
    litter: set[str] = field(default_factory=set)


def read_inventory(folder: Folder) -> Inventory:
    """The bundle's inventory. One of a newer format asks for an upgrade."""
    return folder.leading_document(INVENTORY, Inventory)[0]


def write_inventory(folder: Folder, seal: str, entries: Iterable[FileEntry]) -> None:
    files = tuple(sorted(entries, key=lambda entry: entry.path))
    folder.write_document(INVENTORY, Inventory(seal=seal, files=files))


def contents(folder: Folder) -> Contents:
    found, pending = Contents(), [""]
    while pending:
        parent = pending.pop()
        try:
            with os.scandir(folder.locate(parent)) as listing:
                children = [(child.name, child.is_dir(follow_symlinks=False)) for child in listing]
        except OSError:
            found.files.add(parent or ".")
            continue
        for name, is_folder in children:
            path = f"{parent}{name}"
            if path == WORK:
                continue
            if is_litter(name):
                found.litter.add(path)
            elif is_folder:
                pending.append(f"{path}/")
            else:
                found.files.add(path)
    return found
