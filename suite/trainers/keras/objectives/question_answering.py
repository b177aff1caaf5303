"""The mean cross-entropy of an answer's first and last position."""

import tensorflow as tf

from suite.trainers.keras.objectives.base import BaseObjective, Tensors


class Objective(BaseObjective):
    """Trains on answer spans, and predicts start and end logits shaped (sample, position, 2)."""

    def _logits(self, batch: Tensors, *, training: bool) -> tf.Tensor:
        inputs = batch["token_ids"], batch["segment_ids"], batch["is_real"]
        return tf.cast(self.net(*inputs, training=training), tf.float32)

    def loss(self, part: Tensors) -> tf.Tensor:
        """The mean loss. Padding is masked, so a window's loss is the same at any padded length."""
        logits = tf.transpose(self._logits(part, training=True), (0, 2, 1))
        logits = tf.where(part["is_real"][:, None], logits, -1e9)
        return tf.reduce_mean(
            tf.nn.sparse_softmax_cross_entropy_with_logits(part["answer"], logits)
        )

    def predict(self, batch: Tensors) -> Tensors:
        return {"logits": self._logits(batch, training=False)}
