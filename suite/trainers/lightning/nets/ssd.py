"""SSD on the first three stages of torchvision's ResNet, the last of which keeps its resolution."""

from collections import OrderedDict
from collections.abc import Sequence

import torch
from torch import nn
from torchvision.models.resnet import BasicBlock, ResNet

from suite.core.spec import Recipe
from suite.trainers.detection.ssd import ANCHORS_PER_CELL, extras

_BACKBONE_WIDTH = 256


class Ssd(nn.Module):
    """A single-shot detector: a backbone, ever smaller extra maps, and a head on each map."""

    def __init__(self, recipe: Recipe, classes: int, depths: Sequence[int], width: int) -> None:
        super().__init__()
        resnet = ResNet(BasicBlock, [*depths, 1], num_classes=1)
        resnet.layer3[0].conv1.stride = resnet.layer3[0].downsample[0].stride = (1, 1)
        self.backbone = nn.Sequential(OrderedDict(list(resnet.named_children())[:-3]))
        self.extras, widths = nn.ModuleList(), [_BACKBONE_WIDTH]
        for extra in extras(recipe.image_size, width):
            narrow = nn.Conv2d(widths[-1], extra.inner_width, 1)
            shrink = nn.Conv2d(extra.inner_width, extra.width, 3, extra.stride, extra.padding)
            self.extras.append(nn.Sequential(narrow, nn.ReLU(True), shrink, nn.ReLU(True)))
            widths.append(extra.width)
        # One convolution gives a map's offsets and logits, so the map is read once.
        self._outputs = 4 + 1 + classes
        self.heads = nn.ModuleList(
            nn.Conv2d(channels, anchors * self._outputs, 3, padding=1)
            for channels, anchors in zip(widths, ANCHORS_PER_CELL, strict=True)
        )

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Returns box offsets, (sample, anchor, 4), and logits, (sample, anchor, 1 + classes)."""
        maps = [self.backbone(images)]
        for extra in self.extras:
            maps.append(extra(maps[-1]))
        outputs = [
            head(level).permute(0, 2, 3, 1).reshape(len(images), -1, self._outputs)
            for head, level in zip(self.heads, maps, strict=True)
        ]
        offsets, logits = torch.cat(outputs, 1).split([4, self._outputs - 4], -1)
        return offsets, logits
