"""Decodes and crops original image files on the host, outside the interpreter lock."""

import math

import cv2
import numpy as np

from suite.data.image.opening import open_rgb
from suite.data.splits import Array, FileSplit

# The feed's own threads are the parallelism; OpenCV's pool would fight the trainer for cores.
cv2.setNumThreads(0)

_FLAG_BY_REDUCTION = {
    8: cv2.IMREAD_REDUCED_COLOR_8,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    1: cv2.IMREAD_COLOR,
}
_LEAST_VARIANCE = 0.01  # square pixels; less would change no 8-bit value by much
_MOST_VARIANCE_OF_THREE_TAPS = 0.6


def decode_crops(
    split: FileSplit, rows: Array, boxes: Array, size: int, *, antialias: bool = False
) -> Array:
    """uint8 RGB crops, shaped (sample, size, size, 3). `antialias` shrinks them as torchvision does."""
    crops = np.empty((len(rows), size, size, 3), np.uint8)
    for crop, row, box in zip(crops, rows.tolist(), boxes.tolist(), strict=True):
        top, left, bottom, right = box
        entry = split.index[row]
        short_side = min((bottom - top) * entry["height"], abs(right - left) * entry["width"])
        image = _decode(split.read(row), entry["plain_jpeg"], shrink=short_side / size)
        region = _region(image, top, min(left, right), bottom, max(left, right))
        if antialias:
            region = _smoothed(region, size)
        cv2.resize(region, (size, size), dst=crop, interpolation=cv2.INTER_LINEAR)
        cv2.cvtColor(crop, cv2.COLOR_BGR2RGB, dst=crop)
        if left > right:
            cv2.flip(crop, 1, dst=crop)
    return crops


def decode_resized(split: FileSplit, row: int, height: int, width: int) -> Array:
    """The whole image as uint8 RGB."""
    entry = split.index[row]
    image = _decode(split.read(row), entry["plain_jpeg"], shrink=entry["height"] / height)
    return cv2.cvtColor(cv2.resize(image, (width, height)), cv2.COLOR_BGR2RGB)


def _smoothed(region: Array, size: int) -> Array:
    """Blurred so that bilinear sampling then comes close to Pillow's filter, in much less time.

    For a shrink by s, Pillow averages over a triangle whose variance is s^2 / 6 square pixels.
    Bilinear sampling supplies 1 / 6 of a square pixel, and this blur the rest.
    """
    (rows, sigma_y), (columns, sigma_x) = (
        _gaussian(((side / size) ** 2 - 1) / 6) for side in region.shape[:2]
    )
    if rows == columns == 1:
        return region
    return cv2.GaussianBlur(region, (columns, rows), sigmaX=sigma_x, sigmaY=sigma_y)


def _gaussian(variance: float) -> tuple[int, float]:
    """The taps and the sigma, in pixels, of a kernel with this variance."""
    if variance < _LEAST_VARIANCE:
        return 1, 1.0
    if variance > _MOST_VARIANCE_OF_THREE_TAPS:
        return 2 * math.ceil(2 * math.sqrt(variance)) + 1, math.sqrt(variance)
    # The outer taps must weigh variance / 2 each, which so short a Gaussian's own sigma would miss.
    return 3, math.sqrt(0.5 / math.log(2 / variance - 2))


def _decode(content: bytes, plain_jpeg: bool, shrink: float) -> Array:
    """BGR, reduced by the largest power of two up to `shrink`.

    That saves most of the decoding, and averages the pixels that it merges.
    """
    reduction = next(factor for factor in _FLAG_BY_REDUCTION if factor <= max(1, shrink))
    if plain_jpeg:
        flags = _FLAG_BY_REDUCTION[reduction] | cv2.IMREAD_IGNORE_ORIENTATION
        if (image := cv2.imdecode(np.frombuffer(content, np.uint8), flags)) is not None:
            return image
    return cv2.cvtColor(np.asarray(open_rgb(content).reduce(reduction)), cv2.COLOR_RGB2BGR)


def _region(image: Array, top: float, left: float, bottom: float, right: float) -> Array:
    height, width = image.shape[:2]
    y0, x0 = min(round(top * height), height - 1), min(round(left * width), width - 1)
    y1, x1 = max(y0 + 1, round(bottom * height)), max(x0 + 1, round(right * width))
    if (margin := max(-y0, -x0, y1 - height, x1 - width, 0)) > 0:
        image = np.pad(image, ((margin, margin), (margin, margin), (0, 0)))
    return image[y0 + margin : y1 + margin, x0 + margin : x1 + margin]
