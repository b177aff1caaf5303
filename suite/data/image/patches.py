"""Patches for a network whose output is smaller than its input, as UNet's is.

Beyond an image's edge lies its mirror image.
"""

import math

import cv2
import numpy as np

from suite.data.splits import Array

# The feed's own threads are the parallelism; OpenCV's pool would fight the trainer for cores.
cv2.setNumThreads(0)

OUTSIDE = 2  # in a tile's mask, beyond the image's edge
_WARP_GRID_PX = 190  # the paper's 3 x 3 grid, on its 572 px
_CONTRAST, _BRIGHTNESS = 0.2, 25


def training_patch(
    image: Array, mask: Array, size: int, margin: int, warp_px: float, draw: np.random.Generator
) -> tuple[Array, Array]:
    """A patch of the image and its mask, placed, turned, mirrored, warped and lit at random.

    The patch is shaped (size, size). The mask is `margin` pixels smaller on each side.
    """
    # The output stays mostly inside the image, and still reaches its edges and corners.
    slack = np.maximum(np.array(image.shape) - 1 - (size - 2 * margin) / 2, 0)
    centre = (np.array(image.shape) - 1) / 2 + draw.uniform(-0.5, 0.5, 2) * slack
    points = 1 + math.ceil(size / _WARP_GRID_PX)
    warps = draw.normal(0, warp_px, (2, points, points)).astype(np.float32)
    angle, mirror = draw.uniform(0, 2 * math.pi), int(draw.choice((-1, 1)))

    # Only a window is read. Mirroring takes no pixel further from the centre than it was.
    reach = math.ceil(size / math.sqrt(2) + 2 * np.abs(warps).max()) + 2
    top, left = (max(0, int(place) - reach) for place in centre)
    window = np.s_[top : int(centre[0]) + reach, left : int(centre[1]) + reach]

    steps = np.arange(size, dtype=np.float32) - (size - 1) / 2
    down, across = steps[:, None], steps[None] * mirror
    rows, columns = (cv2.resize(w, (size, size), interpolation=cv2.INTER_CUBIC) for w in warps)
    rows += down * math.cos(angle) + float(centre[0] - top)
    rows += across * math.sin(angle)
    columns += across * math.cos(angle) + float(centre[1] - left)
    columns -= down * math.sin(angle)

    def sample(pixels: Array, part: tuple[slice, slice], method: int) -> Array:
        return cv2.remap(
            pixels[window], columns[part], rows[part], method, borderMode=cv2.BORDER_REFLECT_101
        )

    gain = 1 + draw.uniform(-_CONTRAST, _CONTRAST)
    shades = (np.arange(256) - 128) * gain + 128 + draw.uniform(-_BRIGHTNESS, _BRIGHTNESS)
    patch = sample(image, np.s_[:, :], cv2.INTER_LINEAR)
    return (
        cv2.LUT(patch, shades.round().clip(0, 255).astype(np.uint8)),
        sample(mask, np.s_[margin:-margin, margin:-margin], cv2.INTER_NEAREST),
    )


def tile(
    image: Array, mask: Array, size: int, margin: int, top: int, left: int
) -> tuple[Array, Array]:
    """The input whose output starts at (top, left), and that output's mask."""
    side = size - 2 * margin
    rows, columns = (
        _mirrored(np.arange(size) + start - margin, length)
        for start, length in zip((top, left), image.shape, strict=True)
    )
    strip = image[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    known = mask[top : top + side, left : left + side]
    padding = [(0, side - length) for length in known.shape]
    return (
        strip.take(rows - rows.min(), axis=0).take(columns - columns.min(), axis=1),
        np.pad(known, padding, constant_values=OUTSIDE),
    )


def _mirrored(places: Array, length: int) -> Array:
    period = max(1, 2 * (length - 1))
    folded: Array = np.minimum(places % period, -places % period)
    return folded
