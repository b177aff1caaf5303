"""A user's short YAML file, filled out to the form that the built-in ones have."""

import os
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

from suite.config import files
from suite.config.entries import HwEntry
from suite.config.task import task_entry
from suite.config.user_code import check_import_path, user_code
from suite.config.values import Free, Name, Text, refuse_other_choice, validated
from suite.core.errors import Refusal
from suite.core.own import DEFAULT_RECIPE
from suite.core.recipe import Recipe

Entry = dict[str, Any]
DEFAULT_DATASET = "override /dataset@_global_.dataset"
_READERS = {
    "images": "suite.data.readers.folders:read",
    "text": "suite.data.text.readers:plain",
    "masks": "suite.data.readers.masks:read",
}
_NETS_FORM = "Write nets: {lightning: 'MODULE:NAME'} for PyTorch, or nets: {keras: 'MODULE:NAME'}."
_SAMPLE_READER = "suite.data.own_source:read"
# These are null when all their lines are commented out, which counts as leaving them out.
_SECTIONS = ("architecture", "recipe", "options", "reference", "arguments")
_SYNTHETIC_CLASSES, _SYNTHETIC_SAMPLES = 10, 100_000


def open_folder(config_dir: Path) -> None:
    """Forgets the user's files of an earlier request, and refuses faults that spoil any request."""
    for remembered in (user_entry, task_entry, user_code, check_import_path):
        remembered.cache_clear()
    if not os.path.isdir(config_dir):
        raise Refusal(f"--config-dir {config_dir} is not a folder.")
    if (config_dir / "config.yaml").exists():
        raise Refusal(
            f"{config_dir / 'config.yaml'} has the name of the built-in configuration. Rename it, "
            "or move its keys into a file under sweep/."
        )
    for group in files.FOLDERS:
        files.options(group, config_dir)
    for path in files.user_files("hw", config_dir):  # any of them may name the device that is found
        user_entry("hw", path.absolute())


@cache
def user_entry(group: str, path: Path) -> tuple[str, Entry]:
    """A file's text and filled-out values. It is read once, so an edit cannot split a sweep."""
    text, entry = files.read_user_file(path)
    entry = {k: v for k, v in entry.items() if v is not None or k not in _SECTIONS}
    with files.naming_the_file(path):
        validated(list[Any], entry.get("defaults", []), "defaults")
        if group in ("model", "dataset", "hw"):
            entry = {"id": path.stem, **entry}
            name = validated(Name, entry["id"], "id")
            files.refuse_built_in_name(group, name, "Its id is")
            if name != path.stem and (path.parent / f"{name}.yaml").exists():
                raise Refusal(f"Its id is the name of {name}.yaml. Leave id out.")
        if group == "hw":
            HwEntry.of(entry, "hw")
        fill = {"model": _model, "dataset": _dataset, "sweep": _sweep}.get(group)
        return text, fill(entry, path) if fill else entry


def _section(entry: Entry, key: str) -> Entry:
    return dict(validated(Free, entry.get(key, {}), key))


def _inherits(entry: Entry) -> bool:
    return any(isinstance(item, str) and item != "_self_" for item in entry.get("defaults", []))


