"""The diffusion UNet, layer for layer and name for name as diffusers' UNet2DModel."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from suite.core.spec import Recipe
from suite.trainers.keras.nets.attention import attention_shares
from suite.trainers.keras.nets.layers import Conv, dense, image_input

_NORM_EPS = 1e-6
_LONGEST_PERIOD = 10_000


class GroupNorm(layers.Layer):
    """Group normalisation in float32, channels last.

    It reduces over pixels first, so that the large tensor never takes Keras's five-axis form.
    """

    def __init__(self, name: str, groups: int) -> None:
        super().__init__(name=name)
        self.groups = groups

    def build(self, shape: tuple[int, ...]) -> None:
        self.gamma, self.beta = (
            self.add_weight(shape[-1:], "zeros", autocast=False, name=name)
            for name in ("gamma", "beta")
        )

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape

    def _group_mean(self, x: tf.Tensor) -> tf.Tensor:
        """The mean of each channel's group, shaped (sample, 1, 1, channel)."""
        channels = x.shape[-1]
        by_group = tf.reshape(tf.reduce_mean(x, (1, 2)), (-1, self.groups, channels // self.groups))
        means = tf.tile(tf.reduce_mean(by_group, 2, keepdims=True), (1, 1, by_group.shape[2]))
        return tf.reshape(means, (-1, 1, 1, channels))

    def call(self, x: tf.Tensor) -> tf.Tensor:
        wide = tf.cast(x, tf.float32)
        centred = wide - self._group_mean(wide)
        scale = self.gamma.value * tf.math.rsqrt(self._group_mean(tf.square(centred)) + _NORM_EPS)
        return tf.cast(tf.nn.bias_add(centred * scale, self.beta.value), x.dtype)


class Sinusoids(layers.Layer):
    """Embeds diffusion time steps as (sample, size): sines first, then cosines."""

    def __init__(self, size: int) -> None:
        super().__init__(dtype="float32")
        self.size = size

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return (shape[0], self.size)

    def call(self, times: tf.Tensor) -> tf.Tensor:
        rates = np.geomspace(1, 1 / _LONGEST_PERIOD, self.size // 2).astype(np.float32)
        angles = tf.cast(times, tf.float32)[:, None] * rates
        return tf.concat([tf.sin(angles), tf.cos(angles)], axis=1)


class Attend(layers.Layer):
    """Single-head attention among all pixels, from maps of [query, key, value]."""

    def compute_output_shape(self, shapes: list[tuple[int, ...]]) -> tuple[int, ...]:
        return shapes[0]

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        _, height, width, channels = inputs[0].shape
        query, key, value = (tf.reshape(x, (-1, height * width, channels)) for x in inputs)
        return tf.reshape(attention_shares(query, key) @ value, (-1, height, width, channels))


class Downsample(Conv):
    """A strided convolution that pads below and to the right only, as "SAME" does."""

    def convolve(self, x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        return tf.nn.conv2d(x, kernel, self.stride, "SAME")


class _Blocks:
    def __init__(self, time: Any, groups: int, dropout: float) -> None:
        self._time, self._groups, self._dropout = time, groups, dropout

    def activated(self, x: Any, name: str) -> Any:
        return ops.silu(GroupNorm(name, self._groups)(x))

    def residual(self, x: Any, name: str, width: int) -> Any:
        y = Conv(f"{name}.conv1", width, 3, bias=True)(self.activated(x, f"{name}.norm1"))
        shift = dense(f"{name}.time_emb_proj", width)(self._time)
        y = self.activated(y + ops.expand_dims(shift, (1, 2)), f"{name}.norm2")
        y = layers.Dropout(self._dropout)(y) if self._dropout else y
        if x.shape[-1] != width:
            x = Conv(f"{name}.conv_shortcut", width, 1, bias=True)(x)
        return x + Conv(f"{name}.conv2", width, 3, bias=True)(y)

    def attention(self, x: Any, name: str) -> Any:
        normed, width = GroupNorm(f"{name}.group_norm", self._groups)(x), x.shape[-1]
        attended = Attend()([dense(f"{name}.to_{role}", width)(normed) for role in "qkv"])
        return x + dense(f"{name}.to_out.0", width)(attended)

    def layer(self, x: Any, block: str, number: int, width: int, attends: bool) -> Any:
        x = self.residual(x, f"{block}.resnets.{number}", width)
        return self.attention(x, f"{block}.attentions.{number}") if attends else x


def ddpm(
    recipe: Recipe,
    classes: int,
    widths: list[int],
    attention_levels: list[int],
    depth: int,
    groups: int,
) -> keras.Model:
    """Builds the UNet, which maps [noisy images, time steps] to the predicted noise."""
    images, times = image_input(recipe), keras.Input((), dtype="int32")
    time = Sinusoids(widths[0])(times)
    for number in (1, 2):
        time = dense(f"time_embedding.linear_{number}", 4 * widths[0], "silu")(time)
    blocks, lowest = _Blocks(time, groups, recipe.dropout), len(widths) - 1

    skips = [x := Conv("conv_in", widths[0], 3, bias=True)(images)]
    for level, width in enumerate(widths):
        name = f"down_blocks.{level}"
        for number in range(depth):
            skips.append(x := blocks.layer(x, name, number, width, level in attention_levels))
        if level < lowest:
            skips.append(x := Downsample(f"{name}.downsamplers.0.conv", width, 3, 2, bias=True)(x))
    for number in range(2):
        x = blocks.layer(x, "mid_block", number, widths[-1], attends=number == 0)
    for level, width in reversed(list(enumerate(widths))):
        name = f"up_blocks.{lowest - level}"
        for number in range(depth + 1):
            x = layers.Concatenate()([x, skips.pop()])
            x = blocks.layer(x, name, number, width, level in attention_levels)
        if level:
            x = Conv(f"{name}.upsamplers.0.conv", width, 3, bias=True)(layers.UpSampling2D()(x))
    noise = Conv("conv_out", 3, 3, bias=True)(blocks.activated(x, "conv_norm_out"))
    return keras.Model([images, times], noise)
