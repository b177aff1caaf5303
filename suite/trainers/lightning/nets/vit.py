"""torchvision's Vision Transformer."""

import torch
from torchvision.models import VisionTransformer

from suite.core.spec import Recipe


def vit(
    recipe: Recipe, classes: int, patch: int, depth: int, heads: int, width: int
) -> torch.nn.Module:
    """Builds a ViT of `depth` layers on patches of `patch` pixels square, with a 4x wide MLP."""
    net: torch.nn.Module = VisionTransformer(
        recipe.image_size, patch, depth, heads, width, 4 * width, recipe.dropout, 0.0, classes
    )
    return net
