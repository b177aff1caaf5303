"""One process's checkpoint: an .npz file that also holds a manifest and the events so far.

It appears whole or not at all, every part has a checksum, and reading it runs no code.
"""

import errno
import json
import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_STORED, ZipFile

import numpy as np

from suite.core.files import replacing
from suite.core.units import BYTES_PER_GB
from suite.data.splits import Array
from suite.measure.state import State

CHECKPOINT_FORMAT = 1
_MANIFEST, _EVENTS = "manifest.json", "events.jsonl"
_SPARE_BYTES = 64 * 2**20  # left for the trial's events and its result


def path_of(folder: Path, rank: int, name: str) -> Path:
    """The file of one rank's part of the checkpoint called `name`."""
    return folder / f"rank{rank}-{name}.npz"


def files_of(folder: Path, rank: int | str = "*") -> dict[str, Path]:
    """A rank's files by their checkpoint's name, which all ranks share. The latest step is first."""
    paths = sorted(folder.glob(f"rank{rank}-*.npz"), reverse=True)
    return {path.stem.partition("-")[2]: path for path in paths}


def write(
    path: Path,
    sections: Mapping[str, State],
    manifest: dict[str, Any],
    copy_events: Callable[[IO[bytes]], None],
) -> None:
    """Writes a checkpoint and flushes it to the disk. Raises OSError if there is too little room."""
    arrays = {f"{part}/{name}.npy": a for part, s in sections.items() for name, a in s.items()}
    _check_room(path.parent, sum(array.nbytes for array in arrays.values()))
    draft_name = f"{path.name.partition('-')[0]}.partial"
    with replacing(path, draft_name) as draft, ZipFile(draft, "w") as archive:
        archive.writestr(_MANIFEST, json.dumps({"format": CHECKPOINT_FORMAT, **manifest}))
        for name, array in arrays.items():
            with archive.open(name, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
        with archive.open(_EVENTS, "w", force_zip64=True) as member:
            copy_events(member)


def _check_room(folder: Path, size: int) -> None:
    """Filling the disk even for a moment would cost the trial its events."""
    folder.mkdir(parents=True, exist_ok=True)
    if (free := shutil.disk_usage(folder).free) < size + _SPARE_BYTES:
        needed_gb, free_gb = (size + _SPARE_BYTES) / BYTES_PER_GB, free / BYTES_PER_GB
        raise OSError(
            errno.ENOSPC, f"It needs {needed_gb:.2f} GB, and the disk has {free_gb:.2f} GB free"
        )


class CheckpointFile(ZipFile):
    """Reads a checkpoint. With a damaged file, any method can raise nearly any exception."""

    def manifest(self) -> dict[str, Any]:
        """The position and conditions. Raises ValueError for a format that is not ours."""
        if any(member.compress_type != ZIP_STORED for member in self.infolist()):
            raise ValueError("it is compressed, as ours never are")
        manifest: dict[str, Any] = json.loads(self.read(_MANIFEST))
        if manifest["format"] != CHECKPOINT_FORMAT:
            raise ValueError(
                f"it has format {manifest['format']}, and this release reads {CHECKPOINT_FORMAT}"
            )
        return manifest

    def verify(self) -> None:
        """Reads every part, and raises ValueError if a checksum is wrong."""
        if damaged := self.testzip():
            raise ValueError(f"the checksum of its {damaged} is wrong")

    def events(self) -> IO[bytes]:
        """The trial's event log up to this checkpoint."""
        return self.open(_EVENTS)

    def section(self, name: str) -> State:
        """The arrays of `trainer` or `task`, read as they are asked for."""
        return _Section(self, f"{name}/")


class _Section(Mapping[str, Array]):
    """Reads an array when it is asked for, so that restoring adds little to the peak of memory."""

    def __init__(self, archive: ZipFile, prefix: str) -> None:
        self._archive = archive
        self._members = {
            member.removeprefix(prefix).removesuffix(".npy"): member
            for member in archive.namelist()
            if member.startswith(prefix)
        }

    def __getitem__(self, name: str) -> Array:
        with self._archive.open(self._members[name]) as member:
            return np.lib.format.read_array(member, allow_pickle=False)

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)
