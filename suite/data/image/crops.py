"""Which part of each image a network sees, drawn for a whole batch at once.

A box is (top, left, bottom, right) as shares of the image's height and width. Left and right are
swapped for a mirror image. Whatever lies outside the image is black.
"""

import numpy as np

from suite.core.spec import Recipe
from suite.data.splits import Array

_ASPECT_RANGE = (3 / 4, 4 / 3)
_ATTEMPTS = 10


def training_boxes(recipe: Recipe, index: Array, generator: np.random.Generator) -> Array:
    """A box for each INDEX row, cropped and flipped at random as the recipe says: (sample, 4)."""
    if recipe.crop == "resized":
        boxes = _random_resized(index["height"], index["width"], recipe.crop_min_area, generator)
    else:
        boxes = _central_squares(index, 1.0)
    if recipe.crop == "shift":
        shifts = generator.integers(-recipe.shift_px, recipe.shift_px + 1, (len(index), 2))
        boxes += np.tile(shifts / recipe.image_size * (boxes[:, 2:] - boxes[:, :2]), 2)
    if recipe.flip:
        mirrored = generator.random(len(index)) < 0.5
        boxes[mirrored] = boxes[mirrored][:, [0, 3, 2, 1]]
    return boxes.astype(np.float32)


def cutout_holes(recipe: Recipe, samples: int, generator: np.random.Generator) -> Array:
    """A random square for Cutout to erase, wholly inside each image, shaped (sample, 4).

    Each is (top, left, bottom, right) in the network's pixels.
    """
    side = min(recipe.cutout_px, recipe.image_size)
    corners = generator.integers(recipe.image_size - side + 1, size=(samples, 2))
    return np.concatenate([corners, corners + side], axis=1).astype(np.float32)


def evaluation_boxes(recipe: Recipe, index: Array) -> Array:
    """Each image's central square, `recipe.eval_crop` of its short side, shaped (sample, 4)."""
    return _central_squares(index, recipe.eval_crop).astype(np.float32)


def _central_squares(index: Array, share_of_short_side: float) -> Array:
    sizes = np.stack([index["height"], index["width"]], axis=1)
    margins = (1 - share_of_short_side * sizes.min(axis=1, keepdims=True) / sizes) / 2
    return np.concatenate([margins, 1 - margins], axis=1)


def _random_resized(
    height: Array, width: Array, min_area: float, generator: np.random.Generator
) -> Array:
    """The distribution of torchvision's RandomResizedCrop: the first attempt that fits is taken."""
    shape = (len(height), _ATTEMPTS)
    area = generator.uniform(min_area, 1, shape) * height[:, None] * width[:, None]
    aspect = np.exp(generator.uniform(np.log(_ASPECT_RANGE[0]), np.log(_ASPECT_RANGE[1]), shape))
    heights, widths = np.round(np.sqrt(area / aspect)), np.round(np.sqrt(area * aspect))
    fits = (heights > 0) & (heights <= height[:, None]) & (widths > 0) & (widths <= width[:, None])
    first, found = (np.arange(len(height)), fits.argmax(axis=1)), np.asarray(fits.any(axis=1))

    sizes = np.stack([height, width], axis=1)
    # When none fits: the largest central crop of an allowed aspect.
    largest = np.minimum(sizes, np.round(sizes[:, ::-1] * _ASPECT_RANGE[1]))
    crops = np.where(found[:, None], np.stack([heights[first], widths[first]], axis=1), largest)
    slack = (sizes - crops).astype(np.int64)
    corners = np.where(found[:, None], generator.integers(slack + 1), slack // 2)
    boxes: Array = np.concatenate([corners, corners + crops], axis=1) / np.tile(sizes, 2)
    return boxes
