"""The mean cross-entropy of an answer's first and last position."""

import torch
from torch.nn import functional

from suite.trainers.lightning.objectives.base import BaseObjective, Tensors


class Objective(BaseObjective):
    """Trains a network to point at an answer's first and last token in each window."""

    def _logits(self, batch: Tensors) -> torch.Tensor:
        logits: torch.Tensor = self.net(batch["token_ids"], batch["segment_ids"], batch["is_real"])
        return logits.float()

    def loss(self, part: Tensors) -> torch.Tensor:
        """The mean cross-entropy. Padding is masked, so a window's loss is alike in any bucket."""
        logits = torch.where(part["is_real"][..., None], self._logits(part), -1e9)
        return functional.cross_entropy(logits, part["answer"])

    def predict(self, batch: Tensors) -> Tensors:
        """Returns float32 `logits`, shaped (window, position, start or end)."""
        return {"logits": self._logits(batch)}
