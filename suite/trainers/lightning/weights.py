"""A network's weights as NumPy arrays."""

from collections.abc import Iterable

import torch

from suite.data.splits import Array


def weight_shapes(net: torch.nn.Module) -> dict[str, tuple[int, ...]]:
    return {name: tuple(w.shape) for name, w in net.state_dict().items() if w.is_floating_point()}


def load_weights(net: torch.nn.Module, weights: Iterable[tuple[str, Array]]) -> None:
    state = net.state_dict()
    for name, weight in weights:
        state[name].copy_(torch.from_numpy(weight))


def export_weights(net: torch.nn.Module) -> dict[str, Array]:
    state = net.state_dict()
    return {name: state[name].cpu().numpy().copy() for name in weight_shapes(net)}
