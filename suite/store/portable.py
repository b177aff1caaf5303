"""A run outside any store: what a bundle holds, and what an import writes."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

from suite.core.result import STATUSES, Curves, Result
from suite.store import schema

# MLflow gives a copied run a new id, so a run is known by the id that it was first given.
IDENTITY_TAG = "suite.identity"
_SWEEP_STATUSES = ("FINISHED", "FAILED", "KILLED", "RUNNING")
_IDENTITY = re.compile(r"[0-9a-f]{32}")
_KEY = re.compile(r"[\w.:/ -]{1,250}")
_RESULT_FIELDS = get_type_hints(Result) | {"observed": dict}
_LAST_MS = 2**46
_COUNTS = ("accumulate", "threads", "devices", "nodes")
# What the analysis computes with. The rest of `observed` is only shown.
_OBSERVED: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("device_name", "energy_scope", "publisher", "throughput_unit"), (str,)),
    **dict.fromkeys(("device_memory_gb", "power_limit_w", "peak_tflops"), (int, float)),
    **dict.fromkeys(("link_mbit_s", "threads", "trainable_params"), (int, float)),
    "reader_version": (int,),
    **dict.fromkeys(("native_precisions", "energy_settings"), (list,)),
    "energy_detail": (dict,),
}


@dataclass
class PortableRun:
    """A trial or published result, or, without a `result`, the parent run of a sweep."""

    identity: str
    name: str
    experiment: str
    status: str  # MLflow's word for it
    started_ms: int
    ended_ms: int | None = None
    result: Result | None = None  # its run_id and sweep_id are identities
    tags: dict[str, str] = field(default_factory=dict)  # beyond those that the result implies
    params: dict[str, str] = field(default_factory=dict)  # likewise
    curves: Curves = field(default_factory=dict)
    # Gives a folder that holds the run's files. It may fill and give the empty one it is passed.
    artifacts: Callable[[Path], Path] | None = None
    stated: tuple[str, ...] = ()  # the labels of a published result that the user gave
    guessed: tuple[str, ...] = ()  # and those that were only inferred from its file

    def to_json(self) -> dict[str, Any]:
        """The content of a bundle's run.json. Curves and artifacts go into files of their own."""
        names = ("identity", "name", "experiment", "status", "started_ms", "ended_ms")
        return {
            **{name: getattr(self, name) for name in (*names, "tags", "params")},
            "result": self.result.to_json() if self.result else None,
        }

    @classmethod
    def from_json(cls, values: Any) -> "PortableRun":
        """Raises ValueError, TypeError or KeyError on anything that a store could not take."""
        plain = ("identity", "name", "experiment", "status", "started_ms", "ended_ms")
        run = cls(**{name: values[name] for name in (*plain, "tags", "params")})
        _require(_IDENTITY.fullmatch(run.identity), "identity")
        _require(isinstance(run.name, str), "name")
        _require(isinstance(run.experiment, str) and 0 < len(run.experiment) < 256, "experiment")
        _require(run.status in _SWEEP_STATUSES, "status")
        for time_ms in (run.started_ms, run.ended_ms or 0):
            _require(type(time_ms) is int and 0 <= time_ms < _LAST_MS, "time")
        for key, value in (*dict(run.tags).items(), *dict(run.params).items()):
            _require(_is_key(key) and isinstance(value, str), "tag or parameter")
        run.tags = {key: value for key, value in dict(run.tags).items() if travels(key)}
        # The result alone gives its labels: text that is read back as one could be anything.
        run.params = {k: v for k, v in dict(run.params).items() if k not in schema.PARAMETERS}
        if values["result"] is not None:
            run.result = _result(values["result"])
            _require(run.result.run_id == run.identity, "run_id")
        return run


def travels(tag: str) -> bool:
    """MLflow's own tags name users and source files; our bookkeeping is written anew."""
    ours = (schema.KIND_TAG, schema.FORMAT_TAG, IDENTITY_TAG, schema.NAME_TAG, "suite.details.")
    return tag == schema.DESCRIPTION_TAG or not tag.startswith(("mlflow.", *ours))


def curves_from_json(values: Any) -> Curves:
    """Reads a bundle's curves.json: points of (step, Unix time in seconds, value), by name.

    Raises ValueError or TypeError on a name or a point that a store could not take.
    """
    curves: Curves = {}
    for name, points in dict(values).items():
        _require(_is_key(name), "curve name")
        curves[name] = [(step, unix_time, value) for step, unix_time, value in points]
        for step, unix_time, value in curves[name]:
            is_placed = type(step) is int and abs(step) < 2**63 and 0 <= unix_time < _LAST_MS / 1000
            _require(is_placed and _is_number(value), f"point of {name}")
    return curves


def _result(values: Any) -> Result:
    if unknown := set(values) - set(_RESULT_FIELDS):
        raise ValueError(f"unknown field {min(unknown)}, perhaps from a newer release")
    result = Result.from_json(values)
    for name, hint in _RESULT_FIELDS.items():
        value = getattr(result, name)
        kinds = [get_origin(hint)] if get_origin(hint) in (dict, list) else get_args(hint) or [hint]
        _require(type(value) in kinds or (float in kinds and _is_number(value)), name)
    _require(result.status in STATUSES, "status")
    _require(result.source in ("measured", "published"), "source")
    _require(all(_is_key(k) and _is_number(v) for k, v in result.metrics.items()), "metric")
    for name in _COUNTS:
        _require((count := getattr(result, name)) is None or 0 < count < 2**63, name)
    _require(0 <= (result.batch_size or 0) < 2**63, "batch_size")
    for name, kinds in _OBSERVED.items():
        value = result.observed.get(name)
        _require(value is None or type(value) in kinds, name)
    texts = [text for warning in result.warnings for text in (warning.code, warning.message)]
    _require(all(map(_is_key, result.tags)), "tag")
    texts += result.tags.values()
    texts += result.observed.get("energy_method", {}).values()
    _require(all(isinstance(text, str) for text in texts), "warning, tag or energy method")
    return result


def _is_key(key: str) -> bool:
    return bool(_KEY.fullmatch(key)) and not {"", ".", ".."} & set(key.split("/"))


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"invalid {what}")
