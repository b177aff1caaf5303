"""The learning rate at each step. One formula serves every framework."""

import math

from suite.core.spec import TrialSpec

SCHEDULES = ("cosine", "linear", "step", "constant")


def learning_rate(spec: TrialSpec, step: int) -> float:
    """A linear warm-up, then the recipe's decay. Past the recipe's end the last rate holds."""
    recipe, steps = spec.recipe, spec.recipe_steps
    step = min(step, steps - 1)
    warmup_steps = round(recipe.warmup_share * steps)
    if step < warmup_steps:
        rise = (step + 1) / warmup_steps
        return spec.peak_lr * (recipe.warmup_start + (1 - recipe.warmup_start) * rise)

    progress = (step - warmup_steps) / (steps - warmup_steps)
    if recipe.schedule == "cosine":
        return spec.peak_lr * (1 + math.cos(math.pi * progress)) / 2
    if recipe.schedule == "linear":
        return spec.peak_lr * (1 - progress)
    if recipe.schedule == "step":
        epoch = step * spec.batch_size / spec.prepared.train_samples
        return spec.peak_lr * recipe.decay_factor ** int(epoch / recipe.decay_every_epochs)
    return spec.peak_lr
