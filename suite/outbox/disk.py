"""Lets a supervisor say what happened although the disk is full."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from suite.core.errors import is_disk_full

_RESERVE_BYTES = 2**20  # a result with all its curves takes a third of this


@contextmanager
def room_kept_in(folder: Path) -> Iterator[None]:
    """Holds some space, which is free again afterwards."""
    reserve = folder / "reserve"
    try:
        reserve.write_bytes(os.urandom(_RESERVE_BYTES))  # a file system may compress zeros away
        yield
    finally:
        reserve.unlink(missing_ok=True)


@contextmanager
def unless_disk_full() -> Iterator[None]:
    """Ignores a full disk. Use it around files that a result can do without."""
    try:
        yield
    except OSError as error:
        if not is_disk_full(error):
            raise
