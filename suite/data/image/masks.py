"""The layout of a set of grey images with masks in the cache, and access to it from a worker.

`pixels.bin` holds every image and mask as rows of bytes; a mask's are 0 or 1. `SPLIT.index.npy` has
one INDEX row per image.
"""

from pathlib import Path

import numpy as np

from suite.data.splits import Array, index_path

PIXELS = "pixels.bin"
INDEX = np.dtype([("height", "<i4"), ("width", "<i4"), ("image", "<i8"), ("mask", "<i8")])


class MaskSplit:
    """A split's grey images and their masks, streamed from disk."""

    def __init__(self, directory: Path, split: str) -> None:
        self.index = np.load(index_path(directory, split))
        self._file = directory / PIXELS

    def open(self, row: int) -> tuple[Array, Array]:
        """An image and its mask as uint8, each shaped (height, width).

        They are mapped afresh, so that only the part in use is ever in memory.
        """
        height, width, image, mask = self.index[row].tolist()
        return (
            np.memmap(self._file, np.uint8, "r", image, (height, width)),
            np.memmap(self._file, np.uint8, "r", mask, (height, width)),
        )
