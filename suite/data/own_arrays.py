"""Data of kind `arrays` in the cache: an input and a target for each sample, each of one shape."""

import hashlib
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from suite.core.errors import Refusal
from suite.data.splits import SPLITS, Array

FIELDS = ("inputs", "targets")


def write(directory: Path, samples: Iterable[tuple[str, Array, Array]]) -> dict[str, Any]:
    """Stores (split, input, target) samples, and returns their facts.

    The first sample sets each field's shape and type: int64 for integers and booleans, and float32
    for floats.
    """
    forms: dict[str, dict[str, Any]] = {}
    counts, digest = dict.fromkeys(SPLITS, 0), hashlib.sha256()
    with ExitStack() as stack:
        files = {
            (split, name): stack.enter_context((directory / f"{split}.{name}.bin").open("wb"))
            for split in SPLITS
            for name in FIELDS
        }
        for split, *arrays in samples:
            for name, array in zip(FIELDS, arrays, strict=True):
                where = f"the {name} of {split} sample {counts[split]:,}"
                content = _conformed(array, forms.setdefault(name, {}), where).tobytes()
                files[split, name].write(content)
                digest.update(split.encode() + content)
            counts[split] += 1
    digest.update(repr(forms).encode())
    return {"digest": digest.hexdigest(), "samples": counts, "forms": forms}


def _conformed(array: Array, form: dict[str, Any], where: str) -> Array:
    if array.dtype.kind not in "biuf" or not array.size or not np.isfinite(array).all():
        raise Refusal(f"{where.capitalize()} are not all finite numbers. Mend the source.")
    dtype = "float32" if array.dtype.kind == "f" else "int64"
    if not form:
        form |= {"shape": list(array.shape), "dtype": dtype, "least": np.inf, "most": -np.inf}
    if list(array.shape) != form["shape"] or (dtype, form["dtype"]) == ("float32", "int64"):
        raise Refusal(
            f"{where.capitalize()} are {dtype} of shape {array.shape}, but the first sample's are "
            f"{form['dtype']} of shape {tuple(form['shape'])}. Pad or convert them alike."
        )
    form["least"] = min(form["least"], float(array.min()))
    form["most"] = max(form["most"], float(array.max()))
    return array.astype(form["dtype"])


def open_split(directory: Path, split: str, forms: dict[str, Any]) -> dict[str, Array]:
    """A split's `inputs` and `targets`, mapped from disk, each shaped (sample, *its own shape)."""
    return {
        name: np.memmap(directory / f"{split}.{name}.bin", forms[name]["dtype"], "r")
        .view(np.ndarray)
        .reshape(-1, *forms[name]["shape"])
        for name in FIELDS
    }
