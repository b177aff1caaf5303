"""Picks the model's recipe and target for a data set, with the user's changes."""

from collections.abc import Callable
from functools import partial
from typing import Any

from suite.config import checks
from suite.core.errors import Refusal
from suite.core.schedule import SCHEDULES
from suite.core.spec import Recipe, Target

_share = partial(checks.number, maximum=1)
_FIELD_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "image_size": partial(checks.whole, minimum=4, maximum=4096),
    "batch_size": checks.whole,
    "epochs": checks.positive,
    "lr": checks.positive,
    "optimizer": partial(checks.choice, choices=("sgd", "adamw")),
    "momentum": partial(checks.number, maximum=0.9999),
    "beta2": partial(checks.number, maximum=0.99999),
    "eps": checks.positive,
    "nesterov": checks.flag,
    "weight_decay": checks.number,
    "decay_norm_and_bias": checks.flag,
    "lr_rule": partial(checks.choice, choices=("linear", "sqrt", "none")),
    "schedule": partial(checks.choice, choices=SCHEDULES),
    "warmup_share": _share,
    "warmup_start": _share,
    "decay_factor": _share,
    "decay_every_epochs": checks.positive,
    "label_smoothing": _share,
    "dropout": partial(checks.number, maximum=0.99),
    "bn_momentum": _share,
    "bn_eps": checks.positive,
    "zero_init": lambda _key, value: str(value or ""),
    "crop": partial(checks.choice, choices=("none", "shift", "resized")),
    "shift_px": partial(checks.whole, minimum=0),
    "crop_min_area": partial(checks.positive, maximum=1),
    "flip": checks.flag,
    "eval_crop": partial(checks.positive, maximum=1),
    "eval_every_epochs": checks.positive,
}


def recipe_for(config: dict[str, Any], dataset: str) -> Recipe:
    model = config["model"]
    base = model["recipes"].get(dataset) or model["recipes"][model["reference"]["dataset"]]
    values = {**base, **config["recipe"]}
    checks.known_keys("recipe.", values, _FIELD_CHECKS)
    recipe = Recipe(
        **{key: _FIELD_CHECKS[key](f"recipe.{key}", value) for key, value in values.items()}
    )
    if recipe.nesterov and recipe.momentum == 0:
        raise Refusal("Nesterov updates need momentum. Add recipe.nesterov=false.")
    return recipe


def target_for(config: dict[str, Any], dataset: str) -> Target | None:
    chosen = config["target"]
    if chosen == "none":
        return None
    if chosen is None:
        listed = config["model"].get("targets", {}).get(dataset)
        return Target(**listed) if listed else None
    if type(chosen) in (int, float) and 1 < chosen <= 100:
        raise Refusal(f"Accuracies run from 0 to 1. Did you mean target={chosen / 100:g}?")
    return Target(_share("target", chosen), "custom")
