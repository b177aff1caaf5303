"""Two-class segmentation: trained on random patches, scored by Dice on whole images, tile by tile."""

import math
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from suite.core.protocols import Score
from suite.data.image.masks import MaskSplit
from suite.data.image.patches import OUTSIDE, tile, training_patch
from suite.data.splits import Array
from suite.tasks.arrays import Arrays, ArrayTask

DICE_SMOOTHING = 1.0  # pixels, so that a class which a patch lacks has a loss too
PIXEL_MEAN, PIXEL_STD = 127.5, 63.75


def dice_by_class(confusion: Array) -> Array:
    """Each class's Dice score, from pixel counts shaped (true class, predicted class).

    A class that is neither present nor predicted scores 1.
    """
    totals = confusion.sum(axis=0) + confusion.sum(axis=1)
    return np.where(totals > 0, 2 * confusion.diagonal() / np.maximum(totals, 1), 1.0)


class Segmentation(ArrayTask):
    """Batches of uint8 `images` and smaller `masks`, each shaped (sample, row, column).

    A prediction is the batch's `confusion`: pixels by sample, true class and predicted class.
    """

    most_workers = 8

    @property
    def _margin(self) -> int:
        return int(self.data.details["margin"])

    @property
    def _output_side(self) -> int:
        return self.recipe.image_size - 2 * self._margin

    def _open(self, split: str) -> MaskSplit:
        assert self.data.directory
        return MaskSplit(Path(self.data.directory), split)

    @cached_property
    def _train_split(self) -> MaskSplit:
        return self._open("train")

    @cached_property
    def _eval_split(self) -> MaskSplit:
        return self._open("eval")

    def _random(self, samples: int) -> Arrays:
        size, side, draw = self.recipe.image_size, self._output_side, self.generator()
        return {
            "images": draw.integers(256, size=(samples, size, size), dtype=np.uint8),
            "masks": draw.integers(2, size=(samples, side, side), dtype=np.uint8),
        }

    @cached_property
    def _noise(self) -> Arrays:
        return {name: self.of_rank(a) for name, a in self._random(self.spec.batch_size).items()}

    def random_batches(self, *, training: bool) -> Iterator[Arrays]:
        yield self._noise if training else self._random(self.part_size)

    def typical_rows(self) -> Arrays:
        return self._random(1)

    def training_batch(self, step: int) -> Arrays:
        if self.spec.dataset.synthetic:
            return self._noise
        rows, warp_px = self.rows(step), self.recipe.options["warp_px"]
        return _stacked(
            [
                training_patch(
                    *self._train_split.open(rows[place]),
                    self.recipe.image_size,
                    self._margin,
                    warp_px,
                    self.generator(step, place),
                )
                for place in self.of_rank(np.arange(len(rows))).tolist()
            ]
        )

    @cached_property
    def _tile_grids(self) -> tuple[Array, Array]:
        """The tiles across each image, and each image's first tile number followed by the total."""
        index = self._eval_split.index
        down, across = (-(-index[side] // self._output_side) for side in ("height", "width"))
        return across, np.concatenate([[0], np.cumsum(down * across)])

    def _tile(self, number: int) -> tuple[Array, Array]:
        (across, firsts), size, side = self._tile_grids, self.recipe.image_size, self._output_side
        if number >= firsts[-1]:
            return np.zeros((size, size), np.uint8), np.full((side, side), OUTSIDE, np.uint8)
        row = int(np.searchsorted(firsts, number, side="right")) - 1
        top, left = (side * int(n) for n in divmod(number - firsts[row], across[row]))
        return tile(*self._eval_split.open(row), size, self._margin, top, left)

    def eval_batch_count(self) -> int:
        return math.ceil(int(self._tile_grids[1][-1]) / self.part_size)

    def eval_batch(self, number: int) -> Arrays:
        return _stacked([self._tile(n) for n in self.eval_places(number).tolist()])

    def evaluate(self, outputs: list[Arrays]) -> Score:
        """Scores the mean Dice of both classes, over all evaluated pixels.

        One class's Dice alone would be high for calling every pixel that class.
        """
        confusion = np.sum([each["confusion"].sum(axis=0, dtype=np.int64) for each in outputs], 0)
        background, foreground = dice_by_class(confusion).tolist()
        others = {"dice_background": background, "dice_foreground": foreground}
        return Score((background + foreground) / 2, self.data.eval_samples, others)

    def chance_quality(self) -> float:
        """The Dice of guessing each class as often as it occurs. A constant guess scores less."""
        return 0.5


def _stacked(patches: list[tuple[Array, Array]]) -> Arrays:
    images, masks = map(np.stack, zip(*patches, strict=True))
    return {"images": images, "masks": masks}
