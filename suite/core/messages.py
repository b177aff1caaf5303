"""Keeps a sweep going when standard error fails: its terminal closes, its reader dies or its disk fills."""

import io
import sys
from typing import Any


class _Lossy(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data) or len(data)  # None from a full pipe that does not block
        except OSError:
            return len(data)


def ignore_stderr_write_errors() -> None:
    """Drops messages that cannot be written. Does nothing if the caller has replaced `sys.stderr`."""
    if (stream := sys.__stderr__) and stream is sys.stderr:
        lossy = io.BufferedWriter(_Lossy(stream.fileno(), "w", closefd=False))
        sys.stderr = io.TextIOWrapper(lossy, stream.encoding, stream.errors, line_buffering=True)
