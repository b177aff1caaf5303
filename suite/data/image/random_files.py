"""Generated JPEG files, on which a trial rehearses its decoder before the clock starts."""

import io

import numpy as np
from PIL import Image

from suite.data.splits import FileSplit, square_index

_FILES = 8


class RandomFiles(FileSplit):
    """A few square files of noise in memory, with random labels."""

    def __init__(self, side: int, classes: int, seed: int) -> None:
        generator = np.random.default_rng(seed)
        self.index = square_index(generator.integers(classes, size=_FILES), side)
        self.index["plain_jpeg"] = True
        self._contents = []
        for pixels in generator.integers(256, size=(_FILES, side, side, 3), dtype=np.uint8):
            Image.fromarray(pixels).save(content := io.BytesIO(), "JPEG")
            self._contents.append(content.getvalue())

    def read(self, row: int) -> bytes:
        return self._contents[row]

    def __del__(self) -> None:
        """It has no file to close."""
