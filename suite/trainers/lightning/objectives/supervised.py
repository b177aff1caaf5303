"""The loss that a user's task names, called as PyTorch calls one: outputs, then targets."""

import torch

from suite.core.imports import load
from suite.core.spec import TrialSpec
from suite.trainers.lightning.objectives.base import BaseObjective, Tensors


class Objective(BaseObjective):
    """Trains a network on a user's `inputs` and `targets`, and predicts its raw `outputs`."""

    def __init__(self, spec: TrialSpec, net: torch.nn.Module, layout: torch.memory_format) -> None:
        super().__init__(spec, net, layout)
        loss = load(spec.model.options["loss"])
        self._loss = loss() if isinstance(loss, type) else loss

    def loss(self, part: Tensors) -> torch.Tensor:
        return self.loss_between(self.net(part["inputs"]).float(), part["targets"])

    def loss_between(self, outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        """The mean of the user's loss. Targets of the outputs' size take their shape, as floats."""
        if outputs.numel() == targets.numel():  # (n, 1) against (n,) would broadcast to (n, n)
            targets = targets.view_as(outputs).float()
        loss: torch.Tensor = self._loss(outputs, targets).mean()
        return loss

    def predict(self, batch: Tensors) -> Tensors:
        return {"outputs": self.net(batch["inputs"])}
