"""Picks the model's recipe and target for a data set, with the user's changes."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from suite.config import values as v
from suite.config.entries import RecipeRule
from suite.config.language import method_of
from suite.config.schema import Config
from suite.config.task import metric_of, task_of
from suite.core.errors import Refusal, suggestion
from suite.core.quality import Metric
from suite.core.schedule import SCHEDULES
from suite.core.spec import Recipe, Target

# The types of the fields of Recipe that every task takes.
_GENERAL: dict[str, Any] = {
    "batch_size": v.Whole,
    "micro_batch": Annotated[int, v.whole(0, 10**6)],
    **dict.fromkeys(("epochs", "eval_every_epochs"), Annotated[float, v.positive(10**9)]),
    "optimizer": Literal["sgd", "adam", "adamw", "lazy_adam", "lars", "lamb"],
    "lr_rule": Literal["linear", "sqrt", "none"],
    "schedule": Literal[SCHEDULES],
    "momentum": Annotated[float, v.number(0, 0.9999)],
    "beta2": Annotated[float, v.number(0, 0.99999)],
    "dropout": Annotated[float, v.number(0, 0.99)],
    "decay_at_epochs": list[v.Number],
    **dict.fromkeys(
        ("lr", "eps", "decay_every_epochs", "trust_coefficient", "decay_power"), v.Positive
    ),
    **dict.fromkeys(("warmup_share", "warmup_start", "decay_factor", "final_lr_share"), v.Share),
    **dict.fromkeys(("weight_decay", "clip_norm"), v.Number),
    **dict.fromkeys(("nesterov", "decay_norm_and_bias"), v.Flag),
}
# Only a task that lists one of these takes it.
_ON_REQUEST: dict[str, Any] = {
    "image_size": Annotated[int, v.whole(4, 4096)],
    "batch_tokens": v.Whole,
    "bn_eps": v.Positive,
    "flip": v.Flag,
    "crop": Literal["none", "shift", "resized"],
    "zero_init": Annotated[str, BeforeValidator(lambda value: "" if value is None else value)],
    **dict.fromkeys(("bn_momentum", "label_smoothing"), v.Share),
    **dict.fromkeys(("shift_px", "cutout_px"), v.Natural),
    **dict.fromkeys(("crop_min_area", "eval_crop"), Annotated[float, v.positive(1)]),
}
_FIELDS = _GENERAL | _ON_REQUEST
_NETS_WITHOUT_DROPOUT = re.compile(
    r"suite\.trainers\.\w+\.nets\.(dcgan|densenet|mask_rcnn|mlp|resnet|resnet9|ssd):"
)


def recipes_for(config: Config, dataset: str) -> list[Recipe]:
    """One recipe for each phase. A later phase keeps every value that it does not state."""
    model = config.model
    base = model.recipes.get(dataset) or model.recipes.get(model.reference.dataset)
    if base is None:
        raise Refusal(f"The configuration lacks the key 'model.recipes.{dataset}'. Add it.")
    base = base | model.methods.get(method_of(config), {}) | model.recipe
    smaller = model.debug.recipe if config.size == "debug" else {}
    values = base | _optimizer_changes(config, base) | smaller | config.recipe
    later = v.validated(
        list[v.Free] | None, values.pop("later_phases", None), "recipe.later_phases"
    )
    phases = [values, *(values | changes for changes in later or [])]
    recipes = [_recipe(phase, task_of(model).recipe) for phase in phases]
    builder = model.nets.get(config.framework.id) or ""
    if any(recipe.dropout for recipe in recipes) and _NETS_WITHOUT_DROPOUT.match(builder):
        raise Refusal(f"{model.id} has no dropout layers. Leave recipe.dropout out.")
    return recipes


def _optimizer_changes(config: Config, base: dict[str, Any]) -> dict[str, Any]:
    """An optimizer needs its own rate and schedule, so only those that a model lists are offered."""
    if (chosen := config.optimizer) is None:
        return {}
    offered = {**config.model.optimizers, str(base.get("optimizer", "sgd")): {}}
    if chosen not in offered:
        raise Refusal(
            f"{config.model.id} has no recipe for optimizer={chosen}. "
            f"{suggestion(chosen, offered)} For your own, set recipe.optimizer and recipe.lr."
        )
    return {**offered[chosen], "optimizer": chosen}


def _recipe(values: dict[str, Any], rules: dict[str, RecipeRule | None]) -> Recipe:
    """`rules` holds the keys that the task adds."""
    v.refuse_unknown_keys("recipe.", values, [*_GENERAL, *rules])
    fields = {
        k: v.validated(_FIELDS[k], x, f"recipe.{k}") for k, x in values.items() if k in _FIELDS
    }
    options = {key: _option(key, values, rule) for key, rule in rules.items() if key not in _FIELDS}
    if "image_size" not in rules:
        fields["image_size"] = 0
    if fields.get("batch_tokens"):
        fields["batch_size"] = 1  # until the data tells how many samples that is
    if missing := {"image_size", "batch_size", "epochs", "lr"} - fields.keys():
        raise _missing(min(missing))
    recipe = Recipe(**fields, options=options)
    if recipe.nesterov and recipe.momentum == 0:
        raise Refusal("Nesterov updates need momentum. Add recipe.nesterov=false.")
    return recipe


def _missing(key: str) -> Refusal:
    return Refusal(f"The model's recipe lacks the key '{key}'. Add it, or type recipe.{key}=VALUE.")


def _option(key: str, values: dict[str, Any], rule: RecipeRule | None) -> Any:
    stated = rule.stated() if rule else {}
    if key not in values and "default" not in stated:
        raise _missing(key)
    limits = {name: stated[name] for name in ("minimum", "maximum") if name in stated}
    kinds = {
        "whole": Annotated[int, v.whole(**limits)],
        "number": Annotated[float, v.number(**limits)],
        "positive": Annotated[float, v.positive(limits.get("maximum", float("inf")))],
        "flag_or_auto": v.FlagOrAuto,
        **{"flag": v.Flag, "text": v.Label, "numbers": list[v.Number]},
    }
    kind = kinds[rule.check] if rule else v.Anything
    return v.validated(kind, values.get(key, stated.get("default")), f"recipe.{key}")


def target_for(config: Config, dataset: str) -> Target | None:
    """The typed target, or else the model's for this data set. `size=debug` has only the former."""
    chosen, metric = config.target, metric_of(task_of(config.model))
    if chosen == "none" or (chosen is None and config.size == "debug"):
        return None
    if chosen is not None:
        return Target(_goal(chosen, metric), "custom")
    listed = config.model.targets.get(dataset)
    return Target(_goal(listed.value, metric), listed.kind, listed.source) if listed else None


def _goal(value: float, metric: Metric) -> float:
    if metric.is_share and 1 < value <= 100:
        raise Refusal(f"Accuracies run from 0 to 1. Did you mean target={value / 100:g}?")
    if not metric.is_share and metric.name == "perplexity" and value < 1:
        raise Refusal(f"target={value} cannot be reached: a perplexity is at least 1.")
    return float(v.validated(v.Share if metric.is_share else v.Number, value, "target"))
