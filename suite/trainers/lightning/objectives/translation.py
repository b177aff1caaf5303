"""Smoothed cross-entropy on each target token, and greedy decoding."""

import torch

from suite.trainers.lightning.objectives.base import (
    FIXED_SHAPE_DEVICES,
    BaseObjective,
    Compiler,
    Tensors,
)


class Objective(BaseObjective):
    """Trains an encoder-decoder by teacher forcing, with the task's weight for each token."""

    def loss(self, part: Tensors) -> torch.Tensor:
        logits = self.net(part["source"], part["visible"], part["target"])
        losses = torch.nn.functional.cross_entropy(
            logits.flatten(0, 1).float(),
            part["target"].flatten().long(),
            reduction="none",
            label_smoothing=self.spec.recipe.label_smoothing,
        )
        return (losses * part["weights"].flatten()).sum()

    def use_compiler(self, compiler: Compiler) -> None:
        """Compiles the loss as one graph for all shapes, except on Gaudi and TPUs.

        A graph for each shape would compile the network a dozen times.
        """
        compiled = compiler(self.loss)
        has_many_shapes = len(self.spec.prepared.details["groups"]) > 1
        is_dynamic = has_many_shapes and self.spec.found_device.kind not in FIXED_SHAPE_DEVICES

        def of_any_shape(part: Tensors) -> torch.Tensor:
            for tensor in part.values():
                torch._dynamo.maybe_mark_dynamic(tensor, [0, 1])
            loss: torch.Tensor = compiled(part)
            return loss

        self.forward_loss = of_any_shape if is_dynamic else compiled

    def predict(self, batch: Tensors) -> Tensors:
        """The greedy translations as `tokens`, shaped (sentence, token) and padded with END."""
        return {"tokens": self.net(batch["source"], batch["visible"])}
