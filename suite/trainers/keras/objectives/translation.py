"""Smoothed cross-entropy on each target token, and greedy decoding."""

import tensorflow as tf

from suite.trainers.keras.objectives.base import BaseObjective, Tensors


class Objective(BaseObjective):
    """Trains with teacher forcing, and predicts the token ids of greedy translations."""

    def loss(self, part: Tensors) -> tf.Tensor:
        logits = self.net(part["source"], part["visible"], part["target"], training=True)
        classes, smoothing = logits.shape[-1], self.spec.recipe.label_smoothing
        spread = smoothing / classes
        wanted = tf.one_hot(
            tf.reshape(part["target"], [-1]), classes, 1 - smoothing + spread, spread
        )
        losses = tf.nn.softmax_cross_entropy_with_logits(wanted, tf.cast(logits, tf.float32))
        return tf.reduce_sum(losses * tf.reshape(part["weights"], [-1]))

    def predict(self, batch: Tensors) -> Tensors:
        return {"tokens": self.net.translate(batch["source"], batch["visible"])}
