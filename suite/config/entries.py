"""What the file of a model, a data set, a device or a task may hold."""

import math
import os
import re
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from suite.config import files
from suite.config import values as v
from suite.core.errors import Refusal
from suite.core.methods import METHODS
from suite.core.spec import PRECISIONS
from suite.hardware.catalog import KINDS


def _pattern(value: str) -> str:
    if "\b" in value:
        raise ValueError("has \\b in double quotes, which is a backspace. Use single quotes")
    try:
        re.compile(value)
    except (re.error, OverflowError) as error:
        raise ValueError(f"is not a regular expression: {error}") from None
    return value


def _folder(value: Any) -> Any:
    if not isinstance(value, str) or not os.path.isdir(value):
        raise ValueError("is set by --config-dir. Leave it out")
    return value


Precision = Literal[PRECISIONS]  # type: ignore[valid-type]
MethodName = Literal[tuple(METHODS)]  # type: ignore[valid-type]
_Kind = Literal[KINDS]  # type: ignore[valid-type]
_ANY_CASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
_Pattern = Annotated[v.String, AfterValidator(_pattern)]
_Count = Annotated[int, v.whole(1, 2**63 - 1)]
_Signed = Annotated[float, v.number(-math.inf)]
# A whole number stays one, because a trial's digest tells 1 from 1.0.
_Milestone = Annotated[Annotated[int, v.whole(-(2**53), 2**53)] | _Signed, v.Must("a number")]


class GroupEntry(v.Table):
    """The keys that a file of any config group has."""

    id: v.Name
    description: v.Anything = None


class _Placed(GroupEntry):
    config_dir: Annotated[Path | None, BeforeValidator(_folder)] = v.UNSET  # of a user's file


class _Tokenizer(v.Table):
    repo: v.Text | None = None
    path: v.Text | None = None
    train: Literal["words", "bpe", "wordpiece"] | None = None
    vocabulary: Annotated[int, v.whole(1, 10**7)] | None = None
    special_tokens: list[v.String] = v.UNSET
    lowercase: v.Flag = v.UNSET


class _Options(v.Table):
    tokenizer: _Tokenizer = v.UNSET
    features_path: v.Text | None = None


class _Shapes(v.Table):
    dataset: v.Name = v.UNSET
    classes: _Count = v.UNSET
    train_samples: _Count = v.UNSET
    params: _Count = v.UNSET
    mean_length: _Count = v.UNSET
    most_objects: _Count = v.UNSET
    features: _Count = v.UNSET
    sample_features: _Count = v.UNSET
    sample_labels: _Count = v.UNSET
    inputs: list[v.Whole] = v.UNSET
    targets: list[v.Whole] = v.UNSET


class _Reference(_Shapes):
    dataset: v.Name


class _Debug(v.Table):
    architecture: v.Free = {}
    recipe: v.Free = {}
    reference: _Shapes = _Shapes.model_construct()


class _Pretrained(v.Table):
    repo: v.String
    convert: v.ImportPath
    path: v.Text | None = None


class _Target(v.Table):
    value: _Signed
    kind: Literal["published", "calibrated", "provisional", "custom"]
    source: v.Text = ""


class ModelEntry(_Placed):
    """A file in model/. Of its recipes, optimizers and sampling, only the chosen are validated."""

    version: v.Whole
    task: v.Name
    nets: dict[str, v.ImportPath]
    reference: _Reference
    recipes: dict[str, v.Free]
    objectives: dict[str, v.ImportPath] = {}
    init: v.ImportPath | None = None
    extra: v.Name | None = None
    architecture: v.Free = {}
    options: v.Free = {}
    recipe: v.Free = {}
    sampling: v.Free = {}
    optimizers: dict[str, v.Free] = {}
    debug: _Debug = _Debug.model_construct()
    milestones: list[_Milestone] = []
    pretrained: _Pretrained | None = None
    targets: dict[str, _Target] = {}
    # Of a language model.
    methods: dict[MethodName, v.Free] = {}  # type: ignore[valid-type]
    repo: Annotated[v.Text, AfterValidator(lambda value: str(value))] | None = None
    trust_remote_code: v.Flag = False

    @model_validator(mode="after")
    def _check_what_built_in_code_reads(self) -> Self:
        if self.task in files.options("task"):
            _Options.of(self.options, "model.options")
        ours = files.built_in_entry("model", self.id) if self.id in files.options("model") else {}
        for prefix, arguments, shipped in (
            ("model", self.architecture, ours),
            ("model.debug", self.debug.architecture, ours.get("debug", {})),
        ):
            for key, value in arguments.items():
                kind = _type_like(shipped.get("architecture", {}).get(key))
                v.validated(kind, value, f"{prefix}.architecture.{key}")
        return self


