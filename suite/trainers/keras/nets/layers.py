"""Layers that compute what PyTorch's do. Weights start at zero; the recipe fills them."""

from typing import Any

import keras
import tensorflow as tf

from suite.core.spec import Recipe
from suite.trainers.small_maps import patches


class Conv(keras.layers.Layer):
    """Pads equally on all sides; Keras's "same" pads a strided layer on two sides only."""

    def __init__(self, name: str, filters: int, size: int, stride: int, depthwise: bool) -> None:
        super().__init__(name=name)
        self.filters, self.size, self.stride, self.depthwise = filters, size, stride, depthwise
        self.small_map_kernel = False

    def build(self, shape: tuple[int, ...]) -> None:
        kernel_shape = (self.size, self.size, shape[3], 1 if self.depthwise else self.filters)
        self.kernel = self.add_weight(kernel_shape, "zeros", name="kernel")

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        height, width = ((side - 1) // self.stride + 1 for side in shape[1:3])
        return (shape[0], height, width, self.filters)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        kernel, pad = tf.convert_to_tensor(self.kernel), self.size // 2
        if self.small_map_kernel and (small := patches(x.shape[1], self.size, self.stride)):
            pixels = tf.reshape(x, (-1, x.shape[1] * x.shape[2], x.shape[3]))
            if small.picks.size > 1:
                pixels = tf.constant(small.picks, x.dtype) @ pixels
            if small.taps != slice(0, self.size):
                kernel = kernel[small.taps, small.taps]
            matrix = tf.reshape(kernel, (-1, self.filters))
            output = tf.reshape(pixels, (-1, matrix.shape[0])) @ matrix
            return tf.reshape(output, (-1, small.output_side, small.output_side, self.filters))
        padding = "SAME"
        if self.stride > 1:
            x, padding = pad_evenly(x, pad), "VALID"
        convolve = tf.nn.depthwise_conv2d if self.depthwise else tf.nn.conv2d
        return convolve(x, kernel, (1, self.stride, self.stride, 1), padding)


def pad_evenly(x: tf.Tensor, pad: int) -> tf.Tensor:
    return tf.pad(x, ((0, 0), (pad, pad), (pad, pad), (0, 0))) if pad else x


class BatchNorm(keras.layers.Layer):
    """One fused kernel, with an unbiased running variance; Keras's own layer is neither."""

    def __init__(self, name: str, recipe: Recipe) -> None:
        super().__init__(name=name)
        self.momentum, self.epsilon = recipe.bn_momentum, recipe.bn_eps

    def build(self, shape: tuple[int, ...]) -> None:
        self.gamma, self.beta, self.moving_mean, self.moving_variance = (
            self.add_weight(
                shape[-1:], "zeros", trainable="moving" not in name, autocast=False, name=name
            )
            for name in ("gamma", "beta", "moving_mean", "moving_variance")
        )

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        learning = bool(training and self.trainable)
        output, mean, variance = tf.compat.v1.nn.fused_batch_norm(
            x,
            self.gamma.value,
            self.beta.value,
            self.moving_mean.value,
            self.moving_variance.value,
            self.epsilon,
            is_training=learning,
            exponential_avg_factor=self.momentum,
        )
        if learning:
            self.moving_mean.assign(mean)
            self.moving_variance.assign(variance)
        return output


def conv_norm(
    x: Any,
    recipe: Recipe,
    names: tuple[str, str],
    filters: int,
    size: int = 1,
    stride: int = 1,
    depthwise: bool = False,
) -> Any:
    return BatchNorm(names[1], recipe)(Conv(names[0], filters, size, stride, depthwise)(x))


def image_input(recipe: Recipe) -> Any:
    return keras.Input((recipe.image_size, recipe.image_size, 3))


def dense(name: str, units: int, activation: str | None = None) -> keras.layers.Dense:
    return keras.layers.Dense(units, activation, kernel_initializer="zeros", name=name)
