"""The layout of a COCO-format set in the cache, and access to it from a worker.

Beside the image files of suite.data.splits, `SPLIT.objects.npy` has one OBJECT row per annotation,
ordered by image, and `outlines.bin` holds their segmentations as JSON.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np

from suite.data.splits import Array, FileSplit

OBJECT = np.dtype(
    [
        ("image", "<i4"),  # its row in the split's index
        ("label", "<i4"),  # from 1; 0 is the background
        ("box", "<f4", 4),  # left, top, width and height in pixels, as annotated
        ("crowd", "?"),
        ("offset", "<i8"),
        ("length", "<i4"),
    ]
)
OUTLINES_FILE = "outlines.bin"


def objects_path(directory: Path, split: str) -> Path:
    """The file with a split's OBJECT rows."""
    return directory / f"{split}.objects.npy"


class CocoSplit(FileSplit):
    """A split's image files with their annotations, streamed from disk."""

    def __init__(self, directory: Path, split: str) -> None:
        super().__init__(directory, split)
        self.objects = np.load(objects_path(directory, split), mmap_mode="r")
        self._starts = np.searchsorted(self.objects["image"], np.arange(len(self.index) + 1))
        self._outlines = directory / OUTLINES_FILE

    def size(self, row: int) -> tuple[int, int]:
        """An image's (height, width) in pixels."""
        return int(self.index["height"][row]), int(self.index["width"][row])

    def trained_objects(self, row: int) -> tuple[Array, Array]:
        """An image's OBJECT rows and their boxes, without crowd regions and empty boxes.

        The boxes are (left, top, right, bottom) in shares of the image, shaped (object, 4).
        """
        objects = np.asarray(self.objects[self._starts[row] : self._starts[row + 1]])
        height, width = self.size(row)
        corners = np.hstack([objects["box"][:, :2], objects["box"][:, :2] + objects["box"][:, 2:]])
        boxes = (corners / np.array([width, height] * 2, np.float32)).clip(0, 1)
        kept = ~objects["crowd"] & (boxes[:, 2:] > boxes[:, :2]).all(1)
        return objects[kept], boxes[kept]

    def outline(self, entry: Any) -> Any:
        """An object's polygons or runs."""
        with self._outlines.open("rb", buffering=0) as file:
            file.seek(int(entry["offset"]))
            return json.loads(file.read(int(entry["length"])))
