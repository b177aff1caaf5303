"""The recipe's optimizer: fused, or compiled."""

import torch

from suite.core.spec import Recipe
from suite.trainers.lightning.compiled_optimizer import CompiledOptimizer
from suite.trainers.lightning.layerwise import Lamb, Lars
from suite.trainers.lightning.lazy_adam import LazyAdam


def build_optimizer(
    net: torch.nn.Module, recipe: Recipe, fused: bool = True, compiled: bool = False
) -> torch.optim.Optimizer:
    """Builds the recipe's optimizer for the trainable weights, with matrices and vectors apart."""
    trained = [parameter for parameter in net.parameters() if parameter.requires_grad]
    groups = [
        {
            "params": parameters,
            "weight_decay": recipe.weight_decay if is_matrix or recipe.decay_norm_and_bias else 0.0,
            "is_matrix": is_matrix,
        }
        for is_matrix in (True, False)
        if (parameters := [p for p in trained if (p.ndim > 1) == is_matrix])
    ]
    if compiled:
        return CompiledOptimizer(groups, recipe)
    if recipe.optimizer in ("lars", "lamb"):
        return (Lars if recipe.optimizer == "lars" else Lamb)(groups, recipe)
    if recipe.optimizer == "lazy_adam":
        return LazyAdam(groups, recipe, fused)
    if recipe.optimizer in ("adam", "adamw"):
        adam = torch.optim.AdamW if recipe.optimizer == "adamw" else torch.optim.Adam
        return adam(groups, recipe.lr, (recipe.momentum, recipe.beta2), recipe.eps, fused=fused)
    return torch.optim.SGD(
        groups, recipe.lr, recipe.momentum, nesterov=recipe.nesterov, fused=fused
    )


def step_kind(optimizer: torch.optim.Optimizer) -> str:
    """How it computes an update, for the result's `observed`: compiled, fused or unfused."""
    if isinstance(optimizer, CompiledOptimizer):
        return "compiled"
    is_fused = (
        optimizer.fused if isinstance(optimizer, LazyAdam) else optimizer.defaults.get("fused")
    )
    return "fused" if is_fused else "unfused"


def clip_gradients(
    optimizer: torch.optim.Optimizer, most: float, scaler: torch.amp.GradScaler | None = None
) -> None:
    """Clips the optimizer's gradients in place to a joint norm of `most`, without a sync.

    They may still carry the `scaler`'s loss scale: the limit applies to the unscaled norm.
    """
    weights = [p for group in optimizer.param_groups for p in group["params"] if p.grad is not None]
    norm = torch.nn.utils.get_total_norm([p.grad for p in weights], foreach=None)
    if scaler:
        norm = norm / scaler.scale(torch.ones_like(norm))
    torch.nn.utils.clip_grads_with_norm_(weights, most, norm)


def zero_state(optimizer: torch.optim.Optimizer) -> None:
    """Zeroes the state in place, which makes the optimizer fresh and keeps its memory allocated."""
    for state in optimizer.state.values():
        for value in state.values():
            if isinstance(value, torch.Tensor):
                value.zero_()
