"""The mean cross-entropy of the masked tokens."""

import torch

from suite.trainers.lightning.objectives.base import BaseObjective, Tensors
from suite.trainers.lightning.objectives.causal_lm import token_losses


class Objective(BaseObjective):
    """Trains on the tokens at a batch's `positions`, weighted as the task has scaled them."""

    def loss(self, part: Tensors) -> torch.Tensor:
        logits = self.net(part["token_ids"], part["positions"])
        return (token_losses(logits, part["labels"]) * part["weights"]).sum()

    def predict(self, batch: Tensors) -> Tensors:
        """The best `guesses`, and whether each one's logit `is_finite`, as (sample, position)."""
        best, guesses = self.net(batch["token_ids"], batch["positions"]).max(-1)
        return {"guesses": guesses, "is_finite": best.isfinite()}
