"""The `progress.jsonl` files, which are the only ones that grow in place."""

import contextlib
from collections.abc import Callable, Iterator

from jspace.errors import MalformedError
from jspace.lab.records import Event
from jspace.storage.documents import parse_json, validate
from jspace.storage.folder import Folder
from jspace.storage.writing import writing

Listener = Callable[[Event], None]


def read_log(folder: Folder, path: str) -> Iterator[Event]:
    """The events so far, less any line that a crash or a full disk cut short."""
    for line in folder.read(path).splitlines() if folder.exists(path) else ():
        with contextlib.suppress(MalformedError):
            yield validate(Event, parse_json(line))


def open_log(folder: Folder, path: str, then: Listener) -> Listener:
    """A listener that appends each event to the log, and passes it on."""
    folder.write(path, b"".join(map(Event.line, read_log(folder, path))))

    def append(event: Event) -> None:
        with writing(target := folder.locate(path)), target.open("ab") as file:
            file.write(event.line())
        then(event)

    return append


class LogTail:
    """Follows a log that another machine writes, from its present end."""

    def __init__(self, folder: Folder, path: str) -> None:
        self.folder, self.path, self.size, self.count = folder, path, 0, 0
        self.new_events()

    def new_events(self) -> list[Event]:
        path = self.folder.locate(self.path)
        if (size := path.stat().st_size if path.exists() else 0) == self.size:
            return []
        events = list(read_log(self.folder, self.path))
        fresh, self.size, self.count = events[self.count :], size, len(events)
        return fresh
