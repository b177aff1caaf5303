"""Causal attention over rows of packed examples, in which no example sees another.

A query is (row, position, head, channel), and is scaled already. Keys and values may have fewer
heads. `positions` restart at 0 with each example. TensorFlow has no fused attention, so both tuned
forms take a piece at a time, and compute its scores again in the backward pass.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from suite.trainers.keras.nets.attention import mask_bias

Attend = Callable[[tf.Tensor, tf.Tensor, tf.Tensor], tf.Tensor]
_BLOCK_QUERIES = 512


def _attend(query: tf.Tensor, key: tf.Tensor, value: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    """`bias` is (row, query, key). The heads of a group meet their one key in a single product."""
    rows, _, heads, channels = query.shape
    groups, queries, keys = key.shape[2], _length(query), _length(key)
    grouped = tf.reshape(tf.transpose(query, (0, 2, 1, 3)), (rows, groups, -1, channels))
    key, value = (tf.transpose(x, (0, 2, 1, 3)) for x in (key, value))
    scores = tf.cast(tf.matmul(grouped, key, transpose_b=True), tf.float32)
    scores = tf.reshape(scores, (rows, heads, queries, keys)) + bias[:, None]
    shares = tf.reshape(tf.cast(tf.nn.softmax(scores), query.dtype), (rows, groups, -1, keys))
    mixed = tf.reshape(tf.matmul(shares, value), (rows, heads, queries, channels))
    return tf.transpose(mixed, (0, 2, 1, 3))


def _length(x: tf.Tensor) -> Any:
    return x.shape[1] or tf.shape(x)[1]


def _bias(positions: tf.Tensor, start: int, end: int) -> tf.Tensor:
    """For the queries from `start` to `end`, over every key before `end`."""
    back = tf.range(start, end)[:, None] - tf.range(end)
    return mask_bias((back >= 0) & (back <= positions[:, start:end, None]))


def of_lengths(lengths: list[int]) -> Attend:
    """Plain attention over one row whose examples have these lengths. Used to count FLOPs."""
    biases = [_bias(tf.range(length)[None], 0, length) for length in lengths]

    def attend(*inputs: tf.Tensor) -> Any:
        queries, keys, values = (tf.split(each, lengths, 1) for each in inputs)
        return tf.concat(list(map(_attend, queries, keys, values, biases)), 1)

    return attend


def by_block(positions: tf.Tensor) -> Attend:
    """Attention over 512 queries at a time, in the fixed shapes that XLA needs.

    A block of queries skips the keys that come after it.
    """
    length = positions.shape[1]
    edges = [(at, min(at + _BLOCK_QUERIES, length)) for at in range(0, length, _BLOCK_QUERIES)]

    def block(start: int, end: int, query: tf.Tensor, key: tf.Tensor, value: tf.Tensor) -> Any:
        bias = _bias(positions, start, end)
        attend = tf.recompute_grad(lambda query, key, value: _attend(query, key, value, bias))
        return attend(query[:, start:end], key[:, :end], value[:, :end])

    return lambda *inputs: tf.concat([block(*edge, *inputs) for edge in edges], 1)


def by_example(positions: tf.Tensor) -> Attend:
    """Attention over one example at a time, so no scores between examples are computed.

    Its shapes depend on the data.
    """
    length = positions.shape[1]
    starts = tf.where(tf.reshape(positions, (-1,)) == 0)[:, 0]
    edges = tf.concat([tf.cast(starts, tf.int32), [tf.size(positions)]], 0)
    causal = _bias(tf.range(length)[None], 0, length)

    def attend(query: tf.Tensor, key: tf.Tensor, value: tf.Tensor) -> list[tf.Tensor]:
        count = _length(query)
        return [_attend(query, key, value, causal[:, :count, :count])]

    def gradients(upstream: tf.Tensor, *inputs: tf.Tensor) -> list[tf.Tensor]:
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            (mixed,) = attend(*inputs)
        return list(tape.gradient(mixed, inputs, upstream))

    @tf.custom_gradient  # type: ignore[untyped-decorator]
    def attend_each(*inputs: tf.Tensor) -> tuple[tf.Tensor, Any]:
        (mixed,) = _for_each_example(attend, edges, inputs, inputs[:1])
        return mixed, lambda up: _for_each_example(gradients, edges, (up, *inputs), inputs)

    return attend_each  # type: ignore[no-any-return]


def _for_each_example(
    function: Callable[..., list[tf.Tensor]],
    edges: tf.Tensor,
    inputs: tuple[tf.Tensor, ...],
    likes: tuple[tf.Tensor, ...],
) -> list[tf.Tensor]:
    """Calls `function` on each example as a row of its own, and joins its outputs to match `likes`."""
    count = tf.size(edges) - 1
    # Cut off from any tape, which would otherwise make the loop keep every intermediate.
    flat = [tf.reshape(tf.stop_gradient(x), (-1, *x.shape[2:])) for x in inputs]

    def step(number: tf.Tensor, arrays: list[tf.TensorArray]) -> tuple[Any, Any]:
        outputs = function(*(x[edges[number] : edges[number + 1]][None] for x in flat))
        pairs = zip(arrays, outputs, strict=True)
        return number + 1, [array.write(number, tf.squeeze(output, 0)) for array, output in pairs]

    empty = [
        tf.TensorArray(x.dtype, count, infer_shape=False, element_shape=(None, *x.shape[2:]))
        for x in likes
    ]
    _, arrays = tf.while_loop(lambda n, _: n < count, step, (0, empty), parallel_iterations=1)
    return [tf.reshape(array.concat(), x.shape) for array, x in zip(arrays, likes, strict=True)]
