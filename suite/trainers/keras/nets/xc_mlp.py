"""SLIDE's network: a bag of sparse features, one ReLU layer, and a very wide linear one."""

import keras
import tensorflow as tf

from suite.core.recipe import Recipe
from suite.trainers.keras.weights import Shared, shared


class XcMlp(keras.Model):
    """The weights and the hidden layer. The objective computes only the outputs that it needs.

    Both matrices have one row for each feature or label, so that rows can be updated alone.
    """

    def __init__(self, recipe: Recipe, classes: int, features: int, width: int) -> None:
        super().__init__()

        def zeros(name: str, *shape: int) -> keras.Variable:
            return self.add_weight(shape, "zeros", autocast=False, name=name)

        self.input_weight = zeros("input_weight", features, width)
        self.hidden_bias = zeros("hidden_bias", width)
        self.output_weight = zeros("output_weight", classes, width)
        self.output_bias = zeros("output_bias", classes)
        self.built = True

    def hidden(self, samples: int, rows: tf.Tensor, ids: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
        """The (sample, width) activations. Entry e gives sample rows[e] the feature ids[e]."""
        weighted = tf.gather(self.input_weight.value, ids) * values[:, None]
        return tf.nn.relu(tf.math.unsorted_segment_sum(weighted, rows, samples) + self.hidden_bias)

    def hidden_on_cpu(
        self, samples: int, rows: tf.Tensor, ids: tf.Tensor, values: tf.Tensor
    ) -> tf.Tensor:
        """`hidden` as a sparse product, which copies each feature's weights once.

        `hidden` copies them three times for every entry.
        """
        features, places = tf.unique(ids, tf.int64)
        shape = samples, tf.size(features, tf.int64)
        inputs = tf.SparseTensor(tf.stack([rows, places], 1), values, shape)
        sums = tf.sparse.sparse_dense_matmul(inputs, tf.gather(self.input_weight.value, features))
        return tf.nn.relu(tf.ensure_shape(sums, (samples, None)) + self.hidden_bias)

    def shared_weights(self) -> dict[str, Shared]:
        """Each weight under the PyTorch network's name, for `keras.weights`."""
        return {
            "hidden_bias": shared(self.hidden_bias),
            "input.weight": shared(self.input_weight),
            "output.weight": shared(self.output_weight),
            "output.bias": shared(self.output_bias),
        }
