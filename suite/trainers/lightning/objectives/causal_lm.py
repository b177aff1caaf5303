"""The cross-entropy of each next token."""

import torch
from torch.nn.functional import cross_entropy

from suite.trainers.lightning.objectives.base import BaseObjective, Tensors


def token_losses(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Each target's cross-entropy in nats, from (row, token, vocabulary) logits, in float32."""
    losses = cross_entropy(logits.flatten(0, 1).float(), targets.flatten().long(), reduction="none")
    return losses.view(targets.shape)


def summed(losses: torch.Tensor, weights: torch.Tensor) -> Tensors:
    """Sums the weighted `loss` and the count of `tokens` over the last axis, for perplexity."""
    return {"loss": (losses * weights).sum(-1), "tokens": weights.sum(-1)}


class Objective(BaseObjective):
    """Trains on every next token, and predicts each row's summed `loss` and `tokens`."""

    def loss(self, part: Tensors) -> torch.Tensor:
        return token_losses(self.net(part["inputs"]), part["targets"]).mean()

    def predict(self, batch: Tensors) -> Tensors:
        return summed(token_losses(self.net(batch["inputs"]), batch["targets"]), batch["weights"])
