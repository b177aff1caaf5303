"""SSD's loss and detections."""

import tensorflow as tf

from suite.trainers.detection import ssd
from suite.trainers.detection.pixels import normalised
from suite.trainers.keras.detection_ops import OPS
from suite.trainers.keras.objectives.base import BaseObjective, Tensors


class Objective(BaseObjective):
    """Runs the shared SSD loss and decoding on TensorFlow's operations."""

    def _anchors(self) -> tf.Tensor:
        return tf.constant(ssd.anchors(self.spec.recipe.image_size))

    def loss(self, part: Tensors) -> tf.Tensor:
        offsets, logits = self.net(normalised(OPS, part), training=True)
        return ssd.loss(OPS, self._anchors(), offsets, logits, part)

    def predict(self, batch: Tensors) -> Tensors:
        offsets, logits = self.net(normalised(OPS, batch), training=False)
        return ssd.detect(OPS, self._anchors(), offsets, logits)
