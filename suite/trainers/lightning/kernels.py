"""A faster CPU kernel for convolutions whose output is one pixel.

Small images shrink to one pixel in a network's last stage. oneDNN's backward pass has no fast path
for that shape, and can take most of a step. The same sum is one matrix product over the taps that
touch the image: outputs and gradients are unchanged.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


class OnePixelConv2d(torch.nn.Conv2d):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        (height, width), (kernel, _), (stride, _) = input.shape[2:], self.kernel_size, self.stride
        pad = kernel // 2
        if max(height, width) > stride:
            return super().forward(input)
        taps = self.weight[:, :, pad : pad + height, pad : pad + width]
        pixels = input[:, :, : taps.shape[2], : taps.shape[3]]
        output = torch.nn.functional.linear(
            pixels.permute(0, 2, 3, 1).flatten(1), taps.permute(0, 2, 3, 1).flatten(1), self.bias
        )
        return output[:, None, None, :].permute(0, 3, 1, 2)


def use_cpu_kernels(net: torch.nn.Module) -> None:
    for layer in net.modules():
        if type(layer) is torch.nn.Conv2d and _is_square_and_centred(layer):
            layer.__class__ = OnePixelConv2d


def _is_square_and_centred(layer: torch.nn.Conv2d) -> bool:
    kernel = layer.kernel_size[0]
    return (
        layer.kernel_size == (kernel | 1,) * 2
        and layer.padding == (kernel // 2,) * 2
        and layer.stride[0] == layer.stride[1]
        and (layer.groups, layer.dilation, layer.padding_mode) == (1, (1, 1), "zeros")
    )


@contextmanager
def plain_kernels(net: torch.nn.Module) -> Iterator[None]:
    """FLOPs are counted on the network as published, so that they are the same on every device."""
    tuned = [layer for layer in net.modules() if type(layer) is OnePixelConv2d]
    for layer in tuned:
        layer.__class__ = torch.nn.Conv2d  # type: ignore[assignment]
    try:
        yield
    finally:
        for layer in tuned:
            layer.__class__ = OnePixelConv2d
