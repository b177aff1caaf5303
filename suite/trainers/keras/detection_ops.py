"""TensorFlow's side of suite.trainers.detection.ops. Indices are int64: int32 stays on the host."""

from collections.abc import Callable

import tensorflow as tf

from suite.trainers.detection.ops import Ops, Tensor


class TensorFlowOps(Ops):
    """The detectors' `Ops`, implemented with TensorFlow."""

    def __init__(self) -> None:
        self.where, self.minimum, self.maximum = tf.where, tf.minimum, tf.maximum
        self.clip, self.exp, self.log, self.floor = tf.clip_by_value, tf.exp, tf.math.log, tf.floor
        self.sigmoid, self.softmax, self.stop_gradient = tf.sigmoid, tf.nn.softmax, tf.stop_gradient
        self.stack, self.concatenate = tf.stack, tf.concat
        self.reshape, self.transpose = tf.reshape, tf.transpose
        self.sum, self.max, self.any = tf.reduce_sum, tf.reduce_max, tf.reduce_any
        self.argmax = tf.argmax

    def cast(self, x: Tensor, dtype: str, /) -> Tensor:
        return tf.cast(x, dtype)

    def arange(self, count: int, like: Tensor, /) -> Tensor:
        return tf.range(count, dtype=tf.int64)

    def unstack(self, x: Tensor, /) -> list[Tensor]:
        return list(tf.unstack(x, axis=-1))

    def top_k(self, x: Tensor, count: int, /) -> tuple[Tensor, Tensor]:
        values, places = tf.math.top_k(x, count)
        return values, tf.cast(places, tf.int64)

    def take(self, x: Tensor, places: Tensor, /) -> Tensor:
        return tf.gather(x, places, batch_dims=places.shape.rank - 1)

    def sum_rows(self, table: Tensor, rows: Tensor, weights: Tensor, /) -> Tensor:
        return tf.reduce_sum(tf.gather(table, rows) * weights[..., None], 1)

    def cross_entropy(self, logits: Tensor, labels: Tensor, /) -> Tensor:
        return tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)

    def binary_cross_entropy(self, logits: Tensor, wanted: Tensor, /) -> Tensor:
        return tf.nn.sigmoid_cross_entropy_with_logits(wanted, logits)

    def settle(self, change: Callable[[Tensor], Tensor], start: Tensor, /) -> Tensor:
        return tf.while_loop(
            lambda before, after: tf.reduce_any(before != after),
            lambda _, after: (after, change(after)),
            (start, change(start)),
        )[1]


OPS = TensorFlowOps()
