"""David Page's ResNet-9, of his DAWNBench entries for CIFAR-10."""

import torch
from torch import nn

from suite.core.spec import Recipe

_LOGIT_SCALE = 0.125


class _Unit(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        self.bn = nn.BatchNorm2d(outputs)

    def forward(self, x: torch.Tensor, pool: bool = False) -> torch.Tensor:
        x = self.bn(self.conv(x))
        # Pooling first gives the same values, and leaves the ReLU a quarter of them.
        return nn.functional.max_pool2d(x, 2).relu() if pool else x.relu_()


class _ResNet9(nn.Module):
    def __init__(self, classes: int, width: int) -> None:
        super().__init__()
        self.prep = _Unit(3, width)
        self.layer1, self.layer2, self.layer3 = (
            _Unit(width << stage, 2 * width << stage) for stage in range(3)
        )
        self.residual1, self.residual3 = (
            nn.Sequential(_Unit(n, n), _Unit(n, n)) for n in (2 * width, 8 * width)
        )
        self.fc = nn.Linear(8 * width, classes, bias=False)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        x = self.layer1(self.prep(images), pool=True)
        x = self.layer3(self.layer2(x + self.residual1(x), pool=True), pool=True)
        logits: torch.Tensor = self.fc((x + self.residual3(x)).amax((2, 3)))
        return logits * _LOGIT_SCALE


def resnet9(recipe: Recipe, classes: int, width: int) -> nn.Module:
    """Builds ResNet-9 with `width` channels in its first layer, and 8 times that in its last."""
    return _ResNet9(classes, width)
