"""CIFAR-10 and CIFAR-100, in either published layout, or as class folders."""

import io
import pickle
import re
from pathlib import Path
from typing import Any

import numpy as np

from suite.core.errors import Refusal
from suite.data.pack import Facts, write_arrays
from suite.data.readers import folders
from suite.data.splits import Array
from suite.data.tree import read_files

_IMAGE_BYTES = 3 * 32 * 32
_FILES = {
    10: re.compile(r"(?:^|/)(data_batch_\d|test_batch)(\.bin)?$", re.IGNORECASE),
    100: re.compile(r"(?:^|/)(train|test)(\.bin)?$", re.IGNORECASE),
}


def read(source: Path, options: dict[str, Any], directory: Path) -> Facts:
    classes = options["classes"]
    batches = {}
    for name, content in read_files(source, _FILES[classes].search):
        stem, binary = _FILES[classes].findall(name)[0]
        parse = parse_binary if binary else parse_pickle
        batches[stem.lower()] = parse(name, content, classes)
    if not batches:
        expected = f"CIFAR-{classes}'s batch files, or "
        facts = folders.read(source, options, directory, also_expected=expected)
        return {**facts, "unofficial": "it was read from image files, which may be lossy copies"}

    splits = {}
    for split in ("train", "eval"):
        parts = [batches[s] for s in sorted(batches) if s.startswith("test") == (split == "eval")]
        if not parts:
            raise Refusal(
                f"{source} lacks CIFAR-{classes}'s {split} files. Give the whole archive."
            )
        planes, labels = (np.concatenate(column) for column in zip(*parts, strict=True))
        splits[split] = (planes.reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1), labels)
    return write_arrays(directory, splits)


def parse_binary(name: str, content: bytes, classes: int) -> tuple[Array, Array]:
    label_bytes = 2 if classes == 100 else 1  # the coarse label comes first
    if not content or len(content) % (label_bytes + _IMAGE_BYTES):
        raise Refusal(f"{name} is cut off, or is not CIFAR-{classes}. Fetch it again.")
    records = np.frombuffer(content, np.uint8).reshape(-1, label_bytes + _IMAGE_BYTES)
    return records[:, label_bytes:], records[:, label_bytes - 1]


class _ArraysOnly(pickle.Unpickler):
    """The Python layout is a pickle, which could otherwise run any code."""

    def find_class(self, module: str, name: str) -> Any:
        if module.split(".")[0] == "numpy" and name in (
            "ndarray",
            "dtype",
            "_reconstruct",
            "_frombuffer",
        ):
            return super().find_class(module.replace("numpy.core", "numpy._core"), name)
        if (module, name) == ("_codecs", "encode"):
            return super().find_class(module, name)
        raise pickle.UnpicklingError(f"it calls {module}.{name}")


def parse_pickle(name: str, content: bytes, classes: int) -> tuple[Array, Array]:
    try:
        loaded = _ArraysOnly(io.BytesIO(content), encoding="latin1").load()
        batch = {key.decode() if isinstance(key, bytes) else key: v for key, v in loaded.items()}
        labels = np.array(batch["fine_labels" if classes == 100 else "labels"], np.uint8)
        return np.asarray(batch["data"], np.uint8).reshape(len(labels), _IMAGE_BYTES), labels
    except Exception as error:  # a damaged pickle can raise anything
        raise Refusal(
            f"{name} is not a CIFAR-{classes} batch ({error!r}). Fetch it again."
        ) from None
