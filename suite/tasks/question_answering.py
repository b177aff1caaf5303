"""Finding the span of a paragraph that answers a question. A sample is one window."""

import json
import math
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from suite.core.protocols import Score, Work
from suite.core.spec import TrialSpec
from suite.data.order import batch_rows
from suite.data.splits import Array
from suite.data.squad.store import RandomWindows, WindowSplit, paragraphs, window_lengths
from suite.tasks.answers import best_spans, score_answer
from suite.tasks.arrays import ArrayLoader, Arrays, ArrayTask

_BATCHES_SORTED_TOGETHER = 32
_LENGTH_MULTIPLE = 8  # for tensor cores
_ANY_ORDINARY_TOKEN = 5  # ids below it may be special


def bucket_lengths(longest: int, buckets: int) -> list[int]:
    """The token counts to pad to: evenly spaced multiples of 8, ending at `longest` itself."""
    steps = (longest * number / buckets / _LENGTH_MULTIPLE for number in range(1, buckets + 1))
    return sorted({min(longest, math.ceil(step) * _LENGTH_MULTIPLE) for step in steps})


class QuestionAnswering(ArrayTask):
    """Batches windows of similar length, and scores the answers by SQuAD's F1 and exact match.

    A batch has `token_ids`, `segment_ids` and `is_real`, each shaped (window, token). For training,
    `answer` holds each answer's first and last position.
    """

    def __init__(self, spec: TrialSpec, load: ArrayLoader, threads: int) -> None:
        super().__init__(spec, load, threads)
        options = self.recipe.options
        self._buckets = bucket_lengths(options["sequence_length"], options["length_buckets"])
        self._group_size = max(
            1, min(_BATCHES_SORTED_TOGETHER, self.data.train_samples // spec.batch_size)
        )
        self._group = lru_cache(maxsize=4)(self._sorted_group)
        self._answers: dict[str, str] = {}

    def _random(self, count: int, length: int) -> RandomWindows:
        vocabulary = range(_ANY_ORDINARY_TOKEN, self.data.classes)
        return RandomWindows(count, length, vocabulary, self.spec.seed)

    @cached_property
    def _train(self) -> WindowSplit | RandomWindows:
        if self.data.directory is None:
            return self._random(self.data.train_samples, self._buckets[-1])
        return WindowSplit(Path(self.data.directory), "train")

    @cached_property
    def _eval(self) -> WindowSplit:
        assert self.data.directory
        return WindowSplit(Path(self.data.directory), "eval")

    def _padded_length(self, length: int) -> int:
        return next(bucket for bucket in self._buckets if bucket >= length)

    def _inputs(self, tokens: Array, windows: Array, length: int | None = None) -> Arrays:
        lengths, marks = window_lengths(windows)[:, None], self.data.details["marks"]
        place = np.arange(length or self._padded_length(lengths.max()))
        context_from = windows["question_length"][:, None] + 2
        in_context, is_real = place >= context_from, place < lengths
        at = np.where(
            in_context,
            windows["context_at"][:, None] + place - context_from,
            windows["question_at"][:, None] + place - 1,
        )
        ids = np.where(is_real, np.take(tokens, at, mode="clip"), 0)
        ids[(place == context_from - 1) | (place == lengths - 1)] = marks["sep"]
        ids[:, 0] = marks["cls"]
        return {
            "token_ids": ids.astype(np.int32),
            "segment_ids": (in_context & is_real).astype(np.int32),
            "is_real": is_real,
        }

    def _labelled(self, tokens: Array, windows: Array, length: int) -> Arrays:
        return {
            **self._inputs(tokens, windows, length),
            "answer": windows["answer"].astype(np.int64),
        }

    def _sorted_group(self, number: int) -> tuple[Array, Array]:
        """The rows and lengths of the next batches, each of which holds windows of like length."""
        size, batch = self._group_size, self.spec.batch_size
        rows = batch_rows(self.spec.seed, self.data.train_samples, size * batch, number)
        lengths = window_lengths(self._train.windows[rows])
        by_length = np.argsort(lengths, kind="stable").reshape(size, batch)
        # A long batch follows each short one, so that a few steps already do the mean work.
        shorter = self.generator(number).permutation(math.ceil(size / 2))
        turns = list(dict.fromkeys(np.stack([shorter, size - 1 - shorter], 1).flat))
        return rows[by_length[turns]], lengths[by_length[turns]]

    def _rows_and_lengths(self, step: int) -> tuple[Array, Array]:
        number, turn = divmod(step, self._group_size)
        rows, lengths = self._group(number)
        return rows[turn], lengths[turn]

    def rows(self, step: int) -> Array:
        return self._rows_and_lengths(step)[0]

    def work(self, step: int) -> Work:
        return Work(self.spec.batch_size, int(self._rows_and_lengths(step)[1].sum()))

    def training_batch(self, step: int) -> Arrays:
        rows, lengths = self._rows_and_lengths(step)
        windows = self._train.windows[self.of_rank(rows)]
        return self._labelled(self._train.tokens, windows, self._padded_length(lengths.max()))

    def random_batches(self, *, training: bool) -> Iterator[Arrays]:
        """Yields a batch for each bucket in use, longest first so that one too big fails early."""
        shortest, longest = self.data.details["lengths"]["train" if training else "eval"]
        for length in reversed(self._buckets):
            if shortest <= length <= self._padded_length(longest):
                pool = self._random(self.rank_batch_size if training else self.part_size, length)
                yield (self._labelled if training else self._inputs)(
                    pool.tokens, pool.windows, length
                )

    def typical_rows(self) -> Arrays:
        length = max(_LENGTH_MULTIPLE, self.data.details["mean_length"])
        pool = self._random(2, length)
        return self._labelled(pool.tokens, pool.windows, length)

    @cached_property
    def _eval_order(self) -> Array:
        return np.argsort(window_lengths(self._eval.windows), kind="stable")

    def _eval_windows(self, number: int) -> Array:
        """An evaluation batch's windows. Padding repeats the last, which changes no answer."""
        places = self.eval_places(number)
        windows: Array = self._eval.windows[np.take(self._eval_order, places, mode="clip")]
        return windows

    def eval_batch_count(self) -> int:
        return math.ceil(len(self._eval_order) / self.part_size)

    def eval_batch(self, number: int) -> Arrays:
        return self._inputs(self._eval.tokens, self._eval_windows(number))

    def _best_characters(self, outputs: list[Arrays]) -> Array:
        """Where each question's answer starts and stops in its paragraph, over all its windows."""
        best = np.full(self.data.eval_samples, -np.inf)
        characters = np.zeros((len(best), 2), np.int64)
        for number, output in enumerate(outputs):
            windows, logits = self._eval_windows(number), output["logits"]
            context_from = windows["question_length"] + 2
            place = np.arange(logits.shape[1]) - context_from[:, None]
            allowed = (place >= 0) & (place < windows["context_length"][:, None])
            firsts, lasts, scores = best_spans(
                logits, allowed, self.recipe.options["answer_length"]
            )
            shifts = windows["context_at"] - context_from
            for question, first, last, score in zip(
                windows["question"], firsts + shifts, lasts + shifts, scores, strict=True
            ):
                if score > best[question]:
                    best[question] = score
                    characters[question] = self._eval.characters[[first, last], [0, 1]]
        return characters

    def evaluate(self, outputs: list[Arrays]) -> Score:
        """Scores mean F1 and exact match, from 0 to 1. The F1 is NaN if a logit is not finite."""
        assert self.data.directory
        if not all(np.isfinite(output["logits"]).all() for output in outputs):
            return Score(math.nan, self.data.eval_samples)
        characters, scores = iter(self._best_characters(outputs)), []
        for paragraph in paragraphs(Path(self.data.directory), "eval"):
            for question in paragraph["questions"]:
                start, stop = next(characters)
                answer = self._answers[question["id"]] = paragraph["context"][start:stop].strip()
                scores.append(score_answer(answer, question["answers"]))
        f1, exact_match = map(float, np.mean(scores, 0))
        return Score(f1, len(scores), {"exact_match": exact_match})

    def save_artifacts(self, directory: Path) -> None:
        """Writes the last evaluation's answers to predictions.json, for SQuAD's own script."""
        (directory / "predictions.json").write_text(json.dumps(self._answers, indent=0))
