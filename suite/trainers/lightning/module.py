"""The one LightningModule. Its objective owns the update."""

import traceback
from typing import Any

import torch

from suite.core.errors import is_out_of_memory
from suite.core.protocols import Step
from suite.core.spec import TrialSpec
from suite.trainers.lightning.library import pl
from suite.trainers.lightning.objectives.image_classification import Objective
from suite.trainers.lightning.optim import build_optimizer


class Module(pl.LightningModule):
    loss_sum: torch.Tensor

    def __init__(self, spec: TrialSpec, objective: Objective) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.objective = objective
        self._recipe = spec.recipe
        self.register_buffer("loss_sum", torch.zeros(()), persistent=False)
        self.compiled = spec.compiles
        self.compile_fallback: str | None = None
        self._has_stepped = False
        if self.compiled:
            # Left to itself, the compiler would turn a requested layout into channels-last.
            options: dict[str, Any] = {"layout_optimization": spec.layout != "channels_first"}
            objective.forward_logits = torch.compile(
                objective.logits, dynamic=False, options=options
            )

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return build_optimizer(self.objective.net, self._recipe)

    def transfer_batch_to_device(
        self, batch: Any, device: torch.device, dataloader_idx: int
    ) -> Step:
        return Step(batch.batch(), batch.lr)

    def training_step(self, step: Step, _index: int) -> None:
        try:
            self._update(step)
        except Exception as error:
            if self._has_stepped or not self.compiled or is_out_of_memory(error):
                raise
            traceback.print_exc()
            self.compiled = False
            self.compile_fallback = f"{type(error).__name__}: {str(error).strip()}".splitlines()[0]
            self.objective.forward_logits = self.objective.logits
            self.objective.zero_grad()
            self._update(step)
        self._has_stepped = True

    def _update(self, step: Step) -> None:
        optimizer: Any = self.optimizers()
        for group in optimizer.param_groups:
            group["lr"] = step.lr
        self.loss_sum += self.objective.update(step.batch, self._backward, optimizer.step)
        optimizer.zero_grad()

    def _backward(self, loss: torch.Tensor) -> None:
        # Lightning's autocast spans the whole step, but PyTorch wants it on the forward pass alone.
        with torch.autocast(self.device.type, enabled=False):
            self.manual_backward(loss)
