"""Adam that leaves alone the rows that a sparse gradient does not name."""

from collections.abc import Iterable
from typing import Any

import torch
from torch.optim.adam import adam

from suite.core.recipe import Recipe
from suite.trainers.lightning.group_optimizer import GroupOptimizer, Tensors


def _in_wide_elements(tensor: torch.Tensor) -> torch.Tensor:
    """Views the bytes as 16-byte elements, since a CPU's index_copy_ moves one at a time."""
    fits = tensor.is_cpu and tensor.ndim == 2 and tensor.shape[1] % 4 == 0
    return tensor.view(torch.complex128) if fits else tensor


class LazyAdam(GroupOptimizer):
    """Adam for dense and sparse gradients. PyTorch's SparseAdam is unfused, and sparse only."""

    def __init__(self, groups: Iterable[dict[str, Any]], recipe: Recipe, fused: bool) -> None:
        super().__init__(groups, recipe)
        self.fused = fused

    def _update(self, weights: Tensors, gradients: Tensors, group: dict[str, Any]) -> None:
        for weight, gradient in zip(weights, gradients, strict=True):
            self._update_one(weight, gradient, group)

    def _update_one(
        self, weight: torch.Tensor, gradient: torch.Tensor, group: dict[str, Any]
    ) -> None:
        if not (state := self.state[weight]):
            state["step"] = torch.zeros((), device=weight.device if self.fused else "cpu")
            state |= {name: torch.zeros_like(weight) for name in ("exp_avg", "exp_avg_sq")}
        whole = weight, state["exp_avg"], state["exp_avg_sq"]
        if not gradient.is_sparse:
            self._adam(gradient, *whole, state["step"], group)
            return
        rows = gradient._indices()[0]
        # Autograd forgets that a gradient has each row once, and adding them up again is slow.
        if not rows.is_cpu or (rows.diff() <= 0).any():
            gradient = gradient.coalesce()
            rows = gradient.indices()[0]
        values, mean, square = touched = [tensor.index_select(0, rows) for tensor in whole]
        self._adam(gradient._values(), values, mean, square, state["step"], group)
        for tensor, updated in zip(whole, touched, strict=True):
            _in_wide_elements(tensor).index_copy_(0, rows, _in_wide_elements(updated))

    def _adam(
        self,
        gradient: torch.Tensor,
        weight: torch.Tensor,
        mean: torch.Tensor,
        square: torch.Tensor,
        step: torch.Tensor,
        group: dict[str, Any],
    ) -> None:
        adam(
            [weight], [gradient], [mean], [square], [], [step],
            fused=self.fused, amsgrad=False, maximize=False,
            lr=group["lr"], weight_decay=group["weight_decay"],
            beta1=self._recipe.momentum, beta2=self._recipe.beta2, eps=self._recipe.eps,
        )  # fmt: skip
