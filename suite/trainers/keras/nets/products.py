"""Dense layers over sequences, each as one product of two matrices."""

import math
from functools import partial
from typing import Any

import keras
import tensorflow as tf

from suite.trainers.tuning import builds_tuned_kernels


def flat_product(
    inputs: tf.Tensor, matrix: Any, bias: Any = None, *, transposed: bool = False
) -> tf.Tensor:
    """A dense layer over the last axis, computed as one product of two matrices.

    With `transposed`, the matrix has a row for each output.
    """
    flat = tf.matmul(tf.reshape(inputs, (-1, inputs.shape[-1])), matrix, transpose_b=transposed)
    outputs = tf.reshape(flat, (*keras.ops.shape(inputs)[:-1], flat.shape[-1]))
    # Added before the reshape, the bias would be fused into a CPU kernel of down to half the speed.
    return outputs if bias is None else tf.nn.bias_add(outputs, bias)


def use_flat_products(net: keras.Layer) -> None:
    """Makes each dense layer and attention projection use `flat_product`, unless `kernels=stock`.

    Keras projects sample by sample, so a kernel's gradient is made once for each and then summed.
    """
    if not builds_tuned_kernels():
        return
    for layer in net._flatten_layers():
        if isinstance(layer, keras.layers.Dense):
            layer.call = partial(_project, layer, 1)
        elif isinstance(layer, keras.layers.MultiHeadAttention):
            for dense in (layer.query_dense, layer.key_dense, layer.value_dense):
                dense.call = partial(_project, dense, 1)
            layer.output_dense.call = partial(_project, layer.output_dense, 2)


def _project(
    layer: Any, summed_axes: int, inputs: tf.Tensor, training: bool | None = None
) -> tf.Tensor:
    kernel, places = layer.kernel, keras.ops.shape(inputs)[:-summed_axes]
    depth = math.prod(kernel.shape[:summed_axes])
    outputs = flat_product(
        tf.reshape(inputs, (*places, depth)),
        keras.ops.reshape(kernel, (depth, -1)),
        None if layer.bias is None else keras.ops.reshape(layer.bias, (-1,)),
    )
    return tf.reshape(layer.activation(outputs), (*places, *kernel.shape[summed_axes:]))
