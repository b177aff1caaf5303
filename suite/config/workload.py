"""The config's model and data set, ours or the user's, as parts of a spec."""

import json
from pathlib import Path
from typing import Any

from suite.config.entries import ModelEntry
from suite.config.schema import Config
from suite.config.task import is_user_task, task_code, task_of
from suite.config.user_code import check_import_path, user_code
from suite.config.values import Label, import_path, validated
from suite.core.errors import Refusal
from suite.core.imports import is_ours
from suite.core.own import OwnCode
from suite.core.spec import Dataset, Model, Protocol, TaskCode

_NOT_OPTIONS = {"id", "description", "reader", "path", "feed", "kind", "config_dir", "named_by"}
# The data's fingerprint covers what these name, and their paths differ between machines.
_DATA_OPTIONS = ("tokenizer", "features_path")


def model_of(config: Config, protocol: Protocol) -> Model:
    """The network for the cell's framework and size. Only a full run gets pretrained weights."""
    model, framework, is_debug = config.model, config.framework.id, config.size == "debug"
    if framework not in model.nets:
        raise Refusal(f"{model.id} runs on {' and '.join(model.nets)}, not on {framework}.")
    paths, root = _import_paths(model, framework), model.config_dir
    if root:
        is_elsewhere = config.launcher.name != "local" or bool(config.framework.python)
        for key, path in paths.items():
            check_import_path(root, key, path, is_elsewhere)
    for_task = {"loss": f"task.loss.{framework}", "score": "task.metric.score"}
    if not is_ours(paths["task.prepare"]):
        for_task["prepare"] = "task.prepare"
    pretrained = model.pretrained if protocol.name == "full" and not is_debug else None
    return Model(
        name=f"{model.id}_debug" if is_debug else model.id,
        version=model.version,
        task=model.task,
        net=paths[f"model.nets.{framework}"],
        pretrained=pretrained.stated() if pretrained else None,
        architecture=model.architecture | (model.debug.architecture if is_debug else {}),
        init=paths.get("model.init"),
        options=model.options | {name: paths[k] for name, k in for_task.items() if k in paths},
        code=_model_code(model, root) if root else None,
    )


def on_lightning(composed: dict[str, Any], protocol: Protocol) -> tuple[Model, TaskCode]:
    """The PyTorch twin of a cell's network, on which `suite plan` sizes both."""
    twin = Config.of({**composed, "framework": {**composed["framework"], "id": "lightning"}})
    return model_of(twin, protocol), task_code(twin)


def trainer_of(config: Config, model: Model) -> str:
    """The trainer's import path. Users' networks and tasks have a trainer of their own."""
    is_users = model.code and (not is_ours(model.net) or is_user_task(model.task))
    return (config.framework.own_trainer if is_users else None) or config.framework.trainer


def _import_paths(model: ModelEntry, framework: str | None = None) -> dict[str, str]:
    """The import paths of the model and its task by config key, for one framework or for all."""
    task = task_of(model)
    paths = {
        "model.init": model.init,
        "task.prepare": task.prepare,
        "task.batches": task.batches,
        "task.metric.score": task.metric.score,
    }
    for key, by_framework in {
        "model.nets": model.nets,
        "model.objectives": model.objectives,
        "task.objectives": task.objectives,
        "task.loss": task.loss,
    }.items():
        paths |= {f"{key}.{n}": path for n, path in by_framework.items() if framework in (None, n)}
    return {key: import_path(path) for key, path in paths.items() if path}


def _model_code(model: ModelEntry, root: Path) -> OwnCode:
    """The user's code behind a model. One digest covers all its frameworks, so their results compare."""
    paths = {k: p for k, p in _import_paths(model).items() if k[:5] == "model" or not is_ours(p)}
    options = {key: value for key, value in model.options.items() if key not in _DATA_OPTIONS}
    pretrained = {**(model.pretrained.stated() if model.pretrained else {}), "path": None}
    metric, reference = task_of(model).metric.stated(), model.reference.stated()
    settings = [paths, model.task, metric, options, reference, pretrained]
    # An installed library that only gives the score or the loss stays out of the digest, like a framework.
    named = tuple(p for key, p in paths.items() if not key.startswith(("task.metric", "task.loss")))
    return user_code(root, tuple(paths.values()), named, json.dumps(settings, sort_keys=True))


def dataset_of(config: Config) -> Dataset:
    """Where the cell's data comes from. Synthetic data takes the model's reference shapes."""
    entry, model = config.dataset, config.model
    if entry.reader is None:
        smaller = model.debug.reference.stated() if config.size == "debug" else {}
        return Dataset(entry.id, None, options=model.reference.stated() | smaller)
    name, options, code = entry.id, entry.model_dump(exclude=_NOT_OPTIONS, exclude_unset=True), None
    if options.get("name", "") is None:
        raise Refusal(f"dataset={name} needs the set's name, as in dataset.name=mnist.")
    named_by = "name" if "name" in options else entry.named_by
    if named_by and (variant := getattr(entry, named_by, None)) is not None:
        name = f"{name}:{validated(Label, variant, f'dataset.{named_by}')}"
    if entry.kind not in (kinds := task_of(model).data):
        raise Refusal(
            f"{model.id} trains on {' or '.join(kinds)}, but {name} holds {entry.kind}. "
            "Leave dataset out for the model's own, or see: python -m suite list dataset"
        )
    key, path = "samples" if entry.samples else "reader", import_path(entry.samples or entry.reader)
    if entry.config_dir and not is_ours(path):
        check_import_path(entry.config_dir, f"dataset.{key}", path)
        code = user_code(entry.config_dir, (path,), (path,))
        # The options name the entry in the cache, so edited code reads the data again.
        options |= {key: path, "code": code.digest, "kind": entry.kind}
    elif entry.samples:
        raise Refusal("dataset.samples belongs in a file of your own, under --config-dir.")
    reader = import_path(entry.reader)
    return Dataset(name, reader, entry.path, entry.feed, options, entry.kind, code)
