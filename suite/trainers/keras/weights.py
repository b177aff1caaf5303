"""A network's weights as NumPy arrays, under torchvision's names and in its layouts."""

from collections.abc import Iterable
from typing import Any

import keras
import numpy as np

from suite.data.splits import Array

_NAMES = {
    "kernel": "weight",
    "gamma": "weight",
    "bias": "bias",
    "beta": "bias",
    "moving_mean": "running_mean",
    "moving_variance": "running_var",
}
_AXES_BY_RANK = {1: (0,), 2: (1, 0), 4: (3, 2, 0, 1)}
_DEPTHWISE_AXES = (2, 3, 0, 1)


def _variables(net: keras.Model) -> dict[str, tuple[Any, tuple[int, ...]]]:
    """Each variable, with the transposition that gives torchvision's layout."""
    return {
        f"{layer.name}.{_NAMES[variable.name]}": (
            variable,
            _DEPTHWISE_AXES if getattr(layer, "depthwise", False) else _AXES_BY_RANK[variable.ndim],
        )
        for layer in net.layers
        for variable in layer.weights
        if variable.name in _NAMES
    }


def weight_shapes(net: keras.Model) -> dict[str, tuple[int, ...]]:
    return {
        name: tuple(v.shape[axis] for axis in axes) for name, (v, axes) in _variables(net).items()
    }


def load_weights(net: keras.Model, weights: Iterable[tuple[str, Array]]) -> None:
    variables = _variables(net)
    for name, weight in weights:
        variable, axes = variables[name]
        variable.assign(weight.transpose(np.argsort(axes)))


def export_weights(net: keras.Model) -> dict[str, Array]:
    return {name: v.numpy().transpose(axes) for name, (v, axes) in _variables(net).items()}
