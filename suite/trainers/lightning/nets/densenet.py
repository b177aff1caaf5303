"""torchvision's DenseNet."""

import torch
from torchvision.models import DenseNet

from suite.core.spec import Recipe


def densenet(recipe: Recipe, classes: int, depths: list[int], growth: int) -> torch.nn.Module:
    """Builds a DenseNet with `depths` layers in its blocks, each adding `growth` channels."""
    net: torch.nn.Module = DenseNet(growth, tuple(depths), 2 * growth, num_classes=classes)
    return net
