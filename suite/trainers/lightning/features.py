"""Real images on a generator's scale of -1 to 1, and the features that images are compared by."""

import numpy as np
import torch
import torchvision

from suite.trainers.lightning.augment import Augment
from suite.trainers.lightning.weights import load_weights


class Pixels(Augment):
    """Crops real images and scales them to a generator's range of -1 to 1."""

    def __init__(self, size: int) -> None:
        super().__init__(size, torch.channels_last)
        self.scale.fill_(1 / 127.5)
        self.offset.fill_(-1)

    def of(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        """The batch's images, shaped (sample, row, column, channel) like the task's arrays."""
        pixels: torch.Tensor = self(batch["images"], batch.get("boxes"))
        return pixels.permute(0, 2, 3, 1)


def as_saved(images: torch.Tensor) -> torch.Tensor:
    """Maps -1 to 1 onto a file's whole numbers from 0 to 255, as floats so that NaN stays NaN."""
    return (images.float() * 127.5 + 127.5).round().clamp(0, 255)


class Features(torch.nn.Module):
    """ResNet-18's last pooled layer, in float32 whatever the trial's precision."""

    def __init__(self, weights_file: str, size: int) -> None:
        super().__init__()
        self.resize = Augment(size, torch.channels_last)
        self.resnet = torchvision.models.resnet18()
        self.resnet.fc = torch.nn.Identity()
        load_weights(self.resnet, np.load(weights_file).items())
        self.register_buffer("whole", torch.tensor([0.0, 0.0, 1.0, 1.0]), persistent=False)
        self.requires_grad_(False).eval().to(memory_format=torch.channels_last)

    def forward(self, saved: torch.Tensor) -> torch.Tensor:
        """Maps (sample, row, column, 3) pixels from 0 to 255 to (sample, 512) features."""
        with torch.autocast(saved.device.type, enabled=False):
            boxes = self.get_buffer("whole").expand(len(saved), 4)
            features: torch.Tensor = self.resnet(self.resize(saved, boxes))
            return features
