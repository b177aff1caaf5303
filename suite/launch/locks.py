"""Keeps two trials off one device, across commands and users."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from suite.core.spec import Device
from suite.core.text import note


def lock_files(device: Device) -> list[Path]:
    """One file for each device, sorted so that two trials cannot deadlock."""
    # NVIDIA's ids are UUIDs; the others' are numbers that any vendor may use.
    prefix = "" if device.uuid else f"{device.kind}-"
    names = [prefix + each for each in device.ids] or [device.uuid or device.kind]
    folder = Path(tempfile.gettempdir(), "suite-locks")
    return sorted(folder / f"{name.replace('/', '_')}.lock" for name in names)


@contextmanager
def sole_use(device: Device) -> Iterator[None]:
    """Waits for the devices' locks, and holds them. The system frees them if this process dies."""
    with ExitStack() as held:
        for file in lock_files(device):
            with suppress(FileExistsError):
                file.parent.mkdir()
                file.parent.chmod(0o777)
            lock = FileLock(file, mode=0o666)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                note(f"Waiting for another trial to finish on {device.name}.")
                lock.acquire(poll_interval=1)
            held.callback(lock.release)
        yield
