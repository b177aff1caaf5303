"""The cross-entropy over a large vocabulary, without ever holding the logits of all tokens."""

from typing import Any

import tensorflow as tf


def whole_loss(
    hidden: tf.Tensor, table: tf.Tensor, targets: tf.Tensor, weights: tf.Tensor
) -> tf.Tensor:
    """The same loss as `chunked_loss`, from all the logits at once. Used to count FLOPs."""
    logits = tf.cast(tf.matmul(hidden, table, transpose_b=True), tf.float32)
    return tf.reduce_sum(tf.nn.sparse_softmax_cross_entropy_with_logits(targets, logits) * weights)


def chunked_loss(
    hidden: tf.Tensor,
    table: tf.Tensor,
    targets: tf.Tensor,
    weights: tf.Tensor,
    chunk_logits: int,
    trained: tuple[str, ...],
) -> tf.Tensor:
    """The weighted sum of the tokens' losses. `hidden` has a row for each token, and `table` for each id.

    The gradients of those in `trained` ("hidden", "table") are made along with the loss, so a chunk's
    logits are computed once and then dropped.
    """
    tokens = hidden.shape[0] or tf.shape(hidden)[0]
    at_least = max if isinstance(tokens, int) else tf.maximum
    count = at_least(-(-tokens // max(1, chunk_logits // table.shape[0])), 1)
    size = at_least(-(-tokens // count), 1)

    def in_chunks(x: tf.Tensor) -> tf.Tensor:
        padding = [(0, count * size - tokens), *[(0, 0)] * (x.shape.rank - 1)]
        return tf.reshape(tf.pad(tf.stop_gradient(x), padding), (count, size, *x.shape[1:]))

    # With the largest weight at 1, no gradient is too small for fp16 before the loss is scaled.
    unit = tf.maximum(tf.reduce_max(weights), 1e-30)

    @tf.custom_gradient  # type: ignore[untyped-decorator]
    def loss(hidden: tf.Tensor, table: tf.Tensor) -> tuple[tf.Tensor, Any]:
        chunks = [in_chunks(x) for x in (hidden, targets, weights / unit)]
        total, of_hidden, of_table = _sum_chunks(chunks, tf.stop_gradient(table), count, trained)

        def gradients(upstream: tf.Tensor) -> list[tf.Tensor | None]:
            def scaled(name: str, gradient: tf.Tensor) -> tf.Tensor | None:
                return (
                    tf.cast(gradient * (upstream * unit), table.dtype) if name in trained else None
                )

            rows = tf.reshape(of_hidden.stack(), (-1, hidden.shape[1]))[:tokens]
            return [scaled("hidden", rows), scaled("table", of_table)]

        return total * unit, gradients

    return loss(hidden, table)


def _sum_chunks(
    chunks: list[tf.Tensor], table: tf.Tensor, count: Any, trained: tuple[str, ...]
) -> tuple[tf.Tensor, tf.TensorArray, tf.Tensor]:
    """The loss, and its gradients in float32."""

    def step(number: Any, total: Any, of_hidden: Any, of_table: Any) -> tuple[Any, ...]:
        hidden, targets, weights = (x[number] for x in chunks)
        logits = tf.cast(tf.matmul(hidden, table, transpose_b=True), tf.float32)
        losses, slopes = tf.raw_ops.SparseSoftmaxCrossEntropyWithLogits(
            features=logits, labels=targets
        )
        slopes = tf.cast(slopes, table.dtype)
        if "hidden" in trained:
            rows = tf.cast(tf.matmul(slopes, table), tf.float32) * weights[:, None]
            of_hidden = of_hidden.write(number, rows)
        if "table" in trained:
            weighted = hidden * tf.cast(weights, hidden.dtype)[:, None]
            of_table += tf.cast(tf.matmul(slopes, weighted, transpose_a=True), tf.float32)
        return number + 1, total + tf.reduce_sum(losses * weights), of_hidden, of_table

    of_hidden = tf.TensorArray(tf.float32, count, element_shape=chunks[0].shape[1:])
    of_table = tf.zeros(table.shape if "table" in trained else ())
    _, total, of_hidden, of_table = tf.while_loop(
        lambda number, *_: number < count,
        step,
        (0, 0.0, of_hidden, of_table),
        parallel_iterations=1,
        maximum_iterations=count,
    )
    return total, of_hidden, of_table