def _model(entry: Entry, path: Path) -> Entry:
    root, defaults = path.parents[1], list(entry.get("defaults", []))
    _check_usual_slips(entry, root)
    entry["config_dir"] = str(root)
    task = validated(Name, entry.get("task", "image_classification"), "task")
    starter = {} if _inherits(entry) else task_entry(task, root).for_user_models
    named = [d[DEFAULT_DATASET] for d in defaults if isinstance(d, dict) and DEFAULT_DATASET in d]
    dataset = entry.pop("dataset", None) or (named[0] if named else starter.get("dataset"))
    if dataset is not None:
        files.file_of("dataset", validated(Name, dataset, "dataset"), root)
        defaults += [] if named else [{DEFAULT_DATASET: dataset}]
    elif "target" in entry or not _inherits(entry):
        raise Refusal("It lacks the key 'dataset'. Name the data set that it trains on.")
    data = _dataset_entry(dataset, root) if dataset else {}
    dataset = data.get("id", dataset)
    if (target := entry.pop("target", None)) is not None:
        custom = {dataset: {"value": target, "kind": "custom"}}
        entry["targets"] = {**_section(entry, "targets"), **custom}
    if _inherits(entry):
        return {**entry, "defaults": defaults}

    if not entry.get("nets"):
        raise Refusal(f"It lacks the key 'nets'. {_NETS_FORM}")
    if "lightning" not in entry["nets"]:
        defaults.append({"override /framework@_global_.framework": next(iter(entry["nets"]))})
    options = {**starter.get("options", {}), **_section(entry, "options")}
    tokenizer = validated(Free, options.get("tokenizer", {}), "options.tokenizer")
    reference = {
        "dataset": dataset,
        "classes": tokenizer.get("vocabulary") or data.get("classes") or _SYNTHETIC_CLASSES,
        "train_samples": _SYNTHETIC_SAMPLES,
    }
    if (tokenizer.get("repo") or tokenizer.get("path")) and task_entry(task, root).extra == "text":
        del reference["classes"]  # only the tokenizer's own files tell its size
    reference |= _section(entry, "reference")
    fallback = validated(Name, reference["dataset"], "reference.dataset")
    recipes = {fallback: {**DEFAULT_RECIPE, **starter.get("recipe", {})}}
    return {
        **{"version": 1, "task": task, "architecture": {}, **entry},
        **{"defaults": defaults, "options": options, "reference": reference},
        "recipes": recipes | _section(entry, "recipes"),
    }


def _check_usual_slips(entry: Entry, root: Path) -> None:
    for key in (field.name for field in fields(Recipe) if field.name != "options"):
        if key in entry:
            raise Refusal(f"'{key}' belongs to the recipe. Write recipe: {{{key}: {entry[key]}}}.")
    nets = entry.get("nets") or {}
    if not isinstance(nets, dict) or nets.keys() & {"torch", "pytorch", "tensorflow", "tf"}:
        raise Refusal(f"nets={nets} names none of the suite's frameworks. {_NETS_FORM}")
    for framework in nets:
        refuse_other_choice("nets", framework, files.options("framework", root))
    if isinstance(dataset := entry.get("dataset"), dict) or "/" in str(dataset):
        raise Refusal(
            f"'dataset' takes a name. Describe the data in {root / 'dataset/NAME.yaml'}, as in "
            "path: FOLDER, and write dataset: NAME."
        )
    if type(target := entry.get("target", 0)) not in (int, float, type(None)):
        raise Refusal(f"target={target} must be a number; accuracies run from 0 to 1.")


def _dataset_entry(name: str, root: Path) -> Entry:
    path = files.file_of("dataset", name, root)
    is_users = path.parent == root / "dataset"
    return user_entry("dataset", path)[1] if is_users else files.built_in_entry("dataset", name)


def _dataset(entry: Entry, path: Path) -> Entry:
    entry["config_dir"] = str(path.parents[1])
    if isinstance(given := entry.get("path"), str) and "${" not in given:
        entry["path"] = str(path.parent / os.path.expanduser(validated(Text, given, "path")))
    if _inherits(entry):
        return entry
    kind = validated(Name, entry.get("kind", "images"), "kind")
    filled: Entry = {"path": None, "feed": "auto"}
    if "samples" in entry:
        refuse_other_choice("kind", kind, ("images", "text", "arrays"))
        filled |= {"reader": _SAMPLE_READER, "arguments": {}}
    elif "reader" not in entry:
        if kind not in _READERS:
            raise Refusal(
                f"kind: {kind} needs the key 'samples' or 'reader'. Without them, kind is "
                f"{' or '.join(_READERS)}."
            )
        filled |= {"reader": _READERS[kind], "obtain": f"{path.name} names no path."}
        filled |= {"held_out_share": 0.2} if kind == "masks" else {}
    return filled | entry


def _sweep(entry: Entry, _path: Path) -> Entry:
    grid = _section(entry, "grid")
    return {**entry, "grid": {key: _typed(values, ",") for key, values in grid.items()}}


def _typed(value: Any, separator: str = "") -> str:
    """A value as it is typed on the command line. The outermost list holds the values to sweep over."""
    if isinstance(value, list):
        joined = ",".join(map(_typed, value))
        return joined if separator else f"[{joined}]"
    return "null" if value is None else str(value)
