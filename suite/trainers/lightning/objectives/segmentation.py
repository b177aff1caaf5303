"""Cross-entropy plus the soft Dice loss, averaged over both classes."""

import torch

from suite.tasks.segmentation import DICE_SMOOTHING, PIXEL_MEAN, PIXEL_STD
from suite.trainers.lightning.objectives.base import BaseObjective, Tensors


class Objective(BaseObjective):
    """Trains a network with two output channels to tell foreground from background."""

    def _log_odds(self, images: torch.Tensor) -> torch.Tensor:
        """Each pixel's log odds of foreground. A softmax of two classes is the sigmoid of this."""
        pixels = ((images.float() - PIXEL_MEAN) / PIXEL_STD)[..., None].permute(0, 3, 1, 2)
        logits: torch.Tensor = self.net(pixels).float()
        return (logits[:, 1] - logits[:, 0]).flatten(1)

    def loss(self, part: Tensors) -> torch.Tensor:
        log_odds, wanted = self._log_odds(part["images"]), part["masks"].flatten(1).float()
        shares = log_odds.sigmoid()
        dice = (_soft_dice(shares, wanted) + _soft_dice(1 - shares, 1 - wanted)) / 2
        return torch.nn.functional.binary_cross_entropy_with_logits(log_odds, wanted) + 1 - dice

    def predict(self, batch: Tensors) -> Tensors:
        """Counts pixels as `confusion`, shaped (sample, true class, predicted class)."""
        cells = 2 * batch["masks"].flatten(1) + (self._log_odds(batch["images"]) > 0)
        counts = torch.stack([(cells == cell).sum(1) for cell in range(4)], dim=1)
        return {"confusion": counts.view(-1, 2, 2)}


def _soft_dice(shares: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    overlap, sizes = (shares * wanted).sum(1), (shares * shares + wanted).sum(1)
    return ((2 * overlap + DICE_SMOOTHING) / (sizes + DICE_SMOOTHING)).mean()
