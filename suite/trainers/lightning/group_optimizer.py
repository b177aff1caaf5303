"""What our own optimizers share: the loop over groups, and the trust ratios of LARS and LAMB."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from suite.core.spec import Recipe

Tensors = list[Tensor]


class GroupOptimizer(torch.optim.Optimizer):
    """An optimizer that takes its settings from the recipe. A subclass updates one group."""

    def __init__(self, groups: Iterable[dict[str, Any]], recipe: Recipe) -> None:
        super().__init__(groups, {"lr": recipe.lr})
        self._recipe = recipe

    def step(self, closure: Any = None) -> Any:
        loss = closure() if closure else None
        with torch.no_grad():
            for group in self.param_groups:
                if weights := [p for p in group["params"] if p.grad is not None]:
                    self._update(weights, [p.grad for p in weights], group)
        return loss

    def _slots(self, weights: Tensors, name: str) -> Tensors:
        """Each weight's state of that name, which starts as zeros."""
        for weight in weights:
            if name not in self.state[weight]:
                self.state[weight][name] = torch.zeros_like(weight)
        return [self.state[weight][name] for weight in weights]

    def _update(self, weights: Tensors, gradients: Tensors, group: dict[str, Any]) -> None:
        raise NotImplementedError


def lars_trust(weights: Tensors, gradients: Tensors, decay: float, recipe: Recipe) -> Tensors:
    """The factor by which LARS scales each weight's step."""
    sizes, slopes = _norms(weights), _norms(gradients)
    bounds = torch.where(slopes > 0, slopes + decay * sizes, 0.0)
    return _ratios(sizes, bounds, recipe.trust_coefficient)


def lamb_trust(weights: Tensors, steps: Tensors) -> Tensors:
    """The factor by which LAMB scales each weight's step."""
    return _ratios(_norms(weights), _norms(steps), 1.0)


def _ratios(sizes: Tensor, bounds: Tensor, factor: float) -> Tensors:
    return list(torch.where((sizes > 0) & (bounds > 0), factor * sizes / bounds, 1.0).unbind())


def _norms(tensors: Tensors) -> Tensor:
    return torch.stack(torch._foreach_norm(tensors))
