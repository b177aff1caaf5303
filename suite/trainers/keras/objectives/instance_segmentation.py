"""Mask R-CNN's loss and detections."""

import tensorflow as tf

from suite.trainers.detection.mask_rcnn import MaskRcnn
from suite.trainers.keras.detection_ops import OPS
from suite.trainers.keras.objectives.base import BaseObjective, Tensors


class Objective(BaseObjective):
    """Runs the shared `MaskRcnn` code on TensorFlow's operations."""

    def loss(self, part: Tensors) -> tf.Tensor:
        return MaskRcnn(OPS, self.spec).loss(self.net, part)

    def predict(self, batch: Tensors) -> Tensors:
        return MaskRcnn(OPS, self.spec).detect(self.net, batch)
