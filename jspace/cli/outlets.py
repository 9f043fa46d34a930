"""Standard output and error that outlast their reader, so that lost text never stops the work."""

import contextlib
import errno
import io
import sys
from collections.abc import Iterator
from typing import Any

from jspace.errors import InputError

# The reader has gone, as after `| head`. Windows calls that an invalid argument.
_CLOSED = (errno.EPIPE, errno.EINVAL)


class _Outlet(io.FileIO):
    """Drops all that follows a failed write, and remembers the failure."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        try:
            return len(data) if self.failure else super().write(data)
        except OSError as error:
            self.failure = error
            return len(data)


@contextlib.contextmanager
def guarded_output() -> Iterator[None]:
    """A closed pipe changes nothing. If output is lost otherwise, success becomes exit code 2."""
    output, _ = _guard("stdout"), _guard("stderr")
    try:
        yield
    except SystemExit as ending:
        if output is None:
            raise
        sys.stdout.flush()
        if output.failure is None or output.failure.errno in _CLOSED:
            raise
        print(f"Error: Cannot write the output: {output.failure.strerror}.", file=sys.stderr)
        raise SystemExit(ending.code or InputError.exit_code) from None


def _guard(name: str) -> _Outlet | None:
    """Put an outlet under the process's own stream of this name, unless that is a terminal."""
    stream = getattr(sys, name)
    if stream is None or stream is not getattr(sys, f"__{name}__") or stream.isatty():
        return None
    stream.flush()
    outlet = _Outlet(stream.fileno(), "w", closefd=False)
    text = io.TextIOWrapper(
        io.BufferedWriter(outlet), stream.encoding, stream.errors, line_buffering=True
    )
    setattr(sys, name, text)
    return outlet
