"""Mask R-CNN's loss and detections."""

import torch

from suite.core.spec import TrialSpec
from suite.trainers.detection.mask_rcnn import MaskRcnn
from suite.trainers.lightning.detection_ops import OPS
from suite.trainers.lightning.nets.mask_rcnn import MaskRcnnNet
from suite.trainers.lightning.objectives.base import BaseObjective, Tensors


class Objective(BaseObjective):
    """Runs the Mask R-CNN loss and detection that both frameworks share on PyTorch's network."""

    net: MaskRcnnNet

    def __init__(self, spec: TrialSpec, net: MaskRcnnNet, layout: torch.memory_format) -> None:
        super().__init__(spec, net, layout)
        self.method, net.layout = MaskRcnn(OPS, spec), layout

    def loss(self, part: Tensors) -> torch.Tensor:
        loss: torch.Tensor = self.method.loss(self.net, part)
        return loss

    def predict(self, batch: Tensors) -> Tensors:
        return self.method.detect(self.net, batch)
