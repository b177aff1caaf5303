"""Attention for every network, and the weights of Keras's own layer as PyTorch lays them out.

For PyTorch's one matrix of query, key and value, pass the three to `weights.joined`.
"""

import math
from functools import partial
from typing import Any

import keras
import tensorflow as tf

from suite.trainers.keras.weights import Shared, shared
from suite.trainers.tuning import builds_tuned_kernels

_HIDDEN = -1e9


def projection_weights(
    dense: Any, name: str, *, from_heads: bool = False, inputs_first: bool = False
) -> dict[str, Shared]:
    """The shared weights of a dense layer, or of a projection to heads or `from_heads`.

    The layout is nn.Linear's, or with `inputs_first` that of GPT-2's Conv1D.
    """
    kernel, split = dense.kernel, 2 if from_heads else 1
    shape = (math.prod(kernel.shape[:split]), math.prod(kernel.shape[split:]))
    if inputs_first:
        weights = {f"{name}.weight": shared(kernel, shape=shape)}
    else:
        axes = (*range(split, kernel.ndim), *range(split))
        weights = {f"{name}.weight": shared(kernel, axes, shape[::-1])}
    if dense.bias is not None:
        weights[f"{name}.bias"] = shared(dense.bias, shape=shape[1:])
    return weights


def attention_weights(
    layer: Any, query: str, key: str, value: str, output: str, *, inputs_first: bool = False
) -> dict[str, Shared]:
    """The shared weights of a MultiHeadAttention, named as PyTorch's four projections."""
    of = partial(projection_weights, inputs_first=inputs_first)
    return {
        **of(layer.query_dense, query),
        **of(layer.key_dense, key),
        **of(layer.value_dense, value),
        **of(layer.output_dense, output, from_heads=True),
    }


def mask_bias(visible: Any) -> tf.Tensor:
    """Turns a boolean mask into a bias for attention scores: 0 where visible, else -1e9."""
    return tf.where(visible, 0.0, _HIDDEN)


def attention_shares(query: tf.Tensor, key: tf.Tensor, *biases: tf.Tensor) -> tf.Tensor:
    """Scaled dot-product attention weights, (..., query, key), from (..., position, channel).

    The biases are added, and the softmax is taken, in float32.
    """
    scores = tf.matmul(query * query.shape[-1] ** -0.5, key, transpose_b=True)
    return tf.cast(tf.nn.softmax(sum(biases, tf.cast(scores, tf.float32))), query.dtype)


def use_lean_attention(net: keras.Layer) -> None:
    """Makes each MultiHeadAttention pass over its scores less often, unless `kernels=stock`.

    TensorFlow has no fused attention. Keras's own broadcasts the mask to every head and selects by
    it, forwards and backwards, and with dropout takes the softmax in half precision.
    """
    if not builds_tuned_kernels():
        return
    for layer in net._flatten_layers():
        if isinstance(layer, keras.layers.MultiHeadAttention):
            layer._compute_attention = partial(_attend, layer)


def _attend(
    layer: Any,
    query: tf.Tensor,
    key: tf.Tensor,
    value: tf.Tensor,
    attention_mask: tf.Tensor | None = None,
    training: bool | None = None,
    return_attention_scores: bool = False,
    use_causal_mask: bool = False,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Takes (sample, position, head, channel), and a mask of (sample, query or 1, key)."""
    masks = [attention_mask, layer._compute_causal_mask(query, value) if use_causal_mask else None]
    biases = [mask_bias(tf.cast(mask, tf.bool))[:, None] for mask in masks if mask is not None]
    query, key, value = (tf.transpose(x, (0, 2, 1, 3)) for x in (query, key, value))
    shares = attention_shares(query, key, *biases)
    kept = layer._dropout_layer(shares, training=training) if layer.dropout else shares
    return tf.transpose(tf.matmul(kept, value), (0, 2, 1, 3)), shares
