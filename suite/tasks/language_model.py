"""Predicting each token from those before it, scored by perplexity.

A split is a ring of tokens. Its first token follows its last, which is a line end, so every token
is a target and no training sequence is padded. Evaluation pads with targets of weight 0.
"""

import math
from collections.abc import Iterable

import numpy as np

from suite.core.protocols import Score, Work
from suite.core.spec import TrialSpec
from suite.data.splits import SPLITS, Array
from suite.data.text.store import TokenStore
from suite.tasks.arrays import ArrayLoader, Arrays, ArrayTask

# Evaluation holds this much on the device at once. WikiText's validation text fits.
_MOST_STREAMED_TOKENS = 2**18


class CausalLanguageModel(ArrayTask):
    """Batches of independent sequences: shuffled for training, and in order for evaluation."""

    def __init__(self, spec: TrialSpec, load: ArrayLoader, threads: int) -> None:
        super().__init__(spec, load, threads)
        self.length: int = self.recipe.options["sequence_length"]
        folder = self.data.directory
        self._stores = {split: TokenStore(folder, split) for split in SPLITS} if folder else {}
        self.tokens: dict[str, int] = self.data.details.get("tokens") or {
            "train": self.data.train_samples * self.length,
            "eval": 0,
        }
        self._work = Work(spec.batch_size, spec.batch_size * self.length)

    def work(self, step: int) -> Work:
        return self._work

    def training_starts(self, step: int) -> Array:
        """The position of the first target in each row of the global batch."""
        return self.rows(step) * self.length

    def training_batch(self, step: int) -> Arrays:
        if not self._stores:
            return _shifted(self.of_rank(self._random_ids(self.spec.batch_size, step)))
        return self.sequences("train", self.of_rank(self.training_starts(step)))

    def sequences(self, split: str, starts: Array) -> Arrays:
        """Reads `inputs` and `targets`, each (*starts.shape, token), with targets from `starts`."""
        positions = starts[..., None] + np.arange(-1, self.length)
        return _shifted(self._stores[split].take(positions % self.tokens[split]))

    def scored_sequences(self, starts: Array, stops: Array | int) -> Arrays:
        """Reads evaluation `sequences`, with `weights` of 1 before position `stops`, else 0."""
        is_real = starts[..., None] + np.arange(self.length) < stops
        return {**self.sequences("eval", starts), "weights": is_real.astype(np.float32)}

    def _random_ids(self, rows: int, step: int = 0) -> Array:
        shape = (rows, self.length + 1)
        return self.generator(step).integers(self.data.classes, size=shape, dtype=np.int32)

    def random_eval_rows(self, rows: int) -> Arrays:
        """Makes random `inputs` and `targets` with `weights` of 1, each shaped (row, token)."""
        weights = np.ones((rows, self.length), np.float32)
        return {**_shifted(self._random_ids(rows)), "weights": weights}

    def random_batches(self, *, training: bool) -> Iterable[Arrays]:
        if training:
            return [_shifted(self._random_ids(self.rank_batch_size))]
        return [self.random_eval_rows(self.part_size)]

    def eval_batch(self, number: int) -> Arrays:
        return self.scored_sequences(self.eval_places(number) * self.length, self.tokens["eval"])

    def evaluate(self, outputs: list[Arrays]) -> Score:
        """Scores perplexity, from each output's summed `loss` in nats and count of `tokens`."""
        loss, tokens = summed_loss_and_tokens(outputs)
        with np.errstate(over="ignore"):
            perplexity = float(np.exp(loss / tokens))
        return Score(perplexity, math.ceil(tokens / self.length), {"eval_tokens": tokens})

    def chance_quality(self) -> float:
        """The perplexity of a uniform guess, which is the size of the vocabulary."""
        return self.data.classes


class RecurrentLanguageModel(CausalLanguageModel):
    """Batches whose rows continue from the step before, so the network's state carries over.

    A training row names its `stream`. An evaluation batch holds whole streams, shaped (sequence,
    stream, token), which do not depend on the batch size or on the number of devices.
    """

    def __init__(self, spec: TrialSpec, load: ArrayLoader, threads: int) -> None:
        super().__init__(spec, load, threads)
        streams, tokens = np.arange(spec.batch_size), self.tokens["train"]
        self._rank_streams = self.of_rank(streams).astype(np.int32)
        self._first_starts = self.generator().integers(tokens) + streams * tokens // len(streams)
        self._eval_streams: int = self.recipe.options["eval_streams"]

    def training_starts(self, step: int) -> Array:
        return self._first_starts + step * self.length

    def training_batch(self, step: int) -> Arrays:
        return {**super().training_batch(step), "stream": self._rank_streams}

    def random_batches(self, *, training: bool) -> Iterable[Arrays]:
        if training:
            batches = super().random_batches(training=True)
            return [{**batch, "stream": self._rank_streams} for batch in batches]
        rows = self.random_eval_rows(self._eval_streams)
        return [{name: array[None] for name, array in rows.items()}]

    def eval_batch_count(self) -> int:
        return math.ceil(self.tokens["eval"] / _MOST_STREAMED_TOKENS)

    def eval_batch(self, number: int) -> Arrays:
        streams = self._eval_streams
        edges = number * streams + np.arange(streams + 1)
        edges = edges * self.tokens["eval"] // (streams * self.eval_batch_count())
        offsets = np.arange(0, np.diff(edges).max(), self.length)
        return self.scored_sequences(offsets[:, None] + edges[:-1], edges[1:, None])


def summed_loss_and_tokens(outputs: list[Arrays]) -> tuple[float, float]:
    """Adds up every output's `loss` in nats, and its count of `tokens`, in float64."""
    loss, tokens = (
        float(sum(output[name].sum(dtype=np.float64) for output in outputs))
        for name in ("loss", "tokens")
    )
    return loss, tokens


def _shifted(ids: Array) -> Arrays:
    return {"inputs": ids[..., :-1].copy(), "targets": ids[..., 1:].copy()}
