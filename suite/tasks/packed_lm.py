"""Training a language model on packed examples, scored by the loss on held-out answers.

A sample is one row of `sequence_length` tokens: see `suite.data.chat.packing.as_arrays`.
"""

import math
from collections.abc import Iterable

import numpy as np

from suite.core.protocols import Score, Work
from suite.core.spec import TrialSpec
from suite.data.chat.packing import Example, PackedRows, as_arrays
from suite.data.splits import Array
from suite.tasks.arrays import ArrayLoader, Arrays, ArrayTask
from suite.tasks.language_model import summed_loss_and_tokens


class PackedLanguageModel(ArrayTask):
    """Batches of packed rows, weighted so a step's loss is the mean over all its answer tokens."""

    scores_untrained = True

    def __init__(self, spec: TrialSpec, load: ArrayLoader, threads: int) -> None:
        super().__init__(spec, load, threads)
        self.length: int = self.recipe.options["sequence_length"]
        self._splits = {
            split: PackedRows(self.data.directory, self.data.details["rows"], split, self.length)
            for split, rows in (
                ("train", self.data.train_samples),
                ("eval", self.data.eval_samples),
            )
            if self.data.directory and rows
        }

    def work(self, step: int) -> Work:
        rows = self.spec.batch_size
        if not self._splits:
            return Work(rows, rows * self.length)
        return Work(rows, self._splits["train"].tokens_in(self.rows(step)))

    def training_batch(self, step: int) -> Arrays:
        if self._splits:
            rows = self._splits["train"].take(self.rows(step))
        else:
            rows = self._random_rows(self.spec.batch_size, self.length, step)
        return self._weighted_share(rows)

    def _weighted_share(self, rows: list[list[Example]]) -> Arrays:
        batch = as_arrays(rows, self.length)
        batch["weights"] = self.loss_weights(batch["weights"], batch["weights"].sum())
        return {name: self.of_rank(array) for name, array in batch.items()}

    def _random_rows(self, rows: int, tokens: int, step: int = 0) -> list[list[Example]]:
        """Makes random rows of equal examples that need as much attention as the real ones.

        All their tokens count as answers.
        """
        mean = self.data.details["row"]
        count = max(1, round(mean["tokens"] ** 2 / mean["pairs"]))
        ids = self.generator(step).integers(self.data.classes, size=(rows, tokens), dtype=np.int32)
        return [[(part, np.ones_like(part)) for part in np.array_split(row, count)] for row in ids]

    def random_batches(self, *, training: bool) -> Iterable[Arrays]:
        if training:
            return [self._weighted_share(self._random_rows(self.spec.batch_size, self.length))]
        return [as_arrays(self._random_rows(self.part_size, self.length), self.length)]

    def typical_rows(self) -> Arrays:
        """One row without padding, with the real rows' mean counts of tokens and answer tokens."""
        mean = self.data.details["row"]
        tokens = round(mean["tokens"])
        row = as_arrays(self._random_rows(1, tokens), tokens)
        weights: Array = row["weights"][0]
        weights[np.flatnonzero(weights)[round(mean["scored"]) :]] = 0
        return row

    def eval_batch(self, number: int) -> Arrays:
        first = number * self.part_size
        numbers = np.arange(first, min(first + self.part_size, self.data.eval_samples))
        empty_rows: list[list[Example]] = [[]] * (self.part_size - len(numbers))
        return as_arrays(self._splits["eval"].take(numbers) + empty_rows, self.length)

    def evaluate(self, outputs: list[Arrays]) -> Score:
        """Scores nats per answer token, from each output's summed `loss` and its `tokens`."""
        loss, tokens = summed_loss_and_tokens(outputs)
        return Score(loss / tokens, self.data.details["eval_examples"], {"eval_tokens": tokens})

    def chance_quality(self) -> float:
        """The loss of a uniform guess over the vocabulary, in nats per token."""
        return math.log(self.data.classes)
