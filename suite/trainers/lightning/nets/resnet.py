"""torchvision's ResNets. Its ResNet-50 is v1.5: the stride is in the 3x3 convolution."""

import torch
import torchvision
from torchvision.models.resnet import Bottleneck, ResNet

from suite.core.spec import Recipe


def resnet18(recipe: Recipe, classes: int) -> torch.nn.Module:
    """Builds torchvision's ResNet-18 with `classes` outputs, without pretrained weights."""
    net: torch.nn.Module = torchvision.models.resnet18(num_classes=classes)
    return net


def resnet50(recipe: Recipe, classes: int) -> torch.nn.Module:
    """Builds torchvision's ResNet-50 v1.5 with `classes` outputs, without pretrained weights."""
    net: torch.nn.Module = torchvision.models.resnet50(num_classes=classes)
    return net


def resnext(
    recipe: Recipe, classes: int, depths: list[int], groups: int, group_width: int
) -> torch.nn.Module:
    """Builds a ResNeXt with `depths` blocks in its stages; 32x4d is 32 `groups` of width 4."""
    net: torch.nn.Module = ResNet(
        Bottleneck, depths, classes, groups=groups, width_per_group=group_width
    )
    return net
