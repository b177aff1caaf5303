"""A toy: one hidden layer on grey pixels."""

import torch

from suite.core.spec import Recipe

_HIDDEN_UNITS = 67  # 5,035 parameters on 8 px digits


class _ToyMlp(torch.nn.Module):
    def __init__(self, pixels: int, classes: int) -> None:
        super().__init__()
        self.hidden = torch.nn.Linear(pixels, _HIDDEN_UNITS)
        self.fc = torch.nn.Linear(_HIDDEN_UNITS, classes)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.fc(self.hidden(images.mean(1).flatten(1)).relu())
        return logits


def toy_mlp(recipe: Recipe, classes: int) -> torch.nn.Module:
    """Builds a classifier with 67 hidden units, on the mean of each pixel's channels."""
    return _ToyMlp(recipe.image_size**2, classes)
