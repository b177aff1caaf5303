"""The mean cross-entropy of the masked tokens."""

import tensorflow as tf

from suite.trainers.keras.objectives.base import BaseObjective, Tensors


class Objective(BaseObjective):
    """Trains on the masked positions, and predicts the likeliest token for each."""

    def _logits(self, batch: Tensors, *, training: bool) -> tf.Tensor:
        logits = self.net(batch["token_ids"], batch["positions"], training=training)
        return tf.cast(logits, tf.float32)

    def loss(self, part: Tensors) -> tf.Tensor:
        logits = self._logits(part, training=True)
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(part["labels"], logits)
        return tf.reduce_sum(losses * part["weights"])

    def predict(self, batch: Tensors) -> Tensors:
        logits = self._logits(batch, training=False)
        is_finite = tf.math.is_finite(tf.reduce_sum(logits, -1))
        return {"guesses": tf.argmax(logits, -1), "is_finite": is_finite}
