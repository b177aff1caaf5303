"""The base of every task whose batches are named NumPy arrays with one row per sample."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from suite.core.protocols import Score
from suite.core.spec import TrialSpec
from suite.data.order import batch_rows, rank_eval_batches, rank_rows
from suite.data.prefetch import Prefetcher, in_order
from suite.data.splits import Array
from suite.tasks.prefetched import PrefetchedTask

Arrays = dict[str, Array]
_FEWEST_ROWS = 2  # the fewest samples that batch norm can train on


class ArrayTask(PrefetchedTask):
    """A task that builds each batch from the seed and the step alone, in the feed's threads.

    An update averages the losses of its parts and ranks. Where samples weigh differently, as
    sentences do, the batch carries weights that `loss_weights` has scaled for that.
    """

    def __init__(self, spec: TrialSpec, load: Callable[[Arrays], Any], threads: int) -> None:
        """`load` brings arrays to the framework's device."""
        self.spec, self.recipe, self.data, self._load = spec, spec.recipe, spec.prepared, load
        on_accelerator = spec.found_device.kind != "cpu"
        self.workers = min(max(1, threads - 1), self.most_workers) if on_accelerator else 1

    most_workers = 2  # raise it where building a batch is heavy, and frees the interpreter lock

    @abstractmethod
    def training_batch(self, step: int) -> Arrays:
        """Builds this process's rows of the step's global batch: see `of_rank`."""

    @abstractmethod
    def random_batches(self, *, training: bool) -> Iterable[Arrays]:
        """Makes one batch in each shape that real ones take, without reading training data."""

    @abstractmethod
    def eval_batch_count(self) -> int:
        """The number of batches in one whole evaluation, over all processes."""
        ...

    @abstractmethod
    def eval_batch(self, number: int) -> Arrays:
        """Builds that evaluation batch, padded to one of the shapes of `random_batches`."""

    @abstractmethod
    def evaluate(self, outputs: list[Arrays]) -> Score:
        """Scores `outputs`, the objective's prediction for each evaluation batch in order."""

    def typical_rows(self) -> Arrays:
        """A few samples of the mean real size, on which FLOPs and memory are counted."""
        batch = next(iter(self.random_batches(training=True)))
        return {name: array[:_FEWEST_ROWS] for name, array in batch.items()}

    def chance_quality(self) -> float | None:
        return None

    @property
    def rank_batch_size(self) -> int:
        """The number of rows in this process's share of the global batch."""
        return self.spec.batch_size // self.spec.processes

    @property
    def part_size(self) -> int:
        """The number of rows on one device at a time, which also suits an evaluation batch."""
        return self.spec.batch_size // (self.spec.ranks * self.spec.accumulate)

    def rows(self, step: int) -> Array:
        """The sample numbers of the step's global batch, in the seeded order."""
        return batch_rows(self.spec.seed, self.data.train_samples, self.spec.batch_size, step)

    def of_rank(self, global_rows: Array) -> Array:
        """Returns this process's share of an array that has a row for each global sample.

        Draw for the global batch and then cut it, so that any number of ranks trains on the same
        data.
        """
        return rank_rows(global_rows, self.spec.processes)

    def generator(self, *numbers: int) -> np.random.Generator:
        """A random generator that depends only on the seed and `numbers`, such as a step."""
        return np.random.default_rng([self.spec.seed, 1, *numbers])

    def loss_weights(self, counted: Array, total: float) -> Array:
        """Scales the mask `counted` to float32 loss weights of the same shape.

        `total` is the global batch's count. The weighted sums of all parts and ranks then average
        to the mean loss over that count.
        """
        scale = self.spec.ranks * self.spec.accumulate / max(1, total)
        return counted.astype(np.float32) * np.float32(scale)

    def _loaded_in_parts(self, batch: Arrays) -> Any:
        parts = self.spec.accumulate
        return self._load(
            {name: a.reshape(parts, len(a) // parts, *a.shape[1:]) for name, a in batch.items()}
        )

    def typical_part(self) -> tuple[Any, int]:
        """`typical_rows` on the device, and their number."""
        rows = self.typical_rows()
        return self._load(rows), len(next(iter(rows.values())))

    def throwaway_batches(self, *, training: bool) -> Iterator[Any]:
        load = self._loaded_in_parts if training else self._load
        return map(load, self.random_batches(training=training))

    def throwaway_batch(self, *, training: bool) -> Any:
        return next(self.throwaway_batches(training=training))

    def train_feed(self, first_step: int = 0) -> Prefetcher[Any]:
        return self.prefetched(
            lambda step: self._loaded_in_parts(self.training_batch(step)), self.workers, first_step
        )

    def eval_batches(self) -> Iterator[Any]:
        numbers = rank_eval_batches(self.eval_batch_count(), self.spec.processes)
        with ThreadPoolExecutor(self.workers) as pool:
            yield from in_order(
                pool, lambda number: self._load(self.eval_batch(number)), numbers, self.workers + 1
            )

    def score(self, outputs: Iterable[Arrays]) -> Score:
        return self.evaluate(list(outputs)[: self.eval_batch_count()])
