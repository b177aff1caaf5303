"""The mean cross-entropy of the masked tokens."""

import torch
from torch.nn import functional

from suite.trainers.lightning.objectives.base import BaseObjective, Tensors


class Objective(BaseObjective):
    """Trains on the tokens at a batch's `positions`, weighted as the task has scaled them."""

    def loss(self, part: Tensors) -> torch.Tensor:
        logits = self.net(part["token_ids"], part["positions"]).float()
        losses = functional.cross_entropy(
            logits.flatten(0, 1), part["labels"].flatten(), reduction="none"
        )
        return (losses * part["weights"].flatten()).sum()

    def predict(self, batch: Tensors) -> Tensors:
        """The best `guesses`, and whether each one's logit `is_finite`, as (sample, position)."""
        best, guesses = self.net(batch["token_ids"], batch["positions"]).max(-1)
        return {"guesses": guesses, "is_finite": best.isfinite()}
