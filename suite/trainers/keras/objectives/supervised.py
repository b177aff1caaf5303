"""The loss that a user's task names, called as Keras calls one: targets, then outputs."""

import keras
import tensorflow as tf

from suite.core.imports import load
from suite.core.spec import TrialSpec
from suite.trainers.keras.objectives.base import BaseObjective, Tensors


class Objective(BaseObjective):
    """Trains on a user's `inputs` and `targets`, and predicts the network's raw outputs."""

    def __init__(self, spec: TrialSpec, net: keras.Model) -> None:
        super().__init__(spec, net)
        loss = load(spec.model.options["loss"])
        self._loss = loss(reduction=None) if isinstance(loss, type) else loss

    def loss(self, part: Tensors) -> tf.Tensor:
        outputs = tf.cast(self.net(part["inputs"], training=True), tf.float32)
        return self.loss_between(outputs, part["targets"])

    def loss_between(self, outputs: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        """The mean of the user's loss. Targets of the outputs' size take their shape first."""
        # (n, 1) against (n,) would broadcast to (n, n).
        if outputs.shape.num_elements() == targets.shape.num_elements():
            targets = tf.cast(tf.reshape(targets, outputs.shape), tf.float32)
        return tf.reduce_mean(self._loss(targets, outputs))

    def predict(self, batch: Tensors) -> Tensors:
        return {"outputs": tf.cast(self.net(batch["inputs"], training=False), tf.float32)}
