"""The array operations, beyond operators and slices, that each framework must supply."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

Tensor = Any
Tensors = dict[str, Tensor]


class Ops(Protocol):
    """A framework's tensor operations. The attributes behave as in NumPy, where it has them.

    A method without an axis argument works on the last axis.
    """

    where: Callable[..., Tensor]
    minimum: Callable[..., Tensor]
    maximum: Callable[..., Tensor]
    clip: Callable[..., Tensor]
    exp: Callable[..., Tensor]
    log: Callable[..., Tensor]
    floor: Callable[..., Tensor]
    sigmoid: Callable[..., Tensor]
    softmax: Callable[..., Tensor]
    stack: Callable[..., Tensor]
    concatenate: Callable[..., Tensor]
    reshape: Callable[..., Tensor]
    transpose: Callable[..., Tensor]
    sum: Callable[..., Tensor]
    max: Callable[..., Tensor]
    argmax: Callable[..., Tensor]
    any: Callable[..., Tensor]
    stop_gradient: Callable[..., Tensor]

    def cast(self, x: Tensor, dtype: str, /) -> Tensor:
        """Converts to the dtype of this name, such as "float32"."""

    def arange(self, count: int, like: Tensor, /) -> Tensor:
        """The numbers from 0 to `count` - 1 in int64, on the device of `like`."""

    def unstack(self, x: Tensor, /) -> Sequence[Tensor]:
        """Splits `x` into one tensor for each index of its last axis."""

    def top_k(self, x: Tensor, count: int, /) -> tuple[Tensor, Tensor]:
        """The `count` largest values in descending order, and their indices."""

    def take(self, x: Tensor, places: Tensor, /) -> Tensor:
        """Gathers from `x` along the last axis of `places`; the earlier axes are batch axes."""

    def sum_rows(self, table: Tensor, rows: Tensor, weights: Tensor, /) -> Tensor:
        """For each line of `rows`, the weighted sum of those rows of the table."""

    def cross_entropy(self, logits: Tensor, labels: Tensor, /) -> Tensor:
        """The softmax cross-entropy for each integer label, not reduced."""

    def binary_cross_entropy(self, logits: Tensor, wanted: Tensor, /) -> Tensor:
        """The sigmoid cross-entropy of each logit against a target from 0 to 1, not reduced."""

    def settle(self, change: Callable[[Tensor], Tensor], start: Tensor, /) -> Tensor:
        """Applies `change` until it changes nothing. Waits for the device."""
