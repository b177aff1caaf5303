"""diffusers' UNet2DModel, with the settings of google/ddpm-cifar10-32."""

import torch
from diffusers.models.unets.unet_2d import UNet2DModel

from suite.core.spec import Recipe


def ddpm(
    recipe: Recipe,
    classes: int,
    widths: list[int],
    attention_levels: list[int],
    depth: int,
    groups: int,
) -> torch.nn.Module:
    """Builds the noise predictor: a level for each of `widths`, with `depth` blocks going down."""
    kinds = ["Attn" if level in attention_levels else "" for level in range(len(widths))]
    net: torch.nn.Module = UNet2DModel(
        sample_size=recipe.image_size,
        block_out_channels=tuple(widths),
        down_block_types=tuple(f"{kind}DownBlock2D" for kind in kinds),
        up_block_types=tuple(f"{kind}UpBlock2D" for kind in reversed(kinds)),
        layers_per_block=depth,
        norm_num_groups=groups,
        norm_eps=1e-6,
        attention_head_dim=None,
        downsample_padding=0,
        flip_sin_to_cos=False,
        freq_shift=1,
        dropout=recipe.dropout,
    )
    return net
