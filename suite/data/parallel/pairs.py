"""Sentence pairs as a worker reads them, from the cache or made up.

The text is in `SPLIT.SIDE.txt`, and its tokens are in the store `SPLIT.SIDE`. The store leaves out
the END token, but a sentence's length counts it. ORDER_FILE lists the training pairs by the length
of their longer side.
"""

from pathlib import Path
from typing import Any, Protocol

import numpy as np

from suite.data.splits import Array

SIDES = ("source", "target")
END = 0  # ends a sentence, pads it, and starts the decoder
MAX_SENTENCE_TOKENS = 1024
ORDER_FILE = "train.order.npy"
REFERENCES_FILE = "eval.target.txt"
_RANDOM_PAIRS = 2**16
_LENGTH_SHAPE, _SIDE_SPREAD = 3.5, 0.12  # of the gamma law of lengths, and of each side around it


def output_limit(source_length: Any) -> Any:
    """The most tokens of a translation. It depends on its own source alone, never on its batch."""
    return 2 * source_length + 10


class Sentences(Protocol):
    """One side's sentences as a stream of token ids. Sentence n starts at `offsets[n]`."""

    offsets: Array

    def take(self, positions: Array) -> Array:
        """The int32 ids at these positions of the stream."""
        ...


class RandomSentences:
    """Sentences of random tokens in memory. `lengths` count the END, which is not stored."""

    def __init__(self, lengths: Array, vocabulary: int) -> None:
        self.offsets = np.concatenate([[0], np.cumsum(lengths - 1)])
        generator = np.random.default_rng(self.offsets[-1])
        self._tokens: Array = generator.integers(END + 1, vocabulary, self.offsets[-1], np.int32)

    def take(self, positions: Array) -> Array:
        ids: Array = self._tokens[positions]
        return ids


def random_lengths(mean: float, longest: int) -> Array:
    """Synthetic sentence lengths in tokens, shaped (side, pair).

    No seed changes them, so every trial has the same shapes.
    """
    generator = np.random.default_rng(0)
    shared = generator.gamma(_LENGTH_SHAPE, mean / _LENGTH_SHAPE, _RANDOM_PAIRS)
    lengths = shared * generator.normal(1, _SIDE_SPREAD, (len(SIDES), _RANDOM_PAIRS))
    clipped: Array = lengths.round().clip(2, longest).astype(np.int64)
    return clipped


def survey(lengths: Array) -> tuple[Array, dict[str, Any]]:
    """Sorts the pairs that have text on both sides by length, and counts pairs and tokens by it.

    `lengths` has a row for each side. The last count is of everything past MAX_SENTENCE_TOKENS.
    """
    longer = np.minimum(lengths.max(0), MAX_SENTENCE_TOKENS + 1).astype(np.int16)
    longer[lengths.min(0) == 1] = 0
    counts, *tokens = (
        [0, *np.bincount(longer, weights)[1:].astype(int).tolist()] for weights in (None, *lengths)
    )
    order = np.argsort(longer, kind="stable")[len(longer) - sum(counts) :].astype(np.int32)
    return order, {"counts": counts, "tokens": dict(zip(SIDES, tokens, strict=True))}


def read_order(directory: str) -> Array:
    """The numbers of the training pairs, sorted by their longer side and mapped from disk."""
    order: Array = np.load(Path(directory, ORDER_FILE), mmap_mode="r")
    return order


def lengths_of(sentences: Sentences, numbers: Array) -> Array:
    """The lengths of these sentences in tokens, each counting its END."""
    lengths: Array = sentences.offsets[numbers + 1] - sentences.offsets[numbers] + 1
    return lengths


def padded(sentences: Sentences, numbers: Array, shape: tuple[int, int]) -> tuple[Array, Array]:
    """These sentences' ids padded to `shape` (row, token), and a mask of the real ones.

    Each sentence's END counts as real. A spare row is an empty sentence.
    """
    lengths, columns = np.ones((shape[0], 1), np.int64), np.arange(shape[1])
    lengths[: len(numbers), 0] = lengths_of(sentences, numbers)
    tokens, stored = np.full(shape, END, np.int32), columns < lengths - 1
    positions = sentences.offsets[numbers, None] + columns
    tokens[stored] = sentences.take(positions[stored[: len(numbers)]])
    return tokens, columns < lengths
