"""LARS and LAMB, which PyTorch lacks. Both scale a tensor's step by its norm over the step's.

Norm layers and biases are not scaled, as in MLPerf's references.
"""

from typing import Any

import torch

from suite.core.spec import Recipe


def _scale_by_trust(
    steps: list[torch.Tensor], weight_norms: torch.Tensor, step_norms: torch.Tensor, factor: float
) -> None:
    is_defined = (weight_norms > 0) & (step_norms > 0)
    trust = torch.where(is_defined, factor * weight_norms / step_norms, 1.0)
    torch._foreach_mul_(steps, trust.unbind())


def _norms(tensors: list[torch.Tensor]) -> torch.Tensor:
    return torch.stack(torch._foreach_norm(tensors))


class _Layerwise(torch.optim.Optimizer):
    def __init__(self, groups: list[dict[str, Any]], recipe: Recipe) -> None:
        super().__init__(groups, {"lr": recipe.lr})
        self._recipe = recipe

    def step(self, closure: Any = None) -> Any:
        loss = closure() if closure else None
        with torch.no_grad():
            for group in self.param_groups:
                if weights := [p for p in group["params"] if p.grad is not None]:
                    self._update(weights, [p.grad for p in weights], group)
        return loss

    def _slots(self, weights: list[torch.Tensor], name: str) -> list[torch.Tensor]:
        for weight in weights:
            if name not in self.state[weight]:
                self.state[weight][name] = torch.zeros_like(weight)
        return [self.state[weight][name] for weight in weights]

    def _update(
        self, weights: list[torch.Tensor], gradients: list[torch.Tensor], group: dict[str, Any]
    ) -> None:
        raise NotImplementedError


class Lars(_Layerwise):
    """LARS, with the learning rate inside the momentum as in the paper (You et al. 2017)."""

    def _update(
        self, weights: list[torch.Tensor], gradients: list[torch.Tensor], group: dict[str, Any]
    ) -> None:
        decay, momenta = group["weight_decay"], self._slots(weights, "momentum")
        steps = list(torch._foreach_add(gradients, weights, alpha=decay))
        if group["is_matrix"]:
            sizes, slopes = _norms(weights), _norms(gradients)
            bounds = torch.where(slopes > 0, slopes + decay * sizes, 0.0)
            _scale_by_trust(steps, sizes, bounds, self._recipe.trust_coefficient)
        torch._foreach_mul_(momenta, self._recipe.momentum)
        torch._foreach_add_(momenta, steps, alpha=group["lr"])
        torch._foreach_sub_(weights, momenta)


class Lamb(_Layerwise):
    """LAMB, with Adam's bias correction (You et al. 2020)."""

    def _update(
        self, weights: list[torch.Tensor], gradients: list[torch.Tensor], group: dict[str, Any]
    ) -> None:
        recipe = self._recipe
        means, squares = self._slots(weights, "mean"), self._slots(weights, "square")
        count = self.state[weights[0]].setdefault("step", torch.zeros(())).add_(1).item()
        torch._foreach_lerp_(means, gradients, 1 - recipe.momentum)
        torch._foreach_mul_(squares, recipe.beta2)
        torch._foreach_addcmul_(squares, gradients, gradients, 1 - recipe.beta2)

        # The gradients' memory is free now, and holds the steps.
        steps, root = gradients, (1 - recipe.beta2**count) ** 0.5
        torch._foreach_copy_(steps, squares)
        torch._foreach_sqrt_(steps)
        torch._foreach_add_(steps, recipe.eps * root)
        torch._foreach_reciprocal_(steps)
        torch._foreach_mul_(steps, means)
        torch._foreach_mul_(steps, root / (1 - recipe.momentum**count))
        if group["weight_decay"]:
            torch._foreach_add_(steps, weights, alpha=group["weight_decay"])
        if group["is_matrix"]:
            _scale_by_trust(steps, _norms(weights), _norms(steps), 1.0)
        torch._foreach_add_(weights, steps, alpha=-group["lr"])
