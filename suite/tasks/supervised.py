"""A user's own task: pairs of arrays, and the score that its file names."""

import math
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import numpy as np

from suite.core.imports import load
from suite.core.protocols import Score
from suite.data.own_arrays import FIELDS, open_split
from suite.tasks.arrays import Arrays, ArrayTask


class Supervised(ArrayTask):
    """Batches a user's `inputs` and `targets`, and scores with their `score(targets, outputs)`."""

    def _open(self, split: str) -> Arrays:
        assert self.data.directory
        return open_split(Path(self.data.directory), split, self.data.details)

    @cached_property
    def _train(self) -> Arrays:
        return self._open("train") if self.data.directory else self._random(self.spec.batch_size)

    @cached_property
    def _eval(self) -> Arrays:
        return self._open("eval")

    def _random(self, rows: int) -> Arrays:
        """Makes random rows within the real values' range, so that ids and labels are valid."""
        batch = {}
        for name in FIELDS:
            form, generator = self.data.details[name], self.generator()
            shape, least, most = (rows, *form["shape"]), form["least"], form["most"]
            is_whole = form["dtype"] == "int64"
            values = generator.uniform(least, most + is_whole, shape)
            batch[name] = (np.floor(values) if is_whole else values).astype(form["dtype"])
        return batch

    def training_batch(self, step: int) -> Arrays:
        rows = self.of_rank(self.rows(step))
        return {name: array[rows % len(array)] for name, array in self._train.items()}

    def random_batches(self, *, training: bool) -> Iterable[Arrays]:
        return [self._random(self.rank_batch_size if training else self.part_size)]

    def eval_batch(self, number: int) -> Arrays:
        rows = self.eval_places(number) % self.data.eval_samples
        return {name: array[rows] for name, array in self._eval.items()}

    def evaluate(self, outputs: list[Arrays]) -> Score:
        targets = np.asarray(self._eval["targets"])
        found = np.concatenate([output["outputs"] for output in outputs])[: len(targets)]
        if not np.isfinite(found).all():
            return Score(math.nan, len(targets))
        found = found.reshape(targets.shape) if found.size == targets.size else found
        return Score(float(load(self.spec.model.options["score"])(targets, found)), len(targets))
