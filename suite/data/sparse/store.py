"""The layout of sparse samples in the cache: for each split, five flat files.

`SPLIT.feature_ids`, `.feature_values` and `.label_ids` hold all rows end to end, and
`.feature_offsets` and `.label_offsets` where each row starts.
"""

import hashlib
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from suite.data.splits import SPLITS, Array, Mapped

_TYPES = {
    "feature_offsets": "<i8",
    "feature_ids": "<i4",
    "feature_values": "<f4",
    "label_offsets": "<i8",
    "label_ids": "<i4",
}
# Mapping a sample's pages again would cost more than a small model's step. Delicious-200K fits.
_KEEP_MAPPED_BYTES = 2**30


class Rows(NamedTuple):
    """Samples as flat arrays: `*_counts` has one entry per sample, and the rest run end to end.

    A sample's labels are distinct; a feature that repeats adds up.
    """

    feature_counts: Array
    feature_ids: Array
    feature_values: Array
    label_counts: Array
    label_ids: Array


def write_splits(directory: Path, chunks: Iterable[tuple[str, Rows]]) -> dict[str, Any]:
    """Stores (split, rows) as they come. Returns the facts except `features` and `classes`."""
    digests = {(split, name): hashlib.sha256() for split in SPLITS for name in _TYPES}
    samples = dict.fromkeys(SPLITS, 0)
    totals = {split: {"feature": 0, "label": 0} for split in SPLITS}
    longest = {"feature": 0, "label": 0}
    with ExitStack() as stack:
        files = {
            key: stack.enter_context((directory / ".".join(key)).open("wb")) for key in digests
        }

        def append(split: str, name: str, values: Any) -> None:
            content = np.asarray(values, _TYPES[name]).tobytes()
            files[split, name].write(content)
            digests[split, name].update(content)

        for split in SPLITS:
            for kind in longest:
                append(split, f"{kind}_offsets", [0])
        for split, rows in chunks:
            samples[split] += len(rows.label_counts)
            for kind, counts in (("feature", rows.feature_counts), ("label", rows.label_counts)):
                append(split, f"{kind}_offsets", totals[split][kind] + np.cumsum(counts))
                totals[split][kind] += int(counts.sum())
                longest[kind] = max(longest[kind], int(counts.max(initial=0)))
            for name in ("feature_ids", "feature_values", "label_ids"):
                append(split, name, getattr(rows, name))
    whole = hashlib.sha256(b"".join(digest.digest() for digest in digests.values()))
    return {
        "digest": whole.hexdigest(),
        "samples": samples,
        "mean": {kind: total / max(1, samples["train"]) for kind, total in totals["train"].items()},
        "longest": longest,
    }


class SparseSplit:
    """One split, read from disk as it is needed."""

    def __init__(self, directory: Path | str, split: str) -> None:
        files = {n: Mapped(Path(directory, f"{split}.{n}"), dtype) for n, dtype in _TYPES.items()}
        self._arrays = {name: file.array for name, file in files.items()}
        is_large = sum(array.nbytes for array in self._arrays.values()) > _KEEP_MAPPED_BYTES
        self._released = list(files.values()) if is_large else []

    def __len__(self) -> int:
        return len(self._arrays["label_offsets"]) - 1

    def take(self, numbers: Array) -> Rows:
        """The samples with these numbers, copied into memory in that order."""
        arrays = self._arrays
        feature_counts, features = _spans(arrays["feature_offsets"], numbers)
        label_counts, labels = _spans(arrays["label_offsets"], numbers)
        rows = Rows(
            feature_counts,
            arrays["feature_ids"][features],
            arrays["feature_values"][features],
            label_counts,
            arrays["label_ids"][labels],
        )
        for file in self._released:
            file.release()
        return rows


def _spans(offsets: Array, numbers: Array) -> tuple[Array, Array]:
    """The rows' lengths, and the positions of all their entries."""
    starts = offsets[numbers]
    counts = offsets[numbers + 1] - starts
    return counts, np.repeat(starts + counts - np.cumsum(counts), counts) + np.arange(counts.sum())
