"""CIFAR-10 and CIFAR-100, in either published layout, or as class folders."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from suite.core.errors import Refusal
from suite.data.files.tree import read_files
from suite.data.image.pack import Facts, write_arrays
from suite.data.readers import folders, pickles
from suite.data.splits import SPLITS, Array

_IMAGE_BYTES = 3 * 32 * 32
_FILES = {
    10: re.compile(r"(?:^|/)(data_batch_\d|test_batch)(\.bin)?$", re.IGNORECASE),
    100: re.compile(r"(?:^|/)(train|test)(\.bin)?$", re.IGNORECASE),
}


def read(source: Path, options: dict[str, Any], directory: Path) -> Facts:
    """Writes CIFAR's batch files into `directory`, or else its class folders; returns the facts."""
    if (classes := options["classes"]) not in _FILES:
        raise Refusal(f"CIFAR has 10 or 100 classes. Leave dataset.classes={classes} out.")
    batches: dict[str, tuple[Array, Array]] = {}
    for name, content in read_files(source, _FILES[classes].search):
        stem, binary = _FILES[classes].findall(name)[0]
        parse = parse_binary if binary else parse_pickle
        batch = parse(name, content, classes)
        if not all(map(np.array_equal, batches.setdefault(stem.lower(), batch), batch)):
            raise Refusal(f"{source} holds two different '{stem}' files. Name one set's folder.")
    if not batches:
        expected = f"CIFAR-{classes}'s batch files, or "
        facts = folders.read(source, options, directory, also_expected=expected)
        return {**facts, "unofficial": "it was read from image files, which may be lossy copies"}

    splits = {}
    for split in SPLITS:
        parts = [batches[s] for s in sorted(batches) if s.startswith("test") == (split == "eval")]
        if not parts:
            raise Refusal(
                f"{source} lacks CIFAR-{classes}'s {split} files. Give the whole archive."
            )
        planes, labels = (np.concatenate(column) for column in zip(*parts, strict=True))
        splits[split] = (planes.reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1), labels)
    return write_arrays(directory, splits)


def parse_binary(name: str, content: bytes, classes: int) -> tuple[Array, Array]:
    """A binary batch's uint8 images, shaped (sample, 3072) with channels first, and its labels."""
    label_bytes = 2 if classes == 100 else 1  # the coarse label comes first
    if not content or len(content) % (label_bytes + _IMAGE_BYTES):
        raise Refusal(f"{name} is cut off, or is not CIFAR-{classes}. Fetch it again.")
    records = np.frombuffer(content, np.uint8).reshape(-1, label_bytes + _IMAGE_BYTES)
    return records[:, label_bytes:], records[:, label_bytes - 1]


def parse_pickle(name: str, content: bytes, classes: int) -> tuple[Array, Array]:
    """A pickled batch's images and labels, as `parse_binary` gives them. No pickled code runs."""
    try:
        loaded = pickles.load(content)
        batch = {key.decode() if isinstance(key, bytes) else key: v for key, v in loaded.items()}
        planes = pickles.whole_numbers(batch["data"])
        labels = pickles.whole_numbers(batch["fine_labels" if classes == 100 else "labels"])
        if planes.dtype != np.uint8 or planes.shape[1:] not in ((_IMAGE_BYTES,), (3, 32, 32)):
            raise ValueError(f"its images are {planes.dtype} of shape {planes.shape}")
        if labels.shape != (len(planes),) or not 0 <= labels.min() <= labels.max() < classes:
            raise ValueError(f"it needs a label from 0 to {classes - 1} for each image")
        return planes.reshape(len(labels), _IMAGE_BYTES), labels.astype(np.uint8)
    except Exception as error:  # a damaged pickle can raise anything
        raise Refusal(
            f"{name} is not a CIFAR-{classes} batch ({repr(error)[:200]}). Fetch it again."
        ) from None
