"""Text as a sparse set: a sample's one feature is a word, and its labels are the words around it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from suite.core.errors import Refusal
from suite.core.spec import PreparedData, TrialSpec
from suite.core.text import note
from suite.data import cache
from suite.data.sparse.store import Rows, write_splits
from suite.data.splits import SPLITS
from suite.data.text.corpus import tokenised_corpus
from suite.data.text.store import TokenStore

_CHUNK_WORDS = 2**16


def prepare_skipgrams(spec: TrialSpec) -> tuple[cache.CacheEntry, PreparedData]:
    """Tokenises the text, and caches its skip-grams. Returns that entry and its PreparedData."""
    text, window = tokenised_corpus(spec), spec.recipe.options["window"]
    assert text.directory
    stores = {split: TokenStore(text.directory, split) for split in SPLITS}

    def build(directory: Path) -> dict[str, Any]:
        note(f"Pairing the words of {spec.dataset.name}")
        facts = write_splits(
            directory, ((s, rows) for s in SPLITS for rows in skipgrams(stores[s], window))
        )
        if not facts["samples"]["train"]:
            raise Refusal(
                "No line of the training text has two words, so no word has a neighbour. Put a "
                "sentence or a paragraph on each line."
            )
        return {**facts, "features": text.classes, "classes": text.classes}

    name = cache.entry_name(f"{spec.dataset.name}_skipgrams", Path(text.directory).name, window)
    entry = cache.find_or_build(name, build)
    samples = entry.facts["samples"]
    return entry, replace(
        text,
        directory=str(entry.directory),
        train_samples=samples["train"],
        eval_samples=samples["eval"],
    )


def skipgrams(store: TokenStore, window: int) -> Iterator[Rows]:
    """Yields chunks of samples: each word, labelled with the words up to `window` places from it.

    A window stays within its line. A word alone on its line makes no sample.
    """
    distances = np.array([d for d in range(-window, window + 1) if d])
    for start in range(0, len(store.tokens), _CHUNK_WORDS):
        places = np.arange(start, min(start + _CHUNK_WORDS, len(store.tokens)))[:, None]
        next_lines = np.searchsorted(store.offsets, places, "right")
        around = places + distances
        is_inside = (around >= store.offsets[next_lines - 1]) & (around < store.offsets[next_lines])
        labels = np.sort(np.where(is_inside, store.take(np.where(is_inside, around, places)), -1))
        is_kept = np.diff(labels, prepend=-1) > 0
        counts = is_kept.sum(1)
        words = store.take(places[counts > 0, 0])
        ones = np.ones(len(words), np.int64)
        yield Rows(ones, words, ones, counts[counts > 0], labels[is_kept])
