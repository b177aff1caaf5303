"""A convolution on a tiny feature map, restated as a matrix product.

Small images shrink to 2x2 and 1x1 in a network's last stages. oneDNN's backward pass has no fast
path for a map smaller than the kernel, and can take most of a step there. The product adds up the
same terms, less those that only ever meet padding, so outputs and gradients are unchanged. Both
trainers use it, on CPUs only.
"""

from typing import NamedTuple

import numpy as np

from suite.data.splits import Array

MAX_OUTPUT_SIDE = 2


class Patches(NamedTuple):
    """How to gather a tiny map's pixels so that its convolution becomes one matrix product."""

    taps: slice  # the kernel's rows, and columns, that touch the map
    output_side: int
    picks: Array  # of 0 and 1, shaped (output pixel and tap, input pixel)


def patches(side: int, kernel: int, stride: int) -> Patches | None:
    """The `Patches` of a square map and a centred kernel; None if the output is over 2x2."""
    output_side = (side - 1) // stride + 1
    if output_side > MAX_OUTPUT_SIDE:
        return None
    positions = np.arange(output_side)[:, None] * stride + np.arange(kernel) - kernel // 2
    hits = positions[:, :, None] == np.arange(side)
    touching = np.flatnonzero(hits.any(axis=(0, 2)))
    taps = slice(int(touching[0]), int(touching[-1]) + 1)
    picks = np.einsum("ayi,bxj->abyxij", hits[:, taps], hits[:, taps])
    return Patches(taps, output_side, picks.reshape(-1, side * side).astype(np.float32))
