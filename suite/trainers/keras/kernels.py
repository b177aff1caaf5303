"""Chooses the CPU kernels of convolutions, such as that of suite.trainers.small_maps."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import keras
import tensorflow as tf

from suite.trainers.keras.nets.layers import Conv
from suite.trainers.small_maps import patches


def use_cpu_kernels(net: keras.Model) -> None:
    """Turns each convolution with a tiny output into a matrix product."""
    for layer in net.layers:
        if type(layer) is Conv and layer.is_dense and layer.is_centred:
            layer.small_map_kernel = bool(patches(layer.input.shape[1], layer.size, layer.stride))


def split_groups_if_needed(net: keras.Model) -> None:
    """Where TensorFlow has no CPU gradient for a grouped convolution, takes a group at a time.

    `kernels=stock` needs this too, or such a network could not train at all.
    """
    for layer in net._flatten_layers():
        if isinstance(layer, Conv) and layer.groups > 1:
            layer.group_by_group = not _has_grouped_gradient()


@cache
def _has_grouped_gradient() -> bool:
    """Whether this TensorFlow has a CPU gradient for grouped convolutions.

    Only oneDNN brings one, and some builds lack it, such as those for macOS.
    """

    def gradients(x: tf.Tensor, kernel: tf.Tensor) -> list[tf.Tensor]:
        return list(tf.gradients(tf.nn.conv2d(x, kernel, 1, "SAME"), [x, kernel]))

    try:
        tf.function(gradients, autograph=False)(tf.ones((1, 4, 4, 4)), tf.ones((3, 3, 2, 4)))
    except tf.errors.OpError:
        return False
    return True


def tuned_layers(net: keras.Model) -> list[Conv]:
    """The convolutions that `use_cpu_kernels` turned into matrix products."""
    return [layer for layer in net.layers if getattr(layer, "small_map_kernel", False)]


@contextmanager
def plain_kernels(net: keras.Model) -> Iterator[None]:
    """Undoes `use_cpu_kernels` inside the block, so that the published FLOPs can be counted."""
    tuned = tuned_layers(net)
    for layer in tuned:
        layer.small_map_kernel = False
    try:
        yield
    finally:
        for layer in tuned:
            layer.small_map_kernel = True
