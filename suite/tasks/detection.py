"""What the detectors' tasks share: objects in a fixed number of slots, and scoring by mAP.

A batch has `images` (uint8), `boxes` as (left, top, right, bottom) in shares of each image, and
`labels`, where 0 marks an empty slot. A prediction has `boxes`, `labels` and `scores`.
"""

from abc import abstractmethod
from functools import cached_property
from pathlib import Path

import numpy as np

from suite.core.protocols import Score
from suite.data.coco.scoring import Scorer
from suite.data.coco.split import CocoSplit
from suite.data.prefetch import Prefetcher
from suite.data.splits import Array
from suite.tasks.arrays import Arrays, ArrayTask

_RANDOM_OBJECTS = 7  # about COCO's mean
_POOL_BYTES = 64 * 2**20


class DetectionTask(ArrayTask):
    """Base of the COCO tasks. It makes synthetic batches and scores detections by mAP."""

    most_workers = 32
    has_masks = False
    eval_keys: tuple[str, ...] = ("images",)  # the arrays that an evaluation batch has

    @abstractmethod
    def canvases(self) -> list[tuple[int, int]]:
        """The heights and widths that batches come in."""

    @abstractmethod
    def real_batch(self, step: int) -> Arrays:
        """Builds this process's rows of the step's batch from the training images."""

    @abstractmethod
    def random_extras(self, samples: int, canvas: tuple[int, int]) -> Arrays:
        """Makes random arrays for what a training batch has beside images, boxes and labels."""

    @abstractmethod
    def eval_groups(self) -> list[Array]:
        """The row numbers of the evaluation images, grouped by the canvas that they take."""

    @abstractmethod
    def eval_inputs(self, rows: Array) -> Arrays:
        """Builds the arrays named in `eval_keys` for those evaluation images, unpadded."""

    @cached_property
    def train_split(self) -> CocoSplit:
        """The prepared training images and their objects, opened on first use."""
        return CocoSplit(Path(str(self.data.directory)), "train")

    @cached_property
    def eval_split(self) -> CocoSplit:
        """The prepared evaluation images and their objects, opened on first use."""
        return CocoSplit(Path(str(self.data.directory)), "eval")

    def empty_slots(self, samples: int) -> tuple[Array, Array]:
        """Returns zeroed boxes, shaped (sample, slot, 4), and labels, shaped (sample, slot)."""
        shape = (samples, self.data.details["most_objects"])
        return np.zeros((*shape, 4), np.float32), np.zeros(shape, np.int64)

    def slots(self, rows: Array) -> tuple[Array, Array]:
        """The boxes and labels of those training images, in the shapes of `empty_slots`."""
        boxes, labels = self.empty_slots(len(rows))
        for number, row in enumerate(rows):
            objects, shares = self.train_split.trained_objects(row)
            boxes[number, : len(objects)], labels[number, : len(objects)] = shares, objects["label"]
        return boxes, labels

    def flips(self, generator: np.random.Generator) -> Array:
        """Draws which of this process's images to mirror: none unless the recipe flips."""
        return self.of_rank((generator.random(self.spec.batch_size) < 0.5) & self.recipe.flip)

    def train_feed(self, first_step: int = 0) -> Prefetcher[Arrays]:
        if not self.spec.dataset.synthetic:
            _ = self.train_split  # opened once, before the threads share it
        return super().train_feed(first_step)

    def training_batch(self, step: int) -> Arrays:
        if not self.spec.dataset.synthetic:
            return self.real_batch(step)
        size = self.spec.batch_size
        return _taken(self._pools[0], self.of_rank(np.arange(step * size, (step + 1) * size)))

    @cached_property
    def _pools(self) -> list[Arrays]:
        return [self._random_samples(canvas) for canvas in self.canvases()]

    def _random_samples(self, canvas: tuple[int, int]) -> Arrays:
        samples = min(4 * self.spec.batch_size, _POOL_BYTES // (3 * canvas[0] * canvas[1]) + 1)
        generator, (boxes, labels) = self.generator(), self.empty_slots(samples)
        shape = labels[:, :_RANDOM_OBJECTS].shape
        sides = generator.uniform(0.05, 0.6, (*shape, 2))
        corners = (1 - sides) * generator.random((*shape, 2))
        boxes[:, :_RANDOM_OBJECTS] = np.concatenate([corners, corners + sides], axis=-1)
        labels[:, :_RANDOM_OBJECTS] = 1 + generator.integers(self.data.classes, size=shape)
        images = generator.integers(256, size=(samples, *canvas, 3), dtype=np.uint8)
        extras = self.random_extras(samples, canvas)
        return {"images": images, "boxes": boxes, "labels": labels, **extras}

    def random_batches(self, *, training: bool) -> list[Arrays]:
        if training:
            return [_taken(pool, np.arange(self.rank_batch_size)) for pool in self._pools]
        inputs = ({key: pool[key] for key in self.eval_keys} for pool in self._pools)
        return [_taken(pool, np.arange(self.part_size)) for pool in inputs]

    @cached_property
    def eval_rows(self) -> list[Array]:
        """The row numbers of the images in each evaluation batch, before it is padded."""
        size = self.part_size
        return [g[n : n + size] for g in self.eval_groups() for n in range(0, len(g), size)]

    def eval_batch_count(self) -> int:
        return len(self.eval_rows)

    def eval_batch(self, number: int) -> Arrays:
        return _taken(self.eval_inputs(self.eval_rows[number]), np.arange(self.part_size))

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.eval_split, self.has_masks)

    def evaluate(self, outputs: list[Arrays]) -> Score:
        """Scores by mask mAP if the task has masks, and otherwise by box mAP."""
        metrics = self._scorer.score(
            (row, {name: array[number] for name, array in output.items()})
            for rows, output in zip(self.eval_rows, outputs, strict=True)
            for number, row in enumerate(rows.tolist())
        )
        quality = metrics["mask_map" if self.has_masks else "box_map"]
        return Score(quality, sum(map(len, self.eval_rows)), metrics)

    def chance_quality(self) -> float:
        return 0.0


def _taken(samples: Arrays, rows: Array) -> Arrays:
    return {name: array[rows % len(array)] for name, array in samples.items()}
