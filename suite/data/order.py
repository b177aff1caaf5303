"""The seeded order of training samples, the same for every framework and batch size."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import TypeVar

import numpy as np

from suite.core.ranks import process_number
from suite.data.splits import Array

Output = TypeVar("Output")


@lru_cache(maxsize=4)
def _epoch_order(seed: int, samples: int, epoch: int) -> Array:
    return np.random.default_rng([seed, 0, epoch]).permutation(samples)


def batch_rows(seed: int, samples: int, batch_size: int, step: int) -> Array:
    """The sample numbers of a step's batch, shaped (batch_size,). Each epoch is shuffled anew.

    Epochs run into each other: no sample is dropped or padded, and every batch has one shape.
    """
    return batch_of_stream(partial(_epoch_order, seed, samples), samples, batch_size, step)


def batch_of_stream(order_of: Callable[[int], Array], samples: int, size: int, batch: int) -> Array:
    """Batch number `batch` of the endless stream `order_of(0)`, `order_of(1)`, and so on."""
    start, stop = batch * size, (batch + 1) * size
    parts = [
        order_of(epoch)[max(0, start - epoch * samples) : stop - epoch * samples]
        for epoch in range(start // samples, (stop - 1) // samples + 1)
    ]
    return np.concatenate(parts)


def rank_rows(global_rows: Array, processes: int) -> Array:
    """This process's equal share of a batch."""
    if processes == 1:
        return global_rows
    return np.split(global_rows, processes)[process_number()]


def rank_eval_batches(count: int, processes: int) -> Iterator[int]:
    """The numbers of this process's evaluation batches, of `count` dealt out in turn.

    The last batch repeats until all processes have equally many. The caller drops those repeats.
    """
    first = process_number() if processes > 1 else 0
    return (min(start + first, count - 1) for start in range(0, count, processes))


def in_dealt_order(by_process: list[list[Output]]) -> list[Output]:
    """The outputs for every process's `rank_eval_batches`, as one process would have had them."""
    return [output for turn in zip(*by_process, strict=True) for output in turn]
