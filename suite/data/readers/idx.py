"""MNIST's IDX format: four files, gzipped or not."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from suite.core.errors import Refusal
from suite.data.files.tree import read_files
from suite.data.image.pack import Facts, write_arrays
from suite.data.splits import SPLITS, Array

_FILE = re.compile(r"(train|t10k|test)-(images|labels)[-.]idx[13]-ubyte$", re.IGNORECASE)
_DIMENSIONS = {"images": 3, "labels": 1}


def read(source: Path, options: dict[str, Any], directory: Path) -> Facts:
    """Writes the images and labels of the four IDX files into `directory`; returns their facts."""
    arrays: dict[tuple[str, str], Array] = {}
    for name, content in read_files(source, _FILE.search):
        prefix, part = (group.lower() for group in _FILE.findall(name)[0])
        array = parse_idx(name, content, _DIMENSIONS[part])
        key = ("train" if prefix == "train" else "eval", part)
        if not np.array_equal(arrays.setdefault(key, array), array):
            raise Refusal(
                f"{source} holds two different '{prefix}-{part}' files. Name one set's folder."
            )
    if len(arrays) < 4:
        raise Refusal(
            f"{source} holds {len(arrays)} of the 4 IDX files. It needs train-images-idx3-ubyte, "
            "train-labels-idx1-ubyte and the same two for t10k, gzipped or not."
        )
    facts = write_arrays(
        directory, {s: (arrays[s, "images"][..., None], arrays[s, "labels"]) for s in SPLITS}
    )
    first = options.get("first_labels", [])
    if arrays["train", "labels"][: len(first)].tolist() != first:
        facts["unofficial"] = "its labels are not those of the published set"
    return facts


def parse_idx(name: str, content: bytes, dimensions: int) -> Array:
    """An IDX file of bytes as a uint8 array, in the shape that its header states."""
    header = 4 + 4 * dimensions
    if content[:4] != bytes([0, 0, 8, dimensions]) or len(content) < header:
        raise Refusal(f"{name} is not an IDX file of bytes. Fetch it again.")
    shape = np.frombuffer(content, ">u4", dimensions, offset=4).tolist()
    if len(content) - header != math.prod(shape) or 0 in shape:
        raise Refusal(f"{name} is empty, cut off or longer than its header says. Fetch it again.")
    return np.frombuffer(content, np.uint8, offset=header).reshape(shape)
