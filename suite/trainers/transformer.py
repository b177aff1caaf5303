"""What both frameworks' translation Transformers share."""

import numpy as np

from suite.data.splits import Array

NORM_EPS = 1e-5


def position_signals(length: int, width: int) -> Array:
    """The paper's sinusoids, a row for each position: sines in even columns, cosines in odd ones."""
    angles = np.outer(np.arange(length), 10_000.0 ** (-np.arange(0, width, 2) / width))
    return np.stack([np.sin(angles), np.cos(angles)], -1).reshape(length, width).astype(np.float32)
