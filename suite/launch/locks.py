"""Keeps two trials off one device, across commands and users."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from suite.core.spec import Device


@contextmanager
def sole_use(device: Device) -> Iterator[None]:
    """The system frees the lock when its holder dies, so a leftover file means nothing."""
    folder = Path(tempfile.gettempdir(), "suite-locks")
    with suppress(FileExistsError):
        folder.mkdir()
        folder.chmod(0o777)
    lock = FileLock(folder / f"{(device.uuid or device.kind).replace('/', '_')}.lock", mode=0o666)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print(f"Waiting for another trial to finish on {device.name}.", file=sys.stderr, flush=True)
        lock.acquire(poll_interval=1)
    try:
        yield
    finally:
        lock.release()
