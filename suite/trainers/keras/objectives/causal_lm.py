"""The cross-entropy of each next token."""

import tensorflow as tf

from suite.trainers.keras.objectives.base import BaseObjective, Tensors


def token_losses(logits: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
    """Each token's cross-entropy in nats, in float32 and in the shape of `targets`."""
    return tf.nn.sparse_softmax_cross_entropy_with_logits(targets, tf.cast(logits, tf.float32))


def summed(losses: tf.Tensor, weights: tf.Tensor) -> Tensors:
    """Each sequence's weighted sum of losses ("loss") and its sum of weights ("tokens")."""
    return {"loss": tf.reduce_sum(losses * weights, -1), "tokens": tf.reduce_sum(weights, -1)}


class Objective(BaseObjective):
    """Trains on the mean next-token loss, and evaluates to each sequence's summed loss."""

    def loss(self, part: Tensors) -> tf.Tensor:
        logits = self.net(part["inputs"], training=True)
        return tf.reduce_mean(token_losses(logits, part["targets"]))

    def predict(self, batch: Tensors) -> Tensors:
        logits = self.net(batch["inputs"], training=False)
        return summed(token_losses(logits, batch["targets"]), batch["weights"])
