"""The recipe's optimizer, fused."""

import torch

from suite.core.spec import Recipe


def build_optimizer(net: torch.nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    trained = [parameter for parameter in net.parameters() if parameter.requires_grad]
    decayed = [p for p in trained if p.ndim > 1 or recipe.decay_norm_and_bias]
    spared = [p for p in trained if p.ndim <= 1 and not recipe.decay_norm_and_bias]
    groups = [
        {"params": parameters, "weight_decay": decay}
        for parameters, decay in ((decayed, recipe.weight_decay), (spared, 0.0))
        if parameters
    ]
    if recipe.optimizer == "adamw":
        betas = (recipe.momentum, recipe.beta2)
        return torch.optim.AdamW(groups, recipe.lr, betas, recipe.eps, fused=True)
    return torch.optim.SGD(groups, recipe.lr, recipe.momentum, nesterov=recipe.nesterov, fused=True)


def zero_state(optimizer: torch.optim.Optimizer) -> None:
    """Zeros are a fresh optimizer's state, and keep its memory allocated."""
    for state in optimizer.state.values():
        for value in state.values():
            if isinstance(value, torch.Tensor):
                value.zero_()
