"""A network's weights as NumPy arrays, under the PyTorch network's names and in its layouts.

Layers that are named like their PyTorch counterparts need nothing more. Any other network has a
method `shared_weights`, which gives a `Shared` for each name.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import keras
import numpy as np

from suite.data.splits import Array

_NAMES = {
    "kernel": "weight",
    "embeddings": "weight",
    "gamma": "weight",
    "bias": "bias",
    "beta": "bias",
    "frozen_gamma": "weight",
    "frozen_beta": "bias",
    "moving_mean": "running_mean",
    "moving_variance": "running_var",
}
_AXES_BY_RANK = {1: (0,), 2: (1, 0), 4: (3, 2, 0, 1)}
_DEPTHWISE_AXES = (2, 3, 0, 1)


class Shared(NamedTuple):
    """One PyTorch weight, in terms of the Keras variables that hold it."""

    shape: tuple[int, ...]
    read: Callable[[], Array]
    write: Callable[[Array], object]


def shared(
    variable: Any, axes: tuple[int, ...] | None = None, shape: tuple[int, ...] | None = None
) -> Shared:
    """A `Shared` whose PyTorch weight is `variable`, transposed by `axes` and given `shape`."""
    order = axes or tuple(range(variable.ndim))
    transposed = tuple(variable.shape[axis] for axis in order)
    return Shared(
        shape or transposed,
        lambda: variable.numpy().transpose(order).reshape(shape or transposed),
        lambda weight: variable.assign(weight.reshape(transposed).transpose(np.argsort(order))),
    )


def joined(pieces: list[Shared], axis: int = 0) -> Shared:
    """A `Shared` made of equal pieces side by side, such as query, key and value."""
    shape = list(pieces[0].shape)
    shape[axis] *= len(pieces)

    def write(weight: Array) -> None:
        for piece, values in zip(pieces, np.split(weight, len(pieces), axis), strict=True):
            piece.write(values)

    return Shared(tuple(shape), lambda: np.concatenate([p.read() for p in pieces], axis), write)


def layer_weights(layer: Any, name: str) -> dict[str, Shared]:
    """The shared weights of a convolution, or of a dense, embedding or norm layer."""

    def axes(variable: Any) -> tuple[int, ...] | None:
        if variable.name == "embeddings":
            return None
        is_depthwise = getattr(layer, "depthwise", False) and variable.ndim == 4
        return _DEPTHWISE_AXES if is_depthwise else _AXES_BY_RANK[variable.ndim]

    return {
        f"{name}.{_NAMES[variable.name]}": shared(variable, axes(variable))
        for variable in layer.weights
        if variable.name in _NAMES
    }


def shared_weights(net: keras.Model) -> dict[str, Shared]:
    """All of a network's weights by PyTorch name, from its own method or its layers' names."""
    if hasattr(net, "shared_weights"):
        return dict(net.shared_weights())
    return {
        name: weight
        for layer in net.layers
        for name, weight in (
            shared_weights(layer)
            if isinstance(layer, keras.Model)
            else layer_weights(layer, layer.name)
        ).items()
    }


def weight_shapes(net: keras.Model) -> dict[str, tuple[int, ...]]:
    """Each weight's shape in PyTorch's layout, by PyTorch name."""
    return {name: weight.shape for name, weight in shared_weights(net).items()}


def load_weights(net: keras.Model, weights: Iterable[tuple[str, Array]]) -> None:
    """Assigns (name, array) pairs in PyTorch's layout. Weights not named stay as they are."""
    variables = shared_weights(net)
    for name, weight in weights:
        variables[name].write(weight)


def export_weights(net: keras.Model) -> dict[str, Array]:
    """Reads every weight into NumPy, under PyTorch's name and in its layout."""
    return {name: weight.read() for name, weight in shared_weights(net).items()}
