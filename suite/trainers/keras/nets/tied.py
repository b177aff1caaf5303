"""An embedding table that is the output layer too."""

from typing import Any

import tensorflow as tf

from suite.trainers.keras.nets.products import flat_product


def look_up(table: Any, ids: tf.Tensor) -> tf.Tensor:
    """The table's rows for `ids`, with a gradient that the reshape makes dense.

    If it were sparse, the tape would turn the output layer's gradient into a list of rows as well,
    and join and sum the two lists.
    """
    return tf.gather(tf.reshape(table, table.shape), ids)


def logits(table: Any, hidden: tf.Tensor, bias: Any = None) -> tf.Tensor:
    """Scores `hidden`, (..., width), against every row of the table: (..., vocabulary)."""
    return flat_product(hidden, table, bias, transposed=True)
