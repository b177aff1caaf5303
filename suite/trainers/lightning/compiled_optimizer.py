"""The recipe's optimizer as one compiled function, for `tuning.compiled_optimizer`.

PyTorch's own optimizers can be compiled only in their unfused form, which under loss scaling makes
the host wait at every step to learn of an overflow. Here the learning rate, the loss scale and the
overflow flag are tensors: nothing waits for them, and no value of theirs compiles anything again.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from suite.core.errors import is_out_of_memory
from suite.core.spec import Recipe
from suite.trainers.lightning.backends.base import compile_each_shape
from suite.trainers.lightning.group_optimizer import GroupOptimizer, Tensors, lamb_trust, lars_trust
from suite.trainers.tuning import first_line, refusal

# The compiler fuses operations over lists into a few kernels, however many tensors there are.
_add: Any = torch._foreach_add
_sub: Any = torch._foreach_sub
_mul: Any = torch._foreach_mul
_div: Any = torch._foreach_div


def _trusted(steps: Any, trust: Tensors) -> Any:
    return [step * each for step, each in zip(steps, trust, strict=True)]


class _Rule:
    """One group's update. Each rule gives what to subtract from the weights, and the new slots."""

    def __init__(self, recipe: Recipe, decay: float, is_matrix: bool) -> None:
        self.recipe, self.decay, self.is_matrix = recipe, decay, is_matrix

    def _decayed(self, steps: Any, weights: Tensors) -> Any:
        return _add(steps, _mul(weights, self.decay)) if self.decay else steps

    def _sgd(self, weights: Tensors, gradients: Any, slots: list[Tensors], lr: Tensor) -> Any:
        steps, momentum = self._decayed(gradients, weights), self.recipe.momentum
        if not slots:
            return _mul(steps, lr), []
        momenta = _add(_mul(slots[0], momentum), steps)
        steps = _add(steps, _mul(momenta, momentum)) if self.recipe.nesterov else momenta
        return _mul(steps, lr), [momenta]

    def _lars(self, weights: Tensors, gradients: Any, slots: list[Tensors], lr: Tensor) -> Any:
        steps = self._decayed(gradients, weights)
        if self.is_matrix:
            steps = _trusted(steps, lars_trust(weights, gradients, self.decay, self.recipe))
        momenta = _add(_mul(slots[0], self.recipe.momentum), _mul(steps, lr))
        return momenta, [momenta]

    def _adaptive(
        self, weights: Tensors, gradients: Any, slots: list[Tensors], lr: Tensor, count: Tensor
    ) -> Any:
        """Adam, AdamW and LAMB."""
        name, beta1, beta2 = self.recipe.optimizer, self.recipe.momentum, self.recipe.beta2
        if name == "adam":
            gradients = self._decayed(gradients, weights)
        means = _add(_mul(slots[0], beta1), _mul(gradients, 1 - beta1))
        squares = _add(_mul(slots[1], beta2), _mul(_mul(gradients, gradients), 1 - beta2))
        roots = _add(torch._foreach_sqrt(_div(squares, 1 - beta2**count)), self.recipe.eps)
        steps = _div(_div(means, 1 - beta1**count), roots)
        if name != "adam":
            steps = self._decayed(steps, weights)
        if name == "lamb" and self.is_matrix:
            steps = _trusted(steps, lamb_trust(weights, steps))
        return _mul(steps, lr), [means, squares]

    def apply(
        self,
        weights: Tensors,
        gradients: Any,
        slots: list[Tensors],
        lr: Tensor,
        count: Tensor,
        scale: Tensor | None,
        overflow: Tensor | None,
    ) -> None:
        """Updates `weights`, `slots` and `count` in place, unless `overflow` is set."""
        if scale is not None:
            gradients = _div(gradients, scale)
        if self.recipe.optimizer == "sgd":
            steps, new_slots = self._sgd(weights, gradients, slots, lr)
        elif self.recipe.optimizer == "lars":
            steps, new_slots = self._lars(weights, gradients, slots, lr)
        else:
            steps, new_slots = self._adaptive(weights, gradients, slots, lr, count + 1)
        results = [_sub(weights, steps), *new_slots, [count + 1]]
        for held, new in zip([weights, *slots, [count]], results, strict=True):
            if overflow is not None:
                new = [torch.where(overflow > 0, *pair) for pair in zip(held, new, strict=True)]
            torch._foreach_copy_(held, list(new))


class CompiledOptimizer(GroupOptimizer):
    """Gives the same updates as the recipe's uncompiled optimizer, up to rounding."""

    # GradScaler then leaves the gradients scaled, and sets `grad_scale` and `found_inf` on us.
    _step_supports_amp_scaling = True

    def __init__(self, groups: list[dict[str, Any]], recipe: Recipe) -> None:
        super().__init__(groups, recipe)
        self._rules = {
            group["is_matrix"]: _Rule(recipe, group["weight_decay"], group["is_matrix"])
            for group in self.param_groups
        }
        self._slot_names = {"sgd": ["momentum"] * bool(recipe.momentum), "lars": ["momentum"]}.get(
            recipe.optimizer, ["mean", "square"]
        )
        self._apply: Callable[..., None] = compile_each_shape(_Rule.apply, fullgraph=True)

    def _update(self, weights: Tensors, gradients: Tensors, group: dict[str, Any]) -> None:
        if "step" not in (state := self.state[group["params"][0]]):
            state["step"] = weights[0].new_zeros(())
        count = state["step"]
        try:
            self._apply(
                self._rules[group["is_matrix"]],
                # Under DDP, the compiler would cut a graph that takes parameters into buckets.
                [weight.detach() for weight in weights],
                gradients,
                [self._slots(weights, name) for name in self._slot_names],
                torch.full_like(count, group["lr"]),
                count,
                getattr(self, "grad_scale", None),
                getattr(self, "found_inf", None),
            )
        except Exception as error:
            if is_out_of_memory(error):
                raise
            cause = f"could not compile the step ({first_line(error)})"
            raise refusal("compiled_optimizer=true", cause) from error
