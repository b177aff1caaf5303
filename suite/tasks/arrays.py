"""The base of every task whose batches are named NumPy arrays with one row per sample."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from suite.core.protocols import Score
from suite.core.spec import TrialSpec
from suite.data.order import batch_rows
from suite.data.prefetch import Prefetcher
from suite.data.splits import Array
from suite.tasks.prefetched import PrefetchedTask

Arrays = dict[str, Array]
ArrayLoader = Callable[[Arrays], Any]  # brings arrays to the framework's device
FEWEST_ROWS = 2  # the fewest samples that batch norm can train on


class ArrayTask(PrefetchedTask):
    """A task that builds each batch from the seed and the step alone, in the feed's threads.

    An update averages the losses of its parts and ranks. Where samples weigh differently, as
    sentences do, the batch carries weights that `loss_weights` has scaled for that.
    """

    most_workers = 2  # raise it where building a batch is heavy and releases the GIL

    def __init__(self, spec: TrialSpec, load: ArrayLoader, threads: int) -> None:
        super().__init__(spec, load, threads)
        if spec.found_device.kind != "cpu":
            self.workers = min(max(1, threads - 1), self.most_workers)

    @abstractmethod
    def training_batch(self, step: int) -> Arrays:
        """Builds this process's rows of the step's global batch: see `of_rank`."""

    @abstractmethod
    def random_batches(self, *, training: bool) -> Iterable[Arrays]:
        """Makes one batch in each shape that real ones take, without reading training data."""

    @abstractmethod
    def eval_batch(self, number: int) -> Arrays:
        """Builds that evaluation batch, padded to one of the shapes of `random_batches`."""

    @abstractmethod
    def evaluate(self, outputs: list[Arrays]) -> Score:
        """Scores `outputs`, the objective's prediction for each evaluation batch in order."""

    def eval_batch_count(self) -> int:
        """The number of batches in one whole evaluation, over all processes."""
        return math.ceil(self.data.eval_samples / self.part_size)

    def typical_rows(self) -> Arrays:
        """A few samples of the mean real size, on which FLOPs and memory are counted."""
        batch = next(iter(self.random_batches(training=True)))
        return {name: array[:FEWEST_ROWS] for name, array in batch.items()}

    def chance_quality(self) -> float | None:
        return None

    def rows(self, step: int) -> Array:
        """The sample numbers of the step's global batch, in the seeded order."""
        return batch_rows(self.spec.seed, self.data.train_samples, self.spec.batch_size, step)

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
            lambda step: self._loaded_in_parts(self.training_batch(step)), first_step
        )

    def eval_batches(self) -> Iterator[Any]:
        yield from self.loaded_for_evaluation(self.eval_batch, self.eval_batch_count())

    def score(self, outputs: Iterable[Arrays]) -> Score:
        return self.evaluate(list(outputs)[: self.eval_batch_count()])
