"""A word-level LSTM whose output layer shares the embedding's weights.

Each layer has two biases, as in cuDNN and PyTorch. Keras's own layer has their sum, which would
learn at half the rate and count differently in the clipped norm.
"""

from typing import Any

import keras
import tensorflow as tf

from suite.core.spec import Recipe
from suite.trainers.keras.nets import recurrence, tied
from suite.trainers.keras.weights import Shared, shared
from suite.trainers.tuning import builds_tuned_kernels


class LstmLanguageModel(keras.Model):
    """Stacked LSTM layers between an embedding and the output layer that is tied to it."""

    def __init__(self, recipe: Recipe, classes: int, layers: int, width: int) -> None:
        super().__init__(autocast=False)  # the state must stay in float32 between steps
        self.state_shape = (2, layers, width)  # the outputs, then the cells
        self._kernel = recurrence.unrolled if builds_tuned_kernels() else recurrence.stepwise
        self._dropout = keras.layers.Dropout(recipe.dropout)
        shapes: dict[str, tuple[int, ...]] = {
            "embedding.weight": (classes, width),
            "output_bias": (classes,),
        }
        for layer in range(layers):
            for part in recurrence.Weights._fields:
                shapes[f"lstm.{part}_l{layer}"] = (
                    (4 * width, width) if "weight" in part else (4 * width,)
                )
        self._by_name = {
            name: self.add_weight(shape=shape, initializer="zeros", name=name.replace(".", "_"))
            for name, shape in shapes.items()
        }
        self.built = True

    def use_cudnn(self) -> None:
        """Switches to cuDNN's LSTM kernel, which needs an NVIDIA GPU and which XLA lacks."""
        self._kernel = recurrence.cudnn

    def call(
        self, ids: tf.Tensor, state: tf.Tensor, training: bool = False
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """From ids (row, time) and a state to logits (row, time, vocabulary) and the next state.

        A state is (row, 2, layer, width), in float32.
        """

        def weight(name: str) -> Any:
            return tf.cast(tf.convert_to_tensor(self._by_name[name]), self.compute_dtype)

        table, state = weight("embedding.weight"), tf.cast(state, self.compute_dtype)
        hidden, last = tied.look_up(table, tf.transpose(ids)), []
        for layer in range(self.state_shape[1]):
            weights = (weight(f"lstm.{part}_l{layer}") for part in recurrence.Weights._fields)
            hidden, cell = self._kernel(
                self._dropout(hidden, training=training),
                state[:, 0, layer],
                state[:, 1, layer],
                recurrence.Weights(*weights),
            )
            last.append(tf.stack([hidden[-1], cell], 1))
        hidden = tf.transpose(self._dropout(hidden, training=training), (1, 0, 2))
        logits = tied.logits(table, hidden, weight("output_bias"))
        return logits, tf.cast(tf.stack(last, 2), tf.float32)

    def shared_weights(self) -> dict[str, Shared]:
        """Each weight under the PyTorch network's name, for `keras.weights`."""
        return {name: shared(variable) for name, variable in self._by_name.items()}
