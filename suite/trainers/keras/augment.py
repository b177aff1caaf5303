"""Crops, resizes, mirrors and normalises a whole batch on its device, and cuts holes in it."""

import numpy as np
import tensorflow as tf

from suite.tasks.image_classification import PIXEL_MEAN, PIXEL_STD

_SCALE = 1 / np.array(PIXEL_STD, np.float32)
_OFFSET = -np.array(PIXEL_MEAN, np.float32) * _SCALE


def augment(
    images: tf.Tensor, boxes: tf.Tensor | None, size: int, holes: tf.Tensor | None = None
) -> tf.Tensor:
    """Turns uint8 images into normalised float32 of shape (sample, size, size, 3).

    `boxes` holds each crop's (top, left, bottom, right) in shares of the image; left beyond right
    mirrors it. None means that the images have this size already. `holes` holds rectangles in the
    same order, in output pixels, which are set to zero.
    """
    pixels = tf.cast(images, tf.float32)
    if boxes is not None:
        rows = _weights(boxes[:, 0], boxes[:, 2], images.shape[1], size)
        columns = _weights(boxes[:, 1], boxes[:, 3], images.shape[2], size)
        pixels = tf.einsum("nrh,nhwc->nrwc", rows, pixels)
        pixels = tf.einsum("nrwc,nkw->nrkc", pixels, columns)
    normalised = pixels * _SCALE + _OFFSET  # broadcasting turns one grey channel into three
    if holes is None:
        return normalised
    places = tf.range(size, dtype=tf.float32)
    inside = tf.cast((places >= holes[:, :2, None]) & (places < holes[:, 2:, None]), tf.float32)
    return normalised * (1 - inside[:, 0, :, None, None] * inside[:, 1, None, :, None])


def _weights(start: tf.Tensor, stop: tf.Tensor, side: int, size: int) -> tf.Tensor:
    """Bilinear weights along one axis, shaped (sample, output pixel, stored pixel)."""
    centres = (tf.range(size, dtype=tf.float32) + 0.5) / size
    shares = start[:, None] + (stop - start)[:, None] * centres
    positions = tf.clip_by_value(shares * side - 0.5, 0, side - 1)
    # Two pixels before the first, every weight is zero.
    positions = tf.where((shares < 0) | (shares > 1), -2.0, positions)
    return tf.nn.relu(1 - tf.abs(positions[:, :, None] - tf.range(side, dtype=tf.float32)))
