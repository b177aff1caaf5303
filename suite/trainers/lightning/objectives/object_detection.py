"""SSD's loss and detections."""

import torch

from suite.core.spec import TrialSpec
from suite.trainers.detection import ssd
from suite.trainers.detection.pixels import normalised
from suite.trainers.lightning.detection_ops import OPS
from suite.trainers.lightning.objectives.base import BaseObjective, Tensors


class Objective(BaseObjective):
    """Runs the SSD loss and detection that both frameworks share on PyTorch's network."""

    anchors: torch.Tensor

    def __init__(self, spec: TrialSpec, net: torch.nn.Module, layout: torch.memory_format) -> None:
        super().__init__(spec, net, layout)
        anchors = torch.from_numpy(ssd.anchors(spec.recipe.image_size))
        self.register_buffer("anchors", anchors, persistent=False)

    def _outputs(self, batch: Tensors) -> tuple[torch.Tensor, torch.Tensor]:
        images = normalised(OPS, batch).permute(0, 3, 1, 2)
        offsets, logits = self.net(images.contiguous(memory_format=self.layout))
        return offsets, logits

    def loss(self, part: Tensors) -> torch.Tensor:
        loss: torch.Tensor = ssd.loss(OPS, self.anchors, *self._outputs(part), part)
        return loss

    def predict(self, batch: Tensors) -> Tensors:
        return ssd.detect(OPS, self.anchors, *self._outputs(batch))
