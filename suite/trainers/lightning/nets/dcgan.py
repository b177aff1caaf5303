"""DCGAN with the layers of PyTorch's example, and one stage for each doubling from 4 px."""

import torch
from torch import nn

from suite.core.spec import Recipe


class Dcgan(nn.Module):
    """A `generator` and a `discriminator` in one module. The input's shape picks which runs."""

    def __init__(self, widths: list[int], latent_size: int) -> None:
        """`widths` runs from the largest feature map to the 4 px one."""
        super().__init__()
        self.generator, self.discriminator = nn.Sequential(), nn.Sequential()
        channels = latent_size
        for stage, width in enumerate(reversed(widths)):
            stride, padding = (2, 1) if stage else (1, 0)
            self.generator.append(
                nn.ConvTranspose2d(channels, width, 4, stride, padding, bias=False)
            )
            self.generator.append(nn.BatchNorm2d(width)).append(nn.ReLU(inplace=True))
            channels = width
        self.generator.append(nn.ConvTranspose2d(channels, 3, 4, 2, 1, bias=False)).append(
            nn.Tanh()
        )

        channels = 3
        for stage, width in enumerate(widths):
            self.discriminator.append(nn.Conv2d(channels, width, 4, 2, 1, bias=False))
            if stage:
                self.discriminator.append(nn.BatchNorm2d(width))
            self.discriminator.append(nn.LeakyReLU(0.2, inplace=True))
            channels = width
        self.discriminator.append(nn.Conv2d(channels, 1, 4, bias=False))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """Maps (sample, latent) to images, or images to (sample, 1, 1, 1) logits of being real."""
        is_latent = inputs.ndim == 2
        output: torch.Tensor = (
            self.generator(inputs[:, :, None, None]) if is_latent else self.discriminator(inputs)
        )
        return output


def dcgan(recipe: Recipe, classes: int, width: int, latent_size: int) -> nn.Module:
    """Builds a DCGAN for the recipe's image size, with `width` channels in its largest map."""
    stages = (recipe.image_size // 8).bit_length()
    return Dcgan([width << stage for stage in range(stages)], latent_size)
