"""torchvision's MobileNetV2, whole or as a frozen backbone."""

from typing import Self

import torch
from torchvision.models import MobileNetV2

from suite.core.spec import Recipe


class _FrozenBackbone(MobileNetV2):
    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.features.eval()  # frozen batch norm keeps its pretrained statistics
        return self


def mobilenet_v2(recipe: Recipe, classes: int) -> torch.nn.Module:
    """Builds MobileNetV2 with every layer trainable, and the recipe's dropout."""
    net: torch.nn.Module = MobileNetV2(classes, dropout=recipe.dropout)
    return net


def mobilenet_v2_head(recipe: Recipe, classes: int) -> torch.nn.Module:
    """Builds MobileNetV2 with its backbone frozen, batch norm included, to train the classifier."""
    net = _FrozenBackbone(classes, dropout=recipe.dropout)
    net.features.requires_grad_(False)
    return net.train()
