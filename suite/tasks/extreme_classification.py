"""Extreme multi-label classification: sparse samples, scored by precision at 1, 3 and 5."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from suite.core.protocols import Score
from suite.core.spec import TrialSpec
from suite.data.sparse.packing import Room, packed, rooms_for, smallest_room, with_candidates
from suite.data.sparse.store import Rows, SparseSplit
from suite.data.splits import Array
from suite.tasks.arrays import FEWEST_ROWS, ArrayLoader, Arrays, ArrayTask

RANKED_LABELS = 5  # how many labels an objective predicts for each sample, the best first


class ExtremeClassification(ArrayTask):
    """Packs sparse samples into flat arrays of a few fixed sizes, and scores ranked labels.

    Each part of a batch is packed alone and the parts are joined, so cutting the batch evenly gives
    them back.
    """

    def __init__(self, spec: TrialSpec, load: ArrayLoader, threads: int) -> None:
        super().__init__(spec, load, threads)
        self._parts = self.rank_batch_size // self.part_size
        self._mean, self._longest = self.data.details["mean"], self.data.details["longest"]
        self._rooms = rooms_for(self.part_size, self._mean, self._longest)

    @cached_property
    def _train(self) -> SparseSplit:
        return SparseSplit(str(self.data.directory), "train")

    @cached_property
    def _eval(self) -> SparseSplit:
        return SparseSplit(str(self.data.directory), "eval")

    @cached_property
    def _eval_rows(self) -> Array:
        """The samples to score, evenly spaced if the recipe scores only some."""
        return np.arange(self.data.eval_samples) * len(self._eval) // self.data.eval_samples

    def training_batch(self, step: int) -> Arrays:
        generator = self.generator(step)
        if self.spec.dataset.synthetic:
            parts = [self._random_rows(self.part_size, generator) for _ in range(self._parts)]
        else:
            parts = [
                self._train.take(n) for n in np.split(self.of_rank(self.rows(step)), self._parts)
            ]
        return self._for_training(parts, smallest_room(self._rooms, parts), generator)

    def _for_training(
        self, parts: list[Rows], room: Room, generator: np.random.Generator
    ) -> Arrays:
        arrays, sampling = [packed(part, room) for part in parts], self.spec.sampling
        if sampling and sampling.shared:
            labels = self.data.classes
            arrays = [with_candidates(a, labels, sampling.active, generator) for a in arrays]
        if len(arrays) == 1:
            return arrays[0]
        return {name: np.concatenate([part[name] for part in arrays]) for name in arrays[0]}

    def _random_rows(self, count: int, generator: np.random.Generator) -> Rows:
        """Makes `count` random samples with the real mean numbers of features and labels."""
        features, labels = int(self._mean["feature"]), max(1, int(self._mean["label"]))
        first_labels = generator.integers(self.data.classes, size=(count, 1))
        return Rows(
            np.full(count, features),
            generator.integers(
                self.data.details["net_arguments"]["features"], size=count * features
            ),
            generator.random(count * features, np.float32),
            np.full(count, labels),
            ((first_labels + np.arange(labels)) % self.data.classes).ravel(),
        )

    def random_batches(self, *, training: bool) -> Iterator[Arrays]:
        generator = self.generator()
        rows = self._random_rows(self.part_size, generator)
        for room in self._rooms:
            parts = [rows] * self._parts
            yield self._for_training(parts, room, generator) if training else packed(rows, room)

    def typical_rows(self) -> Arrays:
        """Two random samples with a whole part's candidates, since each sample meets them all."""
        generator = self.generator()
        return self._for_training(
            [self._random_rows(FEWEST_ROWS, generator)], self._rooms[0], generator
        )

    def eval_batch(self, number: int) -> Arrays:
        rows = self._eval.take(self._eval_rows[self.eval_places(number) % self.data.eval_samples])
        return packed(rows, smallest_room(self._rooms, [rows]))

    def evaluate(self, outputs: list[Any]) -> Score:
        """Scores precision at 1, and also at 3 and 5. A sample without labels is a miss."""
        count, labels = self.data.eval_samples, self.data.classes
        truth, ranked = self._eval.take(self._eval_rows), np.concatenate(outputs)[:count]
        bases = np.arange(count) * labels
        hits = np.isin(
            bases[:, None] + ranked, np.repeat(bases, truth.label_counts) + truth.label_ids
        )
        at_1, at_3, at_5 = (float(hits[:, :k].sum() / (k * count)) for k in (1, 3, RANKED_LABELS))
        return Score(at_1, count, {"precision_at_3": at_3, "precision_at_5": at_5})

    @cached_property
    def _commonest_share(self) -> float:
        labels = self._eval.take(self._eval_rows).label_ids
        return float(np.bincount(labels).max(initial=0) / self.data.eval_samples)

    def chance_quality(self) -> float:
        """The precision at 1 of always guessing the commonest label."""
        return self._commonest_share
