"""Batches that are counted in tokens, and take only a few shapes.

Pairs are grouped by the length of their longer side, and each group has one shape. A group is an
endless shuffled stream, so every batch is full. The groups take turns in proportion to their size,
so any stretch of steps has the corpus's mix of lengths.
"""

from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from suite.data.order import batch_of_stream
from suite.data.splits import Array

# Row counts keep this many leading bits, so that large batches divide evenly among devices.
_ROW_BITS = 5


class Group(NamedTuple):
    """Pairs of similar length, whose batches are all shaped (rows, length)."""

    start: int  # among all pairs, ordered by length
    pairs: int
    length: int  # of each side of a batch
    rows: int


def best_lengths(counts: Sequence[int], shapes: int) -> list[int]:
    """The lengths, at most `shapes`, that leave the least padding. `counts[n]` pairs are n long."""
    lengths = np.flatnonzero(counts)
    before = np.concatenate([[0], np.cumsum(np.asarray(counts)[lengths])])
    # spans[i, j]: the positions taken by one group of lengths[i] to lengths[j].
    spans = (before[None, 1:] - before[:-1, None]) * lengths.astype(float)
    spans[np.tril_indices(len(lengths), -1)] = np.inf
    least, starts = spans[0], []
    for _ in range(min(shapes, len(lengths)) - 1):
        totals = np.concatenate([[0], least[:-1]])[:, None] + spans
        least = totals.min(0)
        starts.append(totals.argmin(0))
    ends = [len(lengths) - 1]
    for start in reversed(starts):
        if start[ends[-1]]:
            ends.append(start[ends[-1]] - 1)
    return [int(lengths[end]) for end in reversed(ends)]


def groups_for(counts: Sequence[int], shapes: int, batch_tokens: int) -> list[Group]:
    """Divides the pairs into at most `shapes` groups, with as many rows as suit `batch_tokens`.

    `counts[n]` pairs are n tokens long. `batch_tokens` is for one side, and includes padding.
    """
    groups, start = [], 0
    for length in best_lengths(counts, shapes):
        stop, rows = sum(counts[: length + 1]), max(1, batch_tokens // length)
        spare_bits = max(0, rows.bit_length() - _ROW_BITS)
        groups.append(Group(start, stop - start, length, rows >> spare_bits << spare_bits))
        start = stop
    return groups


def mean_batch_pairs(groups: Sequence[Group]) -> float:
    """The mean number of sentence pairs in a batch, over an epoch."""
    return sum(group.pairs for group in groups) / sum(group.pairs / group.rows for group in groups)


class Plan:
    """The batch of any step, as a function of the seed alone."""

    def __init__(self, groups: Sequence[Group], seed: int) -> None:
        self.groups, self._seed = groups, seed
        # The recorder asks about a step a little after the feed, perhaps across an epoch's edge.
        self._turns = lru_cache(2)(self._draw_turns)
        self._orders = [lru_cache(2)(partial(self._draw_order, n)) for n in range(len(groups))]
        self._epoch_steps = sum(group.pairs / group.rows for group in groups)

    def batch(self, step: int) -> tuple[Group, Array]:
        """A step's group, and its pairs by their place in the length order of all pairs."""
        latest = range(int(step / self._epoch_steps) + 2)
        epoch = bisect_right(latest, step, key=lambda each: sum(self._batches_before(each))) - 1
        number, batch = self._turns(epoch)[step - sum(self._batches_before(epoch))].tolist()
        group = self.groups[number]
        places = batch_of_stream(self._orders[number], group.pairs, group.rows, batch)
        return group, group.start + places

    def _batches_before(self, epoch: int) -> list[int]:
        """Each group's number of batches before an epoch. A batch's first pair sets its epoch."""
        return [-(-epoch * group.pairs // group.rows) for group in self.groups]

    def _draw_turns(self, epoch: int) -> Array:
        """A row for each of the epoch's steps: the group's number, and the batch's in that group."""
        edges = zip(self._batches_before(epoch), self._batches_before(epoch + 1), strict=True)
        batches = [np.arange(*edge) for edge in edges]
        numbers = np.repeat(np.arange(len(batches)), [len(each) for each in batches])
        turns = np.stack([numbers, np.concatenate(batches)], 1)
        intervals = np.array([group.rows / group.pairs for group in self.groups])[numbers]
        jitter = np.random.default_rng([self._seed, 2, epoch]).random(len(turns))
        return turns[np.argsort((turns[:, 1] + jitter) * intervals)]

    def _draw_order(self, number: int, lap: int) -> Array:
        order = np.arange(self.groups[number].pairs, dtype=np.int32)
        np.random.default_rng([self._seed, 3, number, lap]).shuffle(order)
        return order
