"""The base of the built-in tasks, whose batches are made ahead of the step, in threads."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from suite.core.protocols import Task
from suite.core.spec import TrialSpec
from suite.data.order import rank_eval_batches, rank_rows
from suite.data.prefetch import Prefetcher, in_order
from suite.data.splits import Array


class PrefetchedTask(Task):
    """A task that makes this process's share of each batch from the seed, in `workers` threads."""

    workers = 1
    # A trainer may replace this, to do its own work on (loaded batch, step) in the feed's threads
    # and so keep that work out of the step.
    finish_batch: Callable[[Any, int], Any] = staticmethod(lambda batch, _step: batch)

    def __init__(self, spec: TrialSpec, load: Callable[[Any], Any], threads: int) -> None:
        """`load` brings a batch to the framework's device. It runs in the feed's threads."""
        self.spec, self.recipe, self.data, self._load = spec, spec.recipe, spec.prepared, load

    @property
    def rank_batch_size(self) -> int:
        """The number of rows in this process's share of the global batch."""
        return self.spec.batch_size // self.spec.processes

    @property
    def part_size(self) -> int:
        """The number of rows on one device at a time, which also suits an evaluation batch."""
        return self.spec.batch_size // (self.spec.ranks * self.spec.accumulate)

    def eval_places(self, number: int) -> Array:
        """The sample numbers of that evaluation batch. Those of the last may pass the set's end."""
        return number * self.part_size + np.arange(self.part_size)

    def of_rank(self, global_rows: Array) -> Array:
        """Returns this process's share of an array that has a row for each global sample.

        Draw for the global batch and then cut it, so that any number of ranks trains on the same
        data.
        """
        return rank_rows(global_rows, self.spec.processes)

    def generator(self, *numbers: int) -> np.random.Generator:
        """A random generator that depends only on the seed and `numbers`, such as a step."""
        return np.random.default_rng([self.spec.seed, 1, *numbers])

    def prefetched(self, make: Callable[[int], Any], first: int) -> Prefetcher[Any]:
        """An endless feed of `make(step)`, from step `first` on."""
        return Prefetcher(lambda step: self.finish_batch(make(step), step), self.workers, first)

    def loaded_for_evaluation(self, make: Callable[[int], Any], count: int) -> Iterator[Any]:
        """Makes and loads this process's share of `count` evaluation batches, in order."""
        numbers = rank_eval_batches(count, self.spec.processes)
        with ThreadPoolExecutor(self.workers) as pool:
            yield from in_order(pool, lambda n: self._load(make(n)), numbers, self.workers + 1)
