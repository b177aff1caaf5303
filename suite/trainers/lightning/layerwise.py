"""LARS and LAMB, which PyTorch lacks. Both scale a tensor's step by its norm over the step's.

Norm layers and biases are not scaled, as in MLPerf's references.
"""

from typing import Any

import torch

from suite.trainers.lightning.group_optimizer import GroupOptimizer, Tensors, lamb_trust, lars_trust


class Lars(GroupOptimizer):
    """LARS, with the learning rate inside the momentum as in the paper (You et al. 2017)."""

    def _update(self, weights: Tensors, gradients: Tensors, group: dict[str, Any]) -> None:
        decay, momenta = group["weight_decay"], self._slots(weights, "momentum")
        steps = list(torch._foreach_add(gradients, weights, alpha=decay))
        if group["is_matrix"]:
            torch._foreach_mul_(steps, lars_trust(weights, gradients, decay, self._recipe))
        torch._foreach_mul_(momenta, self._recipe.momentum)
        torch._foreach_add_(momenta, steps, alpha=group["lr"])
        torch._foreach_sub_(weights, momenta)


class Lamb(GroupOptimizer):
    """LAMB, with Adam's bias correction (You et al. 2020)."""

    def _update(self, weights: Tensors, gradients: Tensors, group: dict[str, Any]) -> None:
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
            torch._foreach_mul_(steps, lamb_trust(weights, steps))
        torch._foreach_add_(weights, steps, alpha=-group["lr"])
