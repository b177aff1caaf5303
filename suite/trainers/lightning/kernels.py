"""The CPU kernel of suite.trainers.small_maps, put into torchvision's own layers."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from suite.trainers.small_maps import patches


class SmallMapConv2d(torch.nn.Conv2d):
    """A convolution that runs as a matrix product on its planned input size, else as usual."""

    side: int
    taps: slice
    output_side: int
    picks: torch.Tensor

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if input.shape[2:] != (self.side, self.side):
            return super().forward(input)
        pixels = input.permute(0, 2, 3, 1).flatten(1, 2)
        if self.picks.numel() > 1:
            pixels = self.picks.expand(len(input), -1, -1).bmm(pixels)
        matrix = self.weight.permute(0, 2, 3, 1)[:, self.taps, self.taps].flatten(1)
        inputs = pixels.reshape(len(input), self.output_side, self.output_side, -1)
        return torch.nn.functional.linear(inputs, matrix, self.bias).permute(0, 3, 1, 2)


def use_cpu_kernels(net: torch.nn.Module, image_size: int) -> None:
    """Runs `net` once, and turns its convolutions on tiny maps into `SmallMapConv2d` in place."""

    def convert(layer: Any, inputs: tuple[torch.Tensor], _output: torch.Tensor) -> None:
        side = inputs[0].shape[2]
        if small := patches(side, layer.kernel_size[0], layer.stride[0]):
            layer.__class__ = SmallMapConv2d
            layer.side, layer.taps, layer.output_side = side, small.taps, small.output_side
            layer.picks = torch.from_numpy(small.picks)

    with ExitStack() as hooks, torch.no_grad():
        for layer in net.modules():
            if type(layer) is torch.nn.Conv2d and _is_square_and_centred(layer):
                hooks.enter_context(layer.register_forward_hook(convert))
        net.eval()(torch.zeros(1, 3, image_size, image_size))
    net.train()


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
    """Restores plain convolutions for a while, so that FLOPs count the same on every device."""
    tuned = [layer for layer in net.modules() if type(layer) is SmallMapConv2d]
    for layer in tuned:
        layer.__class__ = torch.nn.Conv2d  # type: ignore[assignment]
    try:
        yield
    finally:
        for layer in tuned:
            layer.__class__ = SmallMapConv2d
