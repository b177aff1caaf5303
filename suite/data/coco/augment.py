"""SSD's random crops and colour changes, drawn for a whole batch at once.

Boxes and windows are (left, top, right, bottom) in shares of the image. Label 0 marks padding.
"""

import numpy as np

from suite.data.splits import Array

# A try keeps the whole image (NaN), or needs more than this overlap with every object.
_LEAST_OVERLAPS = np.array([np.nan, 0.1, 0.3, 0.5, 0.7, 0.9, -1], np.float32)
_TRIES = 32  # under 1% of images run out of them, and stay whole
_LEAST_SIDE, _MOST_STRETCH = 0.3, 2
_BRIGHTNESS, _CONTRAST, _SATURATION, _HUE_TURNS = 0.125, 0.5, 0.5, 0.05
_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]])
_MID_GREY = 128
WHOLE = np.array([0, 0, 1, 1], np.float32)


def draw_tries(generator: np.random.Generator, samples: int) -> Array:
    """The uniform draws from which `crop_windows` makes its tries, shaped (sample, try, 5)."""
    return generator.random((samples, _TRIES, 5), np.float32)


def crop_windows(tries: Array, boxes: Array, labels: Array) -> Array:
    """Each image's crop, shaped (sample, 4), for `boxes` shaped (sample, object, 4).

    It is the first try that keeps the whole image, or that meets its overlap, holds an object's
    centre and is not too stretched.
    """
    least = _LEAST_OVERLAPS[(tries[..., 0] * len(_LEAST_OVERLAPS)).astype(int)]
    sides = _LEAST_SIDE + (1 - _LEAST_SIDE) * tries[..., 1:3]
    corners = (1 - sides) * tries[..., 3:]
    windows = np.concatenate([corners, corners + sides], axis=-1)

    image, slot = np.nonzero(labels)
    objects, around = boxes[image, slot, None], windows[image]
    near, far = np.maximum(objects, around)[..., :2], np.minimum(objects, around)[..., 2:]
    shared = _area(np.concatenate([near, np.maximum(near, far)], axis=-1))
    overlaps = shared / (_area(objects) + _area(around) - shared)
    is_met, has_centre = np.ones(least.shape, bool), np.zeros(least.shape, bool)
    np.logical_and.at(is_met, image, overlaps > least[image])
    np.logical_or.at(has_centre, image, _holds_centre(around, objects))

    is_crop = is_met & has_centre & (sides.max(-1) <= _MOST_STRETCH * sides.min(-1))
    first = (np.arange(len(tries)), (is_crop | np.isnan(least)).argmax(1))
    return np.where(is_crop[first][:, None], windows[first], WHOLE)


def seen_through(windows: Array, boxes: Array, labels: Array) -> tuple[Array, Array]:
    """The boxes in shares of each window, and their labels.

    An object whose centre lies outside the window becomes padding.
    """
    windows = windows[:, None]
    kept = _holds_centre(windows, boxes)
    start, sides = np.tile(windows[..., :2], 2), np.tile(windows[..., 2:] - windows[..., :2], 2)
    return ((boxes - start) / sides).clip(0, 1) * kept[..., None], labels * kept


def mirrored(boxes: Array, flips: Array) -> Array:
    """The boxes, shaped (sample, object, 4), flipped left to right where `flips` is true."""
    other_way = boxes[..., [2, 1, 0, 3]]
    other_way[..., ::2] = 1 - other_way[..., ::2]
    return np.where(flips[:, None, None], other_way, boxes)


def colour_changes(draws: Array) -> Array:
    """From four draws between -1 and 1 for each image: a 3x3 matrix for RGB, and a shift beside it."""
    brightness, contrast, saturation, hue = draws.T
    brightness, contrast = 1 + _BRIGHTNESS * brightness, 1 + _CONTRAST * contrast
    chroma = (1 + _SATURATION * saturation) * np.exp(2j * np.pi * _HUE_TURNS * hue)
    twist = np.zeros((len(draws), 3, 3))
    twist[:, 0, 0] = 1
    twist[:, 1, 1] = twist[:, 2, 2] = chroma.real
    twist[:, 1, 2], twist[:, 2, 1] = -chroma.imag, chroma.imag
    changes = np.empty((len(draws), 3, 4), np.float32)
    gain = (brightness * contrast)[:, None, None]
    changes[..., :3] = gain * (np.linalg.inv(_TO_YIQ) @ twist @ _TO_YIQ)
    changes[..., 3] = (brightness * (1 - contrast) * _MID_GREY)[:, None]
    return changes


def _area(boxes: Array) -> Array:
    area: Array = (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])
    return area


def _holds_centre(windows: Array, boxes: Array) -> Array:
    centres = (boxes[..., :2] + boxes[..., 2:]) / 2
    holds: Array = ((centres > windows[..., :2]) & (centres < windows[..., 2:])).all(-1)
    return holds
