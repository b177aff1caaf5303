"""A seeded set that can be learned, by default in the shape of Amazon-670K.

Each sample has a hidden topic, a few being common and most rare. A third of its features come from
the topic's own, and the rest are noise. Its labels are drawn from the topic's, the first with a
chance of 0.9, which is therefore the best precision@1 that a model can reach.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from suite.core.errors import Refusal
from suite.data.sparse.store import Rows, write_splits
from suite.data.sparse.xc import MAX_WIDTH
from suite.data.splits import SPLITS, Array

_TOPICS = 2**16  # whatever the number of labels, so that a wider set is no harder
_TOPIC_FEATURES, _TOPIC_SHARE = 32, 1 / 3
_MEAN_FEATURES = 75.7
_LABEL_CHANCES = 0.9 * 0.846 ** np.arange(16)  # 5.4 labels a sample
_FLAT_RANKS = 10  # the chance of a topic, or of a feature as noise, is 1 / (rank + this)
_CHUNK_ROWS = 2**13
_LIMITS = {
    "labels": (2 * len(_LABEL_CHANCES), MAX_WIDTH),
    "features": (_TOPIC_FEATURES, MAX_WIDTH),
    "train_samples": (1, 10**8),
    "eval_samples": (1, 10**8),
    "seed": (0, 2**31 - 1),
}


def check_options(options: dict[str, Any]) -> None:
    """Refuses a size or a seed that is not a whole number within its limits."""
    for key, (least, most) in _LIMITS.items():
        if type(value := options.get(key)) is not int or not least <= value <= most:
            raise Refusal(f"dataset.{key}={value} must be a whole number from {least} to {most:,}.")


def shapes(options: dict[str, Any]) -> dict[str, Any]:
    """Nearly what `write` would find, under the names of a model's reference data."""
    return {
        **options,
        "classes": options["labels"],
        "sample_features": round(_MEAN_FEATURES),
        "sample_labels": round(_LABEL_CHANCES.sum()),
    }


def write(source: Path | None, options: dict[str, Any], directory: Path) -> dict[str, Any]:
    """Generates both splits into `directory`, and returns their facts."""
    if source is not None:
        raise Refusal(
            "A generated set takes no dataset.path. For files of your own, type dataset=xc."
        )
    check_options(options)
    facts = write_splits(directory, _chunks(options))
    widths = {"features": options["features"], "classes": options["labels"]}
    return {**facts, **widths, "generated": True}


def _chunks(options: dict[str, Any]) -> Iterator[tuple[str, Rows]]:
    seed, features, labels = options["seed"], options["features"], options["labels"]
    world, slots = np.random.default_rng([seed, 0]), len(_LABEL_CHANCES)
    topic_features = world.integers(features, size=(_TOPICS, _TOPIC_FEATURES), dtype=np.int32)
    # Evenly spaced, so that a topic's labels are distinct.
    gaps = world.integers(1, labels // slots, size=(_TOPICS, 1), endpoint=True)
    topic_labels = (world.integers(labels, size=(_TOPICS, 1)) + gaps * np.arange(slots)) % labels
    for number, split in enumerate(SPLITS, start=1):
        generator, samples = np.random.default_rng([seed, number]), options[f"{split}_samples"]
        for start in range(0, samples, _CHUNK_ROWS):
            topics = _ranks(generator, _TOPICS, min(_CHUNK_ROWS, samples - start))
            counts = np.maximum(1, generator.poisson(_MEAN_FEATURES, len(topics)))
            ids = _ranks(generator, features, counts.sum())
            telling = np.flatnonzero(generator.random(len(ids), np.float32) < _TOPIC_SHARE)
            picks = generator.integers(_TOPIC_FEATURES, size=len(telling))
            ids[telling] = topic_features[np.repeat(topics, counts)[telling], picks]
            values = (0.5 + generator.random(len(ids), np.float32)) / np.float32(
                _MEAN_FEATURES**0.5
            )
            has = generator.random((len(topics), slots)) < _LABEL_CHANCES
            yield split, Rows(counts, ids, values, has.sum(1), topic_labels[topics][has])


def _ranks(generator: np.random.Generator, count: int, size: int) -> Array:
    ranks = _FLAT_RANKS * np.expm1(generator.random(size) * np.log1p(count / _FLAT_RANKS))
    return np.asarray(np.minimum(ranks, count - 1), np.int32)
