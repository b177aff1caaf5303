"""The labels that results are compared along, and how two results differ in them."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from suite.core.errors import Refusal, suggestion
from suite.core.result import COMPARISON_KEY, Result

Labels = Mapping[str, Any]
_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)

# An experiment or a sweep tells results apart only when it is the axis.
AXES = (*COMPARISON_KEY, "software", "experiment", "sweep_id")
MACHINE = ("hw", "system", "device_name")
# What a user may tune to get the best out of a machine, without changing the work done.
TUNABLE = (
    *("framework", "precision", "batch_size", "accumulate", "compile", "layout", "threads"),
    *("isa", "kernels", "tuning", "strategy", "activation_checkpointing", "variables"),
)
# What a trial that stopped early may never have learned about itself.
LEARNED_LATE = (
    "data_fingerprint",
    "feed",
    "accumulate",
    "compile",
    "activation_checkpointing",
    "system",
    "device_name",
    "software",
)

_WORK = (
    *("method", "sequence_length", "lora_rank", "dataset", "data_fingerprint", "feed", "protocol"),
    *("target", "workload_version", "recipe"),
)
# Every label, those that matter most to a fair comparison first.
_LEADING = ("model", "publisher", *_WORK, *MACHINE, "software", "devices", "nodes", *TUNABLE)
LABELS = tuple(dict.fromkeys((*_LEADING, *COMPARISON_KEY)))

_WORDS = {
    "isa": "instruction set",
    "hw": "hardware",
    "accumulate": "accumulation",
    "compile": "compilation",
    "sweep_id": "sweep",
    "lora_rank": "LoRA rank",
}

# Labels that cannot but change with another, so that naming the one covers them.
_FOLLOWERS = {
    "model": ("workload_version", "recipe", "target"),
    # Pretrained weights are part of the fingerprint, and method=pretrain has none.
    "method": ("recipe", "lora_rank", "target", "data_fingerprint"),
    **dict.fromkeys(("sequence_length", "lora_rank"), ("recipe",)),
    "dataset": ("data_fingerprint",),
    "protocol": ("target",),
    "hw": ("system", "device_name", "software"),
    "system": ("device_name", "software"),
    "framework": ("software",),
}
_FREED_BY_AXIS = {
    **_FOLLOWERS,
    "system": (*MACHINE, "software"),
    "devices": ("nodes",),
    "nodes": ("devices",),
    **dict.fromkeys(("experiment", "sweep_id"), ("software",)),
}


def by_key(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    """The items under their keys, in the order in which each key first appears."""
    groups: dict[_Key, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def grouped(items: Iterable[_Item], key: Callable[[_Item], Hashable]) -> list[list[_Item]]:
    """The groups of `by_key`, without their keys."""
    return list(by_key(items, key).values())


def check_axis(axis: str) -> str:
    """The axis itself, or a refusal that offers the nearest."""
    if axis not in AXES:
        raise Refusal(f"Results cannot be compared by '{axis}'. {suggestion(axis, AXES)}")
    return axis


def free_labels(axis: str) -> frozenset[str]:
    """What may differ between results that are like for like along this axis."""
    return frozenset((axis, *_FREED_BY_AXIS.get(axis, ())))


def labels_of(result: Result, axis: str | None = None) -> dict[str, Any]:
    """A result's labels, with the axis among them. `machines.py` fills in the software."""
    labels = {name: getattr(result, name, None) for name in LABELS}
    labels["device_name"] = result.observed.get("device_name")
    if result.source == "published":
        labels["publisher"] = (result.origin or "an unnamed source").partition(":")[0]
    if axis and axis not in labels:
        labels[axis] = getattr(result, axis)
    return labels


def differing(one: Labels, other: Labels, ignored: Iterable[str] = ()) -> tuple[str, ...]:
    """The labels known to differ. A publisher's silence, or a failed trial's, is no difference."""
    skipped, found = set(ignored), []
    is_published = one["publisher"] or other["publisher"]
    for name in LABELS:
        if name in skipped or one[name] == other[name]:
            continue
        may_be_unknown = name in LEARNED_LATE or (is_published and name != "publisher")
        if not (may_be_unknown and None in (one[name], other[name])):
            found.append(name)
            skipped.update(_FOLLOWERS.get(name, ()))
    return tuple(found)


def label_words(name: str) -> str:
    """A label's name for readers who do not know the command line."""
    return _WORDS.get(name, name.replace("_", " "))


def differ_text(names: Sequence[str]) -> str:
    """As in 'precision differs'."""
    return f"{', '.join(map(label_words, names))} differ{'s' if len(names) == 1 else ''}"


def text_of(value: object) -> str:
    """A label's value as a filter spells it."""
    if value is None:
        return "unset"
    return str(value).lower() if isinstance(value, bool) else str(value)
