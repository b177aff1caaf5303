"""Translation. A sample is a sentence pair, and the tokens that count are its target's."""

import json
import math
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from suite.core.protocols import Score, Work
from suite.core.spec import TrialSpec
from suite.data.parallel import bleu, pairs
from suite.data.parallel.pairs import END, SIDES, RandomSentences, Sentences, lengths_of, padded
from suite.data.parallel.plan import Group, Plan, groups_for
from suite.data.splits import Array
from suite.data.text.store import TokenStore, cached_lines, create_text, load_tokenizer
from suite.measure.state import packed, unpacked
from suite.tasks.arrays import ArrayLoader, Arrays, ArrayTask

_EVAL_SHAPES = 3
# An evaluation batch holds the tokens of this many training parts: decoding keeps no activations.
_EVAL_PARTS = 4


class Translation(ArrayTask):
    """Batches sentence pairs of similar length, and scores the translations by corpus BLEU.

    A batch has `source` and `visible`, which marks its real tokens. For training it also has
    `target` and `weights`. Each is shaped (sentence, token).
    """

    def __init__(self, spec: TrialSpec, load: ArrayLoader, threads: int) -> None:
        super().__init__(spec, load, threads)
        self._plan = Plan([Group(*group) for group in self.data.details["groups"]], spec.seed)
        # The feed has usually worked a step out by the time the recorder asks for its counts.
        self._step = lru_cache(2 * self.workers + 4)(self._find_step)
        self._sides: list[Sentences]
        if directory := self.data.directory:
            self._sides = [TokenStore(directory, f"train.{side}") for side in SIDES]
            self._order = pairs.read_order(directory)
        else:
            mean, longest = spec.dataset.options["mean_length"], self.recipe.options["max_length"]
            lengths = pairs.random_lengths(mean, longest)
            self._sides = [RandomSentences(each, self.data.classes) for each in lengths]
            self._order, _ = pairs.survey(lengths)
        self._eval_batches: list[tuple[Array, tuple[int, int]]] = []
        self._best: tuple[Any, list[str]] | None = None
        if directory and self.data.eval_samples and spec.protocol.name == "full":
            self._open_evaluation(directory)

    def _open_evaluation(self, directory: str) -> None:
        details = self.data.details
        self._sources = TokenStore(directory, "eval.source")
        self._tokenizer = load_tokenizer(details["tokenizer"])
        references = list(cached_lines(Path(details["references"])))
        self._bleu = bleu.scorer(references, details["bleu_tokenizer"])
        lengths = self._sources.lengths() + 1
        order = np.argsort(lengths, kind="stable")
        tokens = _EVAL_PARTS * self.spec.divisible_batch // self.spec.accumulate
        for group in groups_for(np.bincount(lengths).tolist(), _EVAL_SHAPES, tokens):
            members = order[group.start : group.start + group.pairs]
            batches = np.array_split(members, math.ceil(group.pairs / group.rows))
            self._eval_batches += [(each, (len(batches[0]), group.length)) for each in batches]

    def _find_step(self, step: int) -> tuple[Group, Array, Work]:
        group, places = self._plan.batch(step)
        numbers = self._order[places]
        return group, numbers, Work(len(numbers), int(lengths_of(self._sides[1], numbers).sum()))

    def work(self, step: int) -> Work:
        return self._step(step)[2]

    def _shape(self, group: Group) -> tuple[int, int]:
        """A group's (rows, length), with rows rounded up to divide among ranks and parts."""
        parts = self.spec.ranks * self.spec.accumulate
        return math.ceil(group.rows / parts) * parts, group.length

    def training_batch(self, step: int) -> Arrays:
        group, numbers, work = self._step(step)
        rows, length = self._shape(group)
        taken = self.of_rank(np.arange(rows))
        numbers, shape = numbers[taken[taken < len(numbers)]], (len(taken), length)
        (source, visible), (target, counted) = (padded(s, numbers, shape) for s in self._sides)
        counted[len(numbers) :] = False
        weights = self.loss_weights(counted, work.tokens or 0)
        return {"source": source, "visible": visible, "target": target, "weights": weights}

    def _random(self, rows: int, source_length: int, target_length: int = 0) -> Arrays:
        source, target = (
            self.generator(length).integers(END + 1, self.data.classes, (rows, length), np.int32)
            for length in (source_length, target_length)
        )
        batch = {"source": source, "visible": np.ones(source.shape, bool)}
        if target_length:
            total = target.size * self.spec.processes
            batch |= {"target": target, "weights": self.loss_weights(target != END, total)}
        return batch

    def random_batches(self, *, training: bool) -> Iterator[Arrays]:
        if training:
            for rows, length in map(self._shape, self._plan.groups):
                yield self._random(rows // self.spec.processes, length, length)
            return
        for rows, length in dict.fromkeys(shape for _, shape in self._eval_batches):
            # An untrained network never stops, so a short source keeps this quick.
            yield {
                **self._random(rows, length),
                "visible": np.tile(np.arange(length) < 1, (rows, 1)),
            }

    def typical_rows(self) -> Arrays:
        return self._random(2, *(round(self.data.details["mean_lengths"][side]) for side in SIDES))

    def eval_batch_count(self) -> int:
        return len(self._eval_batches)

    def eval_batch(self, number: int) -> Arrays:
        source, visible = padded(self._sources, *self._eval_batches[number])
        return {"source": source, "visible": visible}

    def evaluate(self, outputs: list[Arrays]) -> Score:
        """Scores BLEU, from 0 to 100, and keeps the translations if they are the best so far."""
        decoded = {
            number: tokens[tokens != END].tolist()  # only END follows an END
            for (numbers, _), output in zip(self._eval_batches, outputs, strict=True)
            for number, tokens in zip(numbers.tolist(), output["tokens"], strict=False)
        }
        texts = self._tokenizer.decode_batch([decoded[n] for n in range(len(self._sources))])
        # Any byte can be decoded, and a line break would shift the file against its references.
        translations = [" ".join(text.split()) for text in texts]
        score = self._bleu.corpus_score(translations, None)
        if self._best is None or score.score > self._best[0].score:
            self._best = score, translations
        return Score(score.score, len(translations))

    def artifact_state(self) -> Arrays:
        return {"translations": packed(self._best[1])} if self._best else {}

    def restore_artifacts(self, state: Mapping[str, Array]) -> None:
        best = unpacked(state["translations"]) if state else None
        self._best = (self._bleu.corpus_score(best, None), best) if best else None

    def save_artifacts(self, directory: Path) -> None:
        """Writes translations.txt and bleu.json for the best evaluation, the trial's quality."""
        assert self._best is not None
        score, translations = self._best
        with create_text(directory / "translations.txt") as file:
            file.writelines(f"{translation}\n" for translation in translations)
        record = {
            "bleu": score.score,
            "detail": str(score),
            "signature": str(self._bleu.get_signature()),
            "decoding": "greedy",
            "sentences": len(translations),
        }
        (directory / "bleu.json").write_text(json.dumps(record, indent=1) + "\n")
