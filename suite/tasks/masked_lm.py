"""Guessing the hidden tokens of a text. A sample is one full sequence."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from suite.core.errors import Refusal
from suite.core.protocols import Score, Work
from suite.core.spec import TrialSpec
from suite.data.splits import Array
from suite.data.text.store import TokenStore
from suite.tasks.arrays import ArrayLoader, Arrays, ArrayTask

# Of the chosen tokens, these shares become [MASK] and a random token. The rest stay.
MASKED_SHARE, SWAPPED_SHARE = 0.8, 0.1
_EVALUATION_SEED = 0


class _Truth(NamedTuple):
    labels: Array  # by evaluation batch; -1 where nothing is scored
    baseline: float


def _covered(tokens: Array, run: list[int]) -> Array:
    """Where `tokens` spell `run`, in each row."""
    starts = (sliding_window_view(tokens, len(run), 1) == run).all(-1)
    covered = np.zeros(tokens.shape, bool)
    for offset in range(len(run)):
        covered[:, offset : offset + starts.shape[1]] |= starts
    return covered


class MaskedLanguage(ArrayTask):
    """Masks tokens as BERT does, and scores the share of chosen tokens that are guessed right.

    A training batch has `token_ids`, shaped (sample, token), and `positions`, `labels` and
    `weights`, each shaped (sample, chosen token).
    """

    def __init__(self, spec: TrialSpec, load: ArrayLoader, threads: int) -> None:
        super().__init__(spec, load, threads)
        details = self.data.details
        self._length = self.recipe.options["sequence_length"]
        self._body = self._length - 2  # between [CLS] and [SEP]
        self._chosen = max(1, round(self._body * self.recipe.options["mask_share"]))
        self._draws = self._body + 2 * self._chosen  # for each sequence
        self._ordinary_ids = np.setdiff1d(np.arange(self.data.classes), details["special_ids"])
        self._marks, self._placeholders = details["marks"], details["placeholders"]

    @cached_property
    def _train(self) -> TokenStore:
        return TokenStore(str(self.data.directory), "train")

    @cached_property
    def _eval(self) -> TokenStore:
        return TokenStore(str(self.data.directory), "eval")

    def _read(self, store: TokenStore, rows: Array) -> tuple[Array, Array]:
        """The rows' tokens, and which of them may be asked for.

        The last row reaches back to fill itself, and is not asked for what the one before it holds.
        Placeholders for rare words are never asked for: they would be too easy to guess.
        """
        size, margin = len(store.tokens), max(map(len, self._placeholders), default=0)
        row_start = rows[:, None] * self._body
        places = np.minimum(row_start, size - self._body) + np.arange(-margin, self._body + margin)
        tokens = store.take(places.clip(0, size - 1))
        may_ask = places >= row_start
        for run in self._placeholders:
            may_ask &= ~_covered(tokens, run)
        inside = np.s_[:, margin : margin + self._body]
        return tokens[inside], may_ask[inside]

    def _masked(self, tokens: Array, may_ask: Array, draws: Array) -> tuple[Arrays, Array]:
        """A batch without weights, and which of its positions count. `draws` are uniform."""
        order, fate, swap = np.split(draws, [self._body, self._body + self._chosen], 1)
        chosen = np.argpartition(order + ~may_ask, self._chosen - 1)[:, : self._chosen]
        labels, counted = (np.take_along_axis(array, chosen, 1) for array in (tokens, may_ask))
        swapped = self._ordinary_ids[(swap * len(self._ordinary_ids)).astype(np.int64)]
        shown = np.select(
            [~counted, fate < MASKED_SHARE, fate < MASKED_SHARE + SWAPPED_SHARE],
            [labels, self._marks["mask"], swapped],
            labels,
        )
        ids = np.empty((len(tokens), self._length), np.int32)
        ids[:, 0], ids[:, 1:-1], ids[:, -1] = self._marks["cls"], tokens, self._marks["sep"]
        np.put_along_axis(ids, chosen + 1, shown, 1)
        return {
            "token_ids": ids,
            "positions": chosen + 1,
            "labels": labels.astype(np.int64),
        }, counted

    def _random_text(self, rows: int, generator: np.random.Generator) -> tuple[Array, Array]:
        shape = (rows, self._body)
        return generator.choice(self._ordinary_ids, shape), np.ones(shape, bool)

    def _labelled(self, tokens: Array, may_ask: Array, draws: Array, total: int) -> Arrays:
        batch, counted = self._masked(tokens, may_ask, draws)
        return {**batch, "weights": self.loss_weights(counted, total)}

    def training_batch(self, step: int) -> Arrays:
        generator, rows = self.generator(self._length, step), self.spec.batch_size
        if self.data.directory is None:
            tokens, may_ask = self._random_text(rows, generator)
        else:
            tokens, may_ask = self._read(self._train, self.rows(step))
        draws = generator.random((rows, self._draws))
        total = np.minimum(may_ask.sum(1), self._chosen).sum()
        return self._labelled(
            self.of_rank(tokens), self.of_rank(may_ask), self.of_rank(draws), total
        )

    def work(self, step: int) -> Work:
        return Work(self.spec.batch_size, self.spec.batch_size * self._length)

    def _random_batch(self, rows: int) -> Arrays:
        generator = self.generator(self._length)
        text, draws = self._random_text(rows, generator), generator.random((rows, self._draws))
        return self._labelled(*text, draws, self.spec.batch_size * self._chosen)

    def random_batches(self, *, training: bool) -> Iterator[Arrays]:
        batch = self._random_batch(self.rank_batch_size if training else self.part_size)
        yield batch if training else _inputs(batch)

    def typical_rows(self) -> Arrays:
        return self._random_batch(2)

    def _masked_for_evaluation(self, number: int) -> tuple[Arrays, Array]:
        """Masks a batch alike for every seed and batch size. Rows past the end do not count."""
        first = number * self.part_size
        stream = np.random.PCG64(_EVALUATION_SEED).advance(first * self._draws)
        draws = np.random.Generator(stream).random((self.part_size, self._draws))
        return self._masked(*self._read(self._eval, self.eval_places(number)), draws)

    def eval_batch(self, number: int) -> Arrays:
        return _inputs(self._masked_for_evaluation(number)[0])

    @cached_property
    def _truth(self) -> _Truth:
        labels, shown = [], []
        for batch, counted in map(self._masked_for_evaluation, range(self.eval_batch_count())):
            labels.append(np.where(counted, batch["labels"], -1))
            shown.append(np.take_along_axis(batch["token_ids"], batch["positions"], 1))
        truth, seen = np.stack(labels), np.stack(shown)
        if not (scored := truth[truth >= 0]).size:
            raise Refusal("The evaluation text holds only unknown words. Give other text.")
        naive = np.where(seen == self._marks["mask"], np.bincount(scored).argmax(), seen)
        return _Truth(truth, float((naive == truth).sum() / scored.size))

    def chance_quality(self) -> float:
        """The accuracy of copying what is shown, with the commonest token for each [MASK]."""
        return self._truth.baseline

    def evaluate(self, outputs: list[Arrays]) -> Score:
        """Scores accuracy on the chosen tokens: NaN if any guess had a non-finite logit."""
        labels, guesses = self._truth.labels, np.stack([output["guesses"] for output in outputs])
        accuracy = float((guesses == labels).sum() / (labels >= 0).sum())
        is_finite = all(output["is_finite"].all() for output in outputs)
        return Score(accuracy if is_finite else math.nan, self.data.eval_samples)


def _inputs(batch: Arrays) -> Arrays:
    return {name: batch[name] for name in ("token_ids", "positions")}
