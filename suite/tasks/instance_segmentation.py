"""Mask R-CNN's batches: whole images in the corner of a canvas, and a mask within each box.

`sizes` holds each image's width and height on the canvas. `draws` holds the random numbers by which
the objective samples anchors and regions, so that every framework samples the same ones.
"""

import math
from functools import cached_property

import cv2
import numpy as np

from suite.data.coco.augment import mirrored
from suite.data.coco.masks import cut_out, runs_of
from suite.data.coco.split import CocoSplit
from suite.data.image.jpeg import decode_resized
from suite.data.order import batch_rows
from suite.data.splits import Array
from suite.tasks.arrays import Arrays
from suite.tasks.detection import DetectionTask
from suite.tasks.image_classification import PIXEL_MEAN

STRIDES = (4, 8, 16, 32, 64)
ANCHOR_SHAPES = (0.5, 1.0, 2.0)  # height over width
_CANVAS_STEP = 32


class InstanceSegmentation(DetectionTask):
    """Builds batches of one orientation each for Mask R-CNN, and scores them by mask mAP."""

    has_masks = True
    most_workers = 8  # each holds a batch of large canvases
    eval_keys = ("images", "sizes")
    mask_side = 112  # pixels: 4 times the network's, as a region may hold only part of an object

    @property
    def _limits(self) -> tuple[int, int]:
        short = self.recipe.image_size
        return short, max(short, self.recipe.options["longest_side"])

    def canvases(self) -> list[tuple[int, int]]:
        """The landscape canvas, then the portrait one unless it is square or data is synthetic."""
        short, long = (math.ceil(side / _CANVAS_STEP) * _CANVAS_STEP for side in self._limits)
        has_one = short == long or self.spec.dataset.synthetic
        return [(short, long)] if has_one else [(short, long), (long, short)]

    def _is_portrait(self, index: Array) -> Array:
        is_portrait: Array = (index["height"] > index["width"]) & (len(self.canvases()) > 1)
        return is_portrait

    def _groups(self, split: CocoSplit) -> list[Array]:
        is_portrait = self._is_portrait(split.index)
        return [np.flatnonzero(~is_portrait), np.flatnonzero(is_portrait)]

    @cached_property
    def _train_groups(self) -> list[Array]:
        return self._groups(self.train_split)

    def rows(self, step: int) -> Array:
        """The sample numbers of the step's global batch, all of one orientation.

        Landscape and portrait batches take turns in proportion to their numbers of images.
        """
        landscapes, portraits = self._train_groups
        before, after = (n * len(portraits) // self.data.train_samples for n in (step, step + 1))
        group, turn = (portraits, before) if after > before else (landscapes, step - before)
        return group[batch_rows(self.spec.seed, len(group), self.spec.batch_size, turn)]

    def _on_canvas(self, split: CocoSplit, rows: Array, flips: Array) -> Arrays:
        canvas = self.canvases()[int(self._is_portrait(split.index[rows[0]]))]
        images = np.empty((len(rows), *canvas, 3), np.uint8)
        images[:] = np.tile(np.round(PIXEL_MEAN).astype(np.uint8), (canvas[1], 1))
        sizes = np.empty((len(rows), 2), np.float32)
        for number, row in enumerate(rows):
            original = split.size(row)
            scale = min(self._limits[0] / min(original), self._limits[1] / max(original))
            height, width = (max(1, round(side * scale)) for side in original)
            pixels = decode_resized(split, row, height, width)
            images[number, :height, :width] = cv2.flip(pixels, 1) if flips[number] else pixels
            sizes[number] = width, height
        return {"images": images, "sizes": sizes}

    def _empty_masks(self, samples: int) -> Array:
        shape = (samples, self.data.details["most_objects"], self.mask_side, self.mask_side)
        return np.zeros(shape, np.uint8)

    def masks(self, split: CocoSplit, rows: Array, flips: Array) -> Array:
        """Each object's mask within its box, from 0 to 255, as (sample, slot, row, column)."""
        masks = self._empty_masks(len(rows))
        for number, row in enumerate(rows):
            height, width = split.size(row)
            for slot, (entry, box) in enumerate(zip(*split.trained_objects(row), strict=True)):
                runs = runs_of(split.outline(entry), height, width)
                square = cut_out(runs, box * ([width, height] * 2), self.mask_side)
                masks[number, slot] = square[:, ::-1] if flips[number] else square
        return masks

    def _draws(self, step: int, places: Array) -> Array:
        """A uniform number for each anchor and slot of the images at these global places."""
        height, width = self.canvases()[0]
        cells = sum(math.ceil(height / stride) * math.ceil(width / stride) for stride in STRIDES)
        count = cells * len(ANCHOR_SHAPES) + self.data.details["most_objects"]
        return np.stack([self.generator(step, 1 + n).random(count, np.float32) for n in places])

    def real_batch(self, step: int) -> Arrays:
        rows, flips = self.of_rank(self.rows(step)), self.flips(self.generator(step))
        boxes, labels = self.slots(rows)
        return {
            **self._on_canvas(self.train_split, rows, flips),
            "boxes": mirrored(boxes, flips),
            "labels": labels,
            "masks": self.masks(self.train_split, rows, flips),
            "draws": self._draws(step, self.of_rank(np.arange(self.spec.batch_size))),
        }

    def random_extras(self, samples: int, canvas: tuple[int, int]) -> Arrays:
        masks, middle = self._empty_masks(samples), slice(self.mask_side // 8, -self.mask_side // 8)
        masks[..., middle, middle] = 255
        sizes = np.tile(np.array(canvas[::-1], np.float32), (samples, 1))
        return {"sizes": sizes, "masks": masks, "draws": self._draws(0, np.arange(samples))}

    def eval_groups(self) -> list[Array]:
        return self._groups(self.eval_split)

    def eval_inputs(self, rows: Array) -> Arrays:
        return self._on_canvas(self.eval_split, rows, np.zeros(len(rows), bool))
