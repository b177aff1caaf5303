"""UNet as Ronneberger, Fischer and Brox (2015) drew it: unpadded, with cropped skips and no norms."""

import torch
from torch import nn

from suite.core.spec import Recipe


class _Pair(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv1, self.conv2 = nn.Conv2d(inputs, outputs, 3), nn.Conv2d(outputs, outputs, 3)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.relu_(self.conv2(self.conv1(x).relu_()))


class _UNet(nn.Module):
    """Each list is indexed by level, from the full-size one down."""

    def __init__(self, classes: int, width: int, depth: int, dropout: float) -> None:
        super().__init__()
        widths = [width << level for level in range(depth + 1)]
        self.down = nn.ModuleList(map(_Pair, [1, *widths], widths))
        self.dropout = nn.Dropout(dropout)
        self.up = nn.ModuleList(nn.ConvTranspose2d(2 * n, n, 2, stride=2) for n in widths[:-1])
        self.merge = nn.ModuleList(_Pair(2 * n, n) for n in widths[:-1])
        self.head = nn.Conv2d(width, classes, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips: list[torch.Tensor] = []
        for pair in self.down:
            skips.append(pair(nn.functional.max_pool2d(skips[-1], 2) if skips else x))
        x = self.dropout(skips.pop())
        for level in reversed(range(len(skips))):
            x = self.up[level](x).relu_()
            # Negative padding crops, and keeps the gradient in the channels-last layout.
            skip = nn.functional.pad(skips[level], [(x.shape[2] - skips[level].shape[2]) // 2] * 4)
            x = self.merge[level](torch.cat([skip, x], dim=1))
        logits: torch.Tensor = self.head(x)
        return logits


def unet(recipe: Recipe, classes: int, width: int, depth: int) -> nn.Module:
    """Builds a UNet for grey images that pools `depth` times, starting from `width` channels."""
    return _UNet(classes, width, depth, recipe.dropout)
