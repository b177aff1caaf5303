"""Adam on the rows that a batch touched, without locks.

Each row belongs to one thread, which adds up its gradient and updates it at once. No update is
lost, as it can be when threads race, and no gradient of the whole layer is ever stored.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import prange

from suite.core.recipe import Recipe
from suite.data.splits import Array
from suite.trainers.slide.compiling import LINE_FLOATS, aligned_zeros, kernel, prefetch, threaded

_AHEAD = 3
_TINY = np.float32(1e-30)  # a moment that decays below this would become a slow, denormal float


class Rates(NamedTuple):
    """One step's constants, with the bias corrections folded in."""

    lr: np.float32
    eps: np.float32
    beta1: np.float32
    beta2: np.float32


def rates_at(recipe: Recipe, lr: float, step: int) -> Rates:
    """Adam's constants for update number `step`, which counts from 1."""
    root = math.sqrt(1 - recipe.beta2**step)
    values = lr * root / (1 - recipe.momentum**step), recipe.eps * root
    return Rates(*map(np.float32, (*values, recipe.momentum, recipe.beta2)))


class RowAdam:
    """Adam for one matrix and its optional bias, updated in place a row at a time."""

    def __init__(self, weights: Array, bias: Array | None, threads: int, all_rows: bool) -> None:
        """`bias` has one value for each row. `all_rows` moves untouched rows too, by their momentum."""
        count, width = weights.shape
        self._weights, self._bias = weights, np.zeros(0, np.float32) if bias is None else bias
        self.moments = aligned_zeros((count, 2, width))
        self.bias_moments = aligned_zeros((len(self._bias), 2))
        self.changed = np.zeros(count, np.bool_)
        self._lasts = aligned_zeros((count,), np.int32)
        self._threads, self._all_rows = threads, all_rows

    def arrays(self) -> dict[str, Array]:
        """The live state by name: the moments, and a flag for each row that has changed."""
        return {name: getattr(self, name) for name in ("moments", "bias_moments", "changed")}

    def step(self, ids: Array, factors: Array, rows: Array, vectors: Array, rates: Rates) -> None:
        """One update, from a sparse gradient that is given as a list of entries.

        Entry e adds factors[e] * vectors[rows[e]] to the gradient of row ids[e], unless that is -1.
        """
        state = self._weights, self.moments, self._bias, self.bias_moments, self.changed
        _step(ids, factors, rows, vectors, state, self._lasts, self._threads, self._all_rows, rates)


@threaded
def _step(
    ids: Array,
    factors: Array,
    rows: Array,
    vectors: Array,
    state: tuple[Array, Array, Array, Array, Array],
    lasts: Array,
    threads: int,
    all_rows: bool,
    rates: Rates,
) -> None:
    weights, moments, bias, bias_moments, changed = state
    lr, eps, beta1, beta2 = rates
    for thread in prange(threads):
        touched, entries, earlier = _thread_entries(ids, lasts, thread, threads, all_rows)
        _update(
            touched, lasts, entries, earlier, factors, rows, vectors,
            weights, moments, bias, bias_moments, changed, lr, eps, beta1, beta2,
        )  # fmt: skip


@kernel
def _owner(row: int, threads: int) -> int:
    """A row's thread. Blocks of 64 rows are scattered: common labels are often neighbours."""
    return ((row >> 6) * 40503 & 0xFFFF) * threads >> 16


@kernel
def _thread_entries(
    ids: Array, lasts: Array, thread: int, threads: int, all_rows: bool
) -> tuple[Array, Array, Array]:
    """This thread's rows, and a linked list of each one's entries.

    Links count from 1, and 0 ends a list. A row's starts at lasts[row], and goes on by `earlier`.
    """
    entries, links = np.empty(len(ids) + 2, np.int32), 1
    for entry, row in enumerate(ids):
        entries[np.uint32(links)] = entry
        links += (row >= 0) & (_owner(row, threads) == thread)
    earlier = np.empty(links, np.int32)
    touched, count = (
        np.empty(min(links, len(lasts) + 1) if not all_rows else len(lasts) + 1, np.int32),
        0,
    )
    for link in range(1, links):
        row = np.uint32(ids[np.uint32(entries[link])])
        touched[np.uint32(count)] = row
        count += lasts[row] == 0
        earlier[link], lasts[row] = lasts[row], link
    if all_rows:
        count = 0
        for row in range(len(lasts)):
            touched[count] = row
            count += _owner(row, threads) == thread
    return touched[:count], entries, earlier


@kernel
def _update(
    touched: Array,
    lasts: Array,
    entries: Array,
    earlier: Array,
    factors: Array,
    rows: Array,
    vectors: Array,
    weights: Array,
    moments: Array,
    bias: Array,
    bias_moments: Array,
    changed: Array,
    lr: np.float32,
    eps: np.float32,
    beta1: np.float32,
    beta2: np.float32,
) -> None:
    width = weights.shape[1]
    gradient = np.zeros(width, np.float32)
    for i, row in enumerate(touched):
        ahead = touched[min(i + _AHEAD, len(touched) - 1)]
        for k in range(0, width, LINE_FLOATS):
            prefetch(weights, ahead * width + k)
            prefetch(moments, 2 * ahead * width + k)
            prefetch(moments, (2 * ahead + 1) * width + k)
        if len(bias):
            prefetch(bias, ahead)
            prefetch(bias_moments, 2 * ahead)
        link, total = lasts[row], np.float32(0)
        while link:
            entry = entries[link]
            factor, sample = factors[entry], rows[entry]
            for k in range(width):
                gradient[k] += factor * vectors[sample, k]
            link, total = earlier[link], total + factor
        lasts[row], changed[row] = 0, True
        for k in range(width):
            mean, square = _moments(
                gradient[k], moments[row, 0, k], moments[row, 1, k], beta1, beta2
            )
            moments[row, 0, k], moments[row, 1, k], gradient[k] = mean, square, 0
            weights[row, k] -= lr * mean / (np.sqrt(square) + eps)
        if len(bias):
            mean, square = _moments(total, bias_moments[row, 0], bias_moments[row, 1], beta1, beta2)
            bias_moments[row, 0], bias_moments[row, 1] = mean, square
            bias[row] -= lr * mean / (np.sqrt(square) + eps)


@kernel
def _moments(
    gradient: np.float32, mean: np.float32, square: np.float32, beta1: np.float32, beta2: np.float32
) -> tuple[np.float32, np.float32]:
    one = np.float32(1)
    mean = beta1 * mean + (one - beta1) * gradient
    square = beta2 * square + (one - beta2) * gradient * gradient
    return np.float32(0) if abs(mean) < _TINY else mean, _TINY if square < _TINY else square
