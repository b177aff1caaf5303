"""Masks as run lengths over a whole image, and as small squares that are stretched over a box.

Boxes are (left, top, right, bottom) in pixels, and squares run from 0 to 255.
"""

import math
from typing import Any

import cv2
import numpy as np
from pycocotools import mask as run_lengths

from suite.data.splits import Array

Runs = dict[str, Any]  # as pycocotools encodes them
_SAMPLING = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


def runs_of(outline: Any, height: int, width: int) -> Runs:
    """Encodes polygons or run lengths as one pycocotools mask, blank if there are none."""
    encoded = run_lengths.frPyObjects(
        outline or {"size": [height, width], "counts": [height * width]}, height, width
    )
    runs: Runs = run_lengths.merge(encoded) if isinstance(encoded, list) else encoded
    return runs


def cut_out(runs: Runs, box: Array, side: int) -> Array:
    """The part of a mask inside `box`, resampled to a uint8 square shaped (side, side)."""
    left, top, right, bottom = box.tolist()
    x0, y0 = int(left), int(top)
    window = run_lengths.decode(runs)[y0 : int(bottom) + 1, x0 : int(right) + 1] * np.uint8(255)
    grid = _grid(left - x0, top - y0, (right - left) / side, (bottom - top) / side)
    return cv2.warpAffine(window, grid, (side, side), None, _SAMPLING, cv2.BORDER_REPLICATE)


def paste(square: Array, box: Array, height: int, width: int) -> Runs:
    """Stretches a square mask over `box`, and returns its run lengths in the whole image.

    It works on the box alone: drawing each mask on a whole image would dominate an evaluation.
    """
    left, top, right, bottom = box.tolist()
    x0, y0 = max(0, int(left)), max(0, int(top))
    columns, rows = min(width, math.ceil(right)) - x0, min(height, math.ceil(bottom)) - y0
    edges = np.zeros(0, int)
    if min(columns, rows, right - left, bottom - top) > 0:
        across, down = len(square) / (right - left), len(square) / (bottom - top)
        grid = _grid((x0 - left) * across, (y0 - top) * down, across, down)
        inside = cv2.warpAffine(square, grid, (columns, rows), None, _SAMPLING) > 127
        column, row = np.nonzero(np.diff(inside.T, prepend=False, append=False))
        places, repeats = np.unique((x0 + column) * height + y0 + row, return_counts=True)
        # A run that leaves the foot of one column goes on at the head of the next.
        edges = places[(repeats == 1) & (places < height * width)]
    counts = np.diff(edges, prepend=0, append=height * width).tolist()
    return runs_of({"size": [height, width], "counts": counts}, height, width)


def _grid(left: float, top: float, across: float, down: float) -> Array:
    """The affine map from an output pixel to the source. OpenCV counts from pixel centres."""
    return np.array([[across, 0, left + (across - 1) / 2], [0, down, top + (down - 1) / 2]])
