"""Sparse samples as flat arrays in a few fixed sizes, so that no framework compiles twice.

Padding repeats the last id with a value of zero, and so touches no other row of the weights.
"""

import math
from typing import NamedTuple

import numpy as np

from suite.data.sparse.store import Rows
from suite.data.splits import Array

_HEADROOM, _GROWTH = 1.15, 3


class Room(NamedTuple):
    """The padded sizes of one part of a batch: feature and label entries, over all its samples."""

    features: int
    labels: int


def rooms_for(samples: int, mean: dict[str, float], longest: dict[str, int]) -> list[Room]:
    """The padded sizes for parts of `samples`, from one that holds most to one that holds any."""
    rooms: list[Room] = []
    most = Room(*(max(1, samples * longest[kind]) for kind in ("feature", "label")))
    while most not in rooms:
        scale = samples * _HEADROOM * _GROWTH ** len(rooms)
        wanted = (math.ceil(scale * max(1, mean[kind])) for kind in ("feature", "label"))
        rooms.append(Room(*map(min, wanted, most)))
    return rooms


def smallest_room(rooms: list[Room], parts: list[Rows]) -> Room:
    """The first of `rooms` that is large enough for each of the parts."""
    features = max(len(part.feature_ids) for part in parts)
    labels = max(len(part.label_ids) for part in parts)
    return next(room for room in rooms if room.features >= features and room.labels >= labels)


def packed(rows: Rows, room: Room) -> dict[str, Array]:
    """The features and labels as flat `*_ids`, `*_values` and `*_rows`, padded to `room`.

    `*_rows` names each entry's sample, and `*_starts` each sample's first entry. A label's value is
    its share of the sample's target.
    """
    shares = np.repeat(1 / np.maximum(1, rows.label_counts), rows.label_counts)
    return {
        **_flat(
            "feature", rows.feature_counts, rows.feature_ids, rows.feature_values, room.features
        ),
        **_flat("label", rows.label_counts, rows.label_ids, shares, room.labels),
    }


def _flat(kind: str, counts: Array, ids: Array, values: Array, size: int) -> dict[str, Array]:
    def padded(entries: Array, padding: float, dtype: type) -> Array:
        whole: Array = np.full(size, padding, dtype)
        whole[: len(entries)] = entries
        return whole

    return {
        f"{kind}_starts": np.cumsum(counts, dtype=np.int64) - counts,
        f"{kind}_rows": padded(
            np.repeat(np.arange(len(counts)), counts), len(counts) - 1, np.int64
        ),
        f"{kind}_ids": padded(ids, ids[-1] if len(ids) else 0, np.int64),
        f"{kind}_values": padded(values, 0, np.float32),
    }


def with_candidates(
    part: dict[str, Array], labels: int, negatives: int, generator: np.random.Generator
) -> dict[str, Array]:
    """Adds the candidates of a sampled softmax: the true labels, and a uniform draw of the others.

    `label_ids` become places among `candidates`. Each drawn label stands for many, and adding the
    logarithm of their number to its logit leaves the softmax's denominator unbiased.
    """
    true, places = np.unique(part["label_ids"], return_inverse=True)
    count = min(labels, len(places) + negatives) - len(true)
    drawn = np.sort(generator.choice(labels - len(true), count, replace=False, shuffle=False))
    drawn += np.searchsorted(true - np.arange(len(true)), drawn, "right")  # past the true ones
    offsets = np.zeros(len(true) + count, np.float32)
    offsets[len(true) :] = math.log((labels - len(true)) / count) if count else 0
    candidates = np.concatenate([true, drawn])
    return {**part, "label_ids": places, "candidates": candidates, "candidate_offsets": offsets}
