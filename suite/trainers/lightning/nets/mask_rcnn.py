"""torchvision's Mask R-CNN, driven in fixed shapes by suite.trainers.detection."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torchvision.models.detection import MaskRCNN
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.mask_rcnn import MaskRCNNHeads, MaskRCNNPredictor
from torchvision.models.resnet import BasicBlock, Bottleneck, ResNet
from torchvision.ops import FrozenBatchNorm2d

from suite.core.spec import Recipe
from suite.trainers.detection.mask_rcnn import BOX_CROP


class MaskRcnnNet(MaskRCNN):
    """Mask R-CNN's layers on a ResNet pyramid, as the `Net` of `detection.mask_rcnn`."""

    layout = torch.channels_last

    def __init__(
        self,
        recipe: Recipe,
        classes: int,
        depths: Sequence[int],
        bottlenecks: bool,
        width: int,
        least_outputs: int,
    ) -> None:
        block, outputs = Bottleneck if bottlenecks else BasicBlock, max(least_outputs, 1 + classes)
        resnet = ResNet(block, depths, num_classes=1, norm_layer=FrozenBatchNorm2d)
        for frozen in (resnet.conv1, resnet.layer1):
            frozen.requires_grad_(False)
        stages = {f"layer{number + 1}": str(number) for number in range(4)}
        widths = [block.expansion * 64 << number for number in range(4)]
        super().__init__(
            BackboneWithFPN(resnet, stages, widths, width),
            box_head=TwoMLPHead(width * BOX_CROP**2, 4 * width),
            box_predictor=FastRCNNPredictor(4 * width, outputs),
            mask_head=MaskRCNNHeads(width, [width] * 4, dilation=1),
            mask_predictor=MaskRCNNPredictor(width, width, outputs),
        )

    def _channels_first(self, x: Tensor) -> Tensor:
        return x.permute(0, 3, 1, 2).contiguous(memory_format=self.layout)

    def features(self, images: Tensor) -> list[Tensor]:
        return list(map(_channels_last, self.backbone(self._channels_first(images)).values()))

    def score_anchors(self, maps: list[Tensor]) -> list[tuple[Tensor, Tensor]]:
        logits, offsets = self.rpn.head([self._channels_first(level) for level in maps])
        return list(zip(map(_channels_last, logits), map(_channels_last, offsets), strict=True))

    def classify(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        heads = self.roi_heads
        logits, offsets = heads.box_predictor(heads.box_head(crops.permute(0, 3, 1, 2)))
        return logits, offsets

    def segment(self, crops: Tensor) -> Tensor:
        heads = self.roi_heads
        return _channels_last(heads.mask_predictor(heads.mask_head(self._channels_first(crops))))


def _channels_last(x: Tensor) -> Tensor:
    return x.permute(0, 2, 3, 1)
