"""Layers that compute what PyTorch's do. Weights start at zero; the recipe fills them."""

from functools import partial
from typing import Any

import keras
import tensorflow as tf

from suite.core.spec import Recipe
from suite.trainers.small_maps import patches
from suite.trainers.tuning import builds_tuned_kernels


class Conv(keras.layers.Layer):
    """PyTorch's Conv2d, channels last. Unless `padding` is given, the kernel is centred.

    It pads equally on all sides, whereas Keras's "same" pads a strided layer on two sides only.
    """

    def __init__(
        self,
        name: str,
        filters: int,
        size: int,
        stride: int = 1,
        depthwise: bool = False,
        *,
        bias: bool = False,
        padding: int | None = None,
        dilation: int = 1,
        groups: int = 1,
    ) -> None:
        super().__init__(name=name)
        self.filters, self.size, self.stride, self.depthwise = filters, size, stride, depthwise
        self.has_bias, self.dilation, self.span = bias, dilation, dilation * (size - 1) + 1
        self.padding = self.span // 2 if padding is None else padding
        self.groups, self.small_map_kernel, self.group_by_group = groups, False, False
        self.tile_kernel = self.is_tiling and builds_tuned_kernels()

    @property
    def is_centred(self) -> bool:
        """Whether the padding centres the kernel on each pixel."""
        return self.span == 2 * self.padding + 1

    @property
    def is_dense(self) -> bool:
        """Whether this is a plain convolution: not dilated, grouped or depthwise."""
        return self.dilation == self.groups == 1 and not self.depthwise

    @property
    def is_tiling(self) -> bool:
        """Whether it cuts the image into squares that neither overlap nor leave gaps."""
        return self.is_dense and self.size == self.stride > 1 and not self.padding

    def kernel_shape(self, channels: int) -> tuple[int, ...]:
        """The shape of the kernel in TensorFlow's layout, for this many input channels."""
        # conv2d takes the number of groups from this shape, and has oneDNN's or cuDNN's kernel.
        return (
            self.size,
            self.size,
            channels // self.groups,
            1 if self.depthwise else self.filters,
        )

    def output_side(self, side: int) -> int:
        """The output's height or width in pixels, given the input's."""
        return (side + 2 * self.padding - self.span) // self.stride + 1

    def build(self, shape: tuple[int, ...]) -> None:
        self.kernel = self.add_weight(self.kernel_shape(shape[3]), "zeros", name="kernel")
        if self.has_bias:
            self.bias = self.add_weight((self.filters,), "zeros", name="bias")

    def compute_output_shape(self, shape: tuple[Any, ...]) -> tuple[Any, ...]:
        height, width = (side and self.output_side(side) for side in shape[1:3])
        return (shape[0], height, width, self.filters)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        output = self.convolve(x, tf.convert_to_tensor(self.kernel))
        return tf.nn.bias_add(output, tf.convert_to_tensor(self.bias)) if self.has_bias else output

    def convolve(self, x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        """The convolution without its bias, as a matrix product where tuning has chosen one."""
        if self.small_map_kernel and (small := patches(x.shape[1], self.size, self.stride)):
            pixels = tf.reshape(x, (-1, x.shape[1] * x.shape[2], x.shape[3]))
            if small.picks.size > 1:
                pixels = tf.constant(small.picks, x.dtype) @ pixels
            if small.taps != slice(0, self.size):
                kernel = kernel[small.taps, small.taps]
            matrix = tf.reshape(kernel, (-1, self.filters))
            output = tf.reshape(pixels, (-1, matrix.shape[0])) @ matrix
            return tf.reshape(output, (-1, small.output_side, small.output_side, self.filters))
        if self.tile_kernel and not any(side is None or side % self.size for side in x.shape[1:3]):
            return _tile_products(x, kernel)
        padding = "SAME"
        if self.stride > 1 or not self.is_centred:
            x, padding = pad_evenly(x, self.padding), "VALID"
        strides = (1, self.stride, self.stride, 1)
        if self.depthwise:
            return tf.nn.depthwise_conv2d(x, kernel, strides, padding, None, [self.dilation] * 2)
        convolve = partial(tf.nn.conv2d, strides=strides, padding=padding, dilations=self.dilation)
        if self.group_by_group:
            pieces = (tf.split(tensor, self.groups, axis=3) for tensor in (x, kernel))
            return tf.concat(list(map(convolve, *pieces)), axis=3)
        return convolve(x, kernel)


def _tile_products(x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """A tiling convolution as one matrix product.

    For a kernel as large as ViT's, oneDNN's gradient is several hundred times slower.
    """
    size, _, channels, filters = kernel.shape
    rows, columns = (side // size for side in x.shape[1:3])
    tiles = tf.transpose(tf.reshape(x, (-1, size, columns, size * channels)), (0, 2, 1, 3))
    matrix = tf.reshape(kernel, (-1, filters))
    flat = tf.reshape(tiles, (-1, matrix.shape[0])) @ matrix
    return tf.reshape(flat, (-1, rows, columns, filters))


class ConvTranspose(Conv):
    """PyTorch's ConvTranspose2d."""

    def __init__(
        self,
        name: str,
        filters: int,
        size: int,
        stride: int = 1,
        *,
        bias: bool = False,
        padding: int = 0,
    ) -> None:
        super().__init__(name, filters, size, stride, bias=bias, padding=padding)

    def kernel_shape(self, channels: int) -> tuple[int, ...]:
        return (self.size, self.size, self.filters, channels)

    def output_side(self, side: int) -> int:
        return (side - 1) * self.stride + self.size - 2 * self.padding

    def convolve(self, x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        is_same = self.size - self.stride == 2 * self.padding
        margin = 0 if is_same else self.padding
        shape = x.shape if x.shape.is_fully_defined() else tf.shape(x)
        sides = (self.output_side(shape[axis]) + 2 * margin for axis in (1, 2))
        output = tf.nn.conv2d_transpose(
            x, kernel, (shape[0], *sides, self.filters), self.stride, "SAME" if is_same else "VALID"
        )
        return output[:, margin:-margin, margin:-margin] if margin else output


def pad_evenly(x: tf.Tensor, pad: int) -> tf.Tensor:
    """Adds `pad` zeros on all four sides of a (sample, row, column, channel) map."""
    return tf.pad(x, ((0, 0), (pad, pad), (pad, pad), (0, 0))) if pad else x


class BatchNorm(keras.layers.Layer):
    """Batch norm as in PyTorch: one fused kernel, and an unbiased running variance.

    Keras's own layer has neither.
    """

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


class FrozenBatchNorm(BatchNorm):
    """A fixed scale and shift, as in the backbone of a detector."""

    def __init__(self, name: str, recipe: Recipe) -> None:
        super().__init__(name, recipe)
        self.trainable = False

    def build(self, shape: tuple[int, ...]) -> None:
        self.gamma, self.beta, self.moving_mean, self.moving_variance = (
            self.add_weight(shape[-1:], "zeros", trainable=False, autocast=False, name=name)
            for name in ("frozen_gamma", "frozen_beta", "moving_mean", "moving_variance")
        )

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        scale = self.gamma.value * tf.math.rsqrt(self.moving_variance.value + self.epsilon)
        shift = self.beta.value - self.moving_mean.value * scale
        return x * tf.cast(scale, x.dtype) + tf.cast(shift, x.dtype)


def conv_norm(
    x: Any,
    recipe: Recipe,
    names: tuple[str, str],
    filters: int,
    size: int = 1,
    stride: int = 1,
    depthwise: bool = False,
    *,
    norm: type[BatchNorm] = BatchNorm,
) -> Any:
    """Applies a convolution and a batch norm to `x`. `names` holds their names in that order."""
    return norm(names[1], recipe)(Conv(names[0], filters, size, stride, depthwise)(x))


def image_input(recipe: Recipe) -> Any:
    """A Keras input for RGB images of the recipe's size, channels last."""
    return keras.Input((recipe.image_size, recipe.image_size, 3))


def dense(name: str, units: int, activation: str | None = None) -> keras.layers.Dense:
    """A dense layer whose weights are zero until the starting weights are loaded."""
    return keras.layers.Dense(units, activation, kernel_initializer="zeros", name=name)
