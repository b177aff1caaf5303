"""Counts the convolutions and matrix products that one training step really dispatches."""

import math
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

_SAMPLES = 2  # the fewest that batch norm can train on


def _convolution_backward(
    grad_shape: Any, input_shape: Any, weight_shape: Any, *rest: Any, **_: Any
) -> int:
    """PyTorch's own formula ignores groups, and so overcounts depthwise layers."""
    transposed, output_mask = rest[4], rest[7]
    positions = math.prod((input_shape if transposed else grad_shape)[2:])
    forward = 2 * grad_shape[0] * positions * math.prod(weight_shape)
    return int(forward * (output_mask[0] + output_mask[1]))


def flops_per_sample(net: torch.nn.Module, image_size: int) -> float:
    """Updates batch-norm statistics, as any training step does."""
    device = next(net.parameters()).device
    images = torch.zeros(_SAMPLES, 3, image_size, image_size, device=device)
    formulas = {torch.ops.aten.convolution_backward: _convolution_backward}
    with FlopCounterMode(display=False, custom_mapping=formulas) as counter:
        net(images).sum().backward()
    net.zero_grad()
    return float(counter.get_total_flops()) / _SAMPLES
