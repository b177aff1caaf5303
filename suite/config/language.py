"""The keys that only language models take: `method`, `model.repo`, and their part of a recipe."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from suite.config.files import built_in_entry, options
from suite.config.schema import Config
from suite.core.errors import Refusal, suggestion
from suite.core.methods import METHODS
from suite.core.spec import Target, TrialSpec

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


def method_of(config: Config) -> str | None:
    """The typed method, or else the model's first. None for a model that lists no methods."""
    model, typed = config.model, config.method
    if typed is None or typed in model.methods:
        return typed or next(iter(model.methods), None)
    if not model.methods:
        raise Refusal(
            f"{model.id} takes no method. Leave it out, or choose a language model such as "
            "model=smollm2_135m."
        )
    raise Refusal(f"{model.id} has no method={typed}. {suggestion(typed, model.methods)}")


def with_language_settings(spec: TrialSpec, config: Config) -> TrialSpec:
    """Gives a language model's spec its method, its repository and activation checkpointing."""
    if (method := method_of(config)) is None:
        if config.model.repo or config.model.trust_remote_code:
            raise Refusal(f"{config.model.id} takes no model.repo. Type model=hf with it.")
        return spec
    repo, name = _repo(config), spec.model.name
    if not config.model.architecture:  # the repository is the model
        if config.size == "debug":
            raise Refusal(f"{config.model.id} has no size=debug. Type protocol=smoke instead.")
        name = f"{name}:{Path(repo).name if os.path.isabs(repo) else repo}"
    source = {"repo": repo, "trust_remote_code": config.model.trust_remote_code}
    # Checkpointing changes no update, so it is a label of its own and no part of the recipe.
    recipe_options = dict(spec.recipe.options)
    checkpointing = recipe_options.pop("activation_checkpointing")
    if not METHODS[method].has_adapters:
        _refuse_adapter_keys(config, method)
        del recipe_options["lora_rank"]
    return replace(
        spec,
        model=replace(spec.model, name=name, method=method, options=spec.model.options | source),
        recipe=replace(spec.recipe, options=recipe_options),
        activation_checkpointing=None if checkpointing == "auto" else checkpointing,
        target=_target(spec.target, config, method),
    )


def _repo(config: Config) -> str:
    """A folder as an absolute path, or else a name on the hub."""
    if not (repo := str(config.model.repo or "")):
        raise Refusal(
            f"model={config.model.id} needs model.repo=ORG/NAME, or model.repo=FOLDER for a "
            "model on this machine."
        )
    if os.path.isdir(folder := os.path.expanduser(repo)):
        return os.path.realpath(folder)
    if not _HUB_NAME.fullmatch(repo):
        raise Refusal(
            f"model.repo={repo} is neither a folder nor a name such as ORG/NAME. Give the folder "
            "that holds config.json, or the model's name on the Hugging Face hub."
        )
    return repo


def _refuse_adapter_keys(config: Config, method: str) -> None:
    for key in ("lora_rank", "dropout"):
        if config.recipe.get(key):
            raise Refusal(
                f"recipe.{key} belongs to LoRA's adapters, and method={method} has none. Leave it "
                "out, or type method=lora."
            )


def _target(target: Target | None, config: Config, method: str) -> Target | None:
    """A model's own target was set for its first method, on its own repository's weights."""
    if target is None or target.kind == "custom":
        return target
    if not METHODS[method].is_pretrained:
        return None
    model, first = config.model, next(iter(config.model.methods))
    shipped: dict[str, Any] = (
        built_in_entry("model", model.id) if model.id in options("model") else {}
    )
    if method != first:
        return replace(target, kind="provisional", source=f"set for method={first}")
    if model.repo != shipped.get("repo", model.repo):
        return replace(target, kind="provisional", source=f"set for {shipped['repo']}")
    return target