def _type_like(shipped: Any) -> Any:
    """An argument of a built-in network keeps the type that the model's file gives it."""
    if isinstance(shipped, list):
        return list[_type_like(shipped[0] if shipped else None)]  # type: ignore[misc]
    if type(shipped) is int:
        return Annotated[int, v.whole(min(1, shipped))]
    return {bool: v.Flag, float: v.Number, str: v.String, dict: v.Free}.get(
        type(shipped), v.Anything
    )


class _Download(v.Table):
    url: v.Text
    md5: v.Text


class DatasetEntry(_Placed, extra="allow"):
    """A file in dataset/. Its other keys are options for its reader."""

    reader: v.ImportPath | None  # None for synthetic data
    kind: v.Name = "images"
    named_by: v.Name = v.UNSET
    path: v.AbsolutePath | None = None
    feed: Literal["auto", "decoded", "jpeg"] = "auto"
    classes: Annotated[int, v.whole(1, 10**8)] | None = None
    train_samples: _Count = v.UNSET
    eval_samples: _Count = v.UNSET
    obtain: v.Text = v.UNSET
    installed_at: v.Text = v.UNSET
    downloads: list[_Download] = v.UNSET
    samples: v.ImportPath = v.UNSET
    arguments: v.Free = v.UNSET

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        """A built-in reader takes the keys that our files give it. A user's takes any."""
        options = v.validated(v.Free, self.model_extra, "dataset")
        if options and (self.reader or "suite.").startswith("suite."):
            known = {*DatasetEntry.model_fields, *_keys_of_reader(self.reader)}
            v.refuse_unknown_keys("dataset.", options, known)
            for key, value in options.items():
                v.validated(_READER_OPTIONS.get(key, v.Anything), value, f"dataset.{key}")
        return self


_READER_OPTIONS: dict[str, Any] = {
    "held_out_share": Annotated[float, v.number(0, 0.99)],
    **dict.fromkeys(("eval_one_in", "labels", "features"), v.Whole),
    "seed": v.Natural,
    "check_options": v.ImportPath,
    "ignore_eval_files": v.Flag,
    "first_labels": list[v.Natural],
    "overfit_images": list[Annotated[int, v.whole(0, 2**63 - 1)]] | None,
    "train_articles": list[v.Text] | None,
    "usual_direction": list[v.String],
    **dict.fromkeys(("name", "tfds_name", "source", "target", "bleu_tokenizer"), v.Text | None),
    **dict.fromkeys(("train_split", "eval_split", "train_file", "eval_file"), v.Text | None),
    **dict.fromkeys(("train_annotations", "eval_annotations", "files"), v.Text | None),
}


@cache
def _keys_of_reader(reader: str | None) -> set[str]:
    entries = (files.built_in_entry("dataset", name) for name in files.options("dataset"))
    return {key for entry in entries if entry["reader"] == reader for key in entry}


class _Variant(v.Table):
    name: v.String
    pattern: _Pattern
    memory_gb: v.Positive | None = None
    tdp_w: v.Positive | None = None
    bandwidth_gb_s: v.Positive | None = None
    peak_tflops: dict[Precision, v.Positive] = {}


class HwEntry(GroupEntry):
    """A file in hw/. The catalog of devices relies on this validation, and has none of its own."""

    defaults: v.Anything = None
    kind: Annotated[_Kind, _ANY_CASE] | None = None
    patterns: list[_Pattern] = []
    precisions: list[Annotated[Precision, _ANY_CASE]] = []
    variants: list[_Variant] = []
    retired: v.Text | None = None
    sources: dict[str, v.Text] = {}

    @model_validator(mode="after")
    def _needs_patterns(self) -> Self:
        if self.patterns or self.defaults or self.id in ("auto", "cpu"):
            return self
        raise Refusal("hw.patterns is missing. List how drivers name the device, as in ['A10G'].")


class _Metric(v.Table):
    name: v.String
    score: v.ImportPath = v.UNSET
    lower_is_better: v.Flag = v.UNSET
    is_share: v.Flag = v.UNSET


class RecipeRule(v.Table):
    """How a task validates a recipe's key that only this task has."""

    check: Literal["whole", "number", "positive", "flag", "flag_or_auto", "text", "numbers"]
    minimum: _Signed = v.UNSET
    maximum: _Signed = v.UNSET
    default: v.Anything = v.UNSET


class TaskEntry(v.Table):
    """A file in task/. The defaults serve a task that names only a loss and a score."""

    metric: _Metric
    description: v.Anything = None
    data: list[v.Name] = ["arrays"]
    prepare: v.ImportPath = "suite.data.prepare_arrays:prepare"
    batches: v.ImportPath = "suite.tasks.supervised:Supervised"
    objectives: dict[str, v.ImportPath] = {}
    loss: dict[str, v.ImportPath] = {}
    extra: v.Name | None = None
    recipe: dict[str, RecipeRule | None] = {}
    architecture: dict[str, str] = {}  # the model's keys that the task reads, with their meanings
    for_user_models: v.Free = {}  # the data set, recipe and options of a model that states none
