"""The layout of an image set in the cache, and access to it from a worker.

A split is two files. `SPLIT.index.npy` has one INDEX row per sample, in the set's canonical order.
`SPLIT.bin` holds either equal-sized squares of pixels, in that order, or the original image files.
"""

import io
import mmap
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
REFERENCE_FILE = "reference.npz"  # the statistics that a generator's samples are measured against

SPLITS = ("train", "eval")
INDEX = np.dtype(
    [
        ("label", "<i4"),
        ("height", "<i4"),  # of the original
        ("width", "<i4"),
        ("offset", "<i8"),  # of the original file in SPLIT.bin
        ("length", "<i4"),
        ("plain_jpeg", "?"),  # RGB or greyscale JPEG, which the fast decoders take
    ]
)
_KEEP_MAPPED_BYTES = 16 * 2**20


def index_path(directory: Path, split: str) -> Path:
    """The file with a split's index, which has one row per sample."""
    return directory / f"{split}.index.npy"


def content_path(directory: Path, split: str) -> Path:
    """The file with a split's pixels, or with its image files end to end."""
    return directory / f"{split}.bin"


def square_index(labels: Array, side: int) -> Array:
    """The INDEX rows of labelled images that are all `side` pixels square."""
    index = np.zeros(len(labels), INDEX)
    index["label"], index["height"], index["width"] = labels, side, side
    return index


def save_array(path: Path, array: Array) -> None:
    """Saves an array as .npy. On a full disk it raises, where `np.save` drops the end silently."""
    np.save(content := io.BytesIO(), array)
    path.write_bytes(content.getbuffer())


class Mapped:
    """A flat file as an array, streamed from disk."""

    def __init__(self, path: Path, dtype: str) -> None:
        self._map: mmap.mmap | None = None
        if path.stat().st_size:  # an empty file cannot be mapped
            with path.open("rb") as file:
                self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self.array: Array = np.frombuffer(self._map or b"", dtype)

    def release(self) -> None:
        """Leaves the pages to the system's cache, so that our memory does not grow with the set."""
        if self._map and len(self._map) > _KEEP_MAPPED_BYTES:
            self._map.madvise(mmap.MADV_DONTNEED)


class PixelSplit:
    """Decoded images, streamed from disk."""

    def __init__(self, directory: Path, split: str, side: int, channels: int) -> None:
        self.index = np.load(index_path(directory, split))
        self._file = Mapped(content_path(directory, split), "u1")
        self._images = self._file.array.reshape(-1, side, side, channels)
        self.shape, self.bytes = self._images.shape, self._images.nbytes

    def take(self, rows: Array) -> Array:
        """uint8 images, shaped (sample, row, column, channel)."""
        images: Array = self._images[rows]
        self._file.release()
        return images


class FileSplit:
    """Original image files, streamed from disk."""

    def __init__(self, directory: Path, split: str) -> None:
        self.index = np.load(index_path(directory, split))
        self._file = content_path(directory, split).open("rb", buffering=0)

    def read(self, row: int) -> bytes:
        """The bytes of one image file. Several threads may call it at once."""
        entry = self.index[row]
        return os.pread(self._file.fileno(), int(entry["length"]), int(entry["offset"]))

    def __del__(self) -> None:
        self._file.close()


class RandomSplit:
    """A pool of random images in memory, with random labels."""

    def __init__(self, samples: int, side: int, channels: int, classes: int, seed: int) -> None:
        generator = np.random.default_rng(seed)
        self.index = square_index(generator.integers(classes, size=samples), side)
        self._images = generator.integers(256, size=(samples, side, side, channels), dtype=np.uint8)

    def take(self, rows: Array) -> Array:
        """uint8 images, shaped (sample, row, column, channel)."""
        return self._images[rows]
