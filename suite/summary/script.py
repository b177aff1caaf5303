"""Where the result of a user's own command differs: its labels are seen, and not asked for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from suite.core.events import Event, last
from suite.core.quality import Metric
from suite.core.result import Result
from suite.core.script import Script
from suite.core.spec import TrialSpec

_SEEN_LABELS = ("framework", "precision", "batch_size", "accumulate", "devices")
# These come from one of our recipes, which a script does not follow.
_OF_A_RECIPE = (
    *("lr", "lr_rule", "train_samples", "eval_every_samples", "scaling", "strategy"),
    *("peak_tflops", "peak_source"),
)


def without_unseen_labels(result: Result, script: Script) -> Result:
    """A script's labels before it has run. The store could not change one later."""
    stated = [script.samples_per_step, script.tokens_per_step]
    recipe = "-".join([script.digest, *(str(n or 0) for n in stated if any(stated))])
    unknown: dict[str, Any] = dict.fromkeys((*_SEEN_LABELS, "data_fingerprint", "feed"))
    return replace(result, **unknown, recipe=recipe)


def as_it_ran(spec: TrialSpec, events: Sequence[Event]) -> tuple[TrialSpec, Sequence[Event]]:
    """The spec with the script's metric, and the events without windows that tell only a part."""
    found: Event = last(events, "observed") or {}
    if found.get("no_rate"):
        events = [event for event in events if event["event"] != "window"]
    if last(events, "window"):  # an evaluation before any training cannot meet the target
        events = [event for event in events if event["event"] != "evaluation" or event["step"]]
    metric = Metric(**found.get("quality_metric", {}))
    return replace(spec, task=replace(spec.task, metric=metric)), events


def take_seen_labels(result: Result) -> None:
    """Moves what the hooks saw from `observed` into the result's labels."""
    observed: Any = result.observed
    for name in _SEEN_LABELS:
        setattr(result, name, observed.pop(name, None))
    for name in _OF_A_RECIPE:
        observed.pop(name, None)
    if observed.get("no_rate"):
        observed.pop("samples_trained", None)


def script_warnings(result: Result, tiny_params: int) -> Iterator[tuple[str, str]]:
    """What could not be seen, and whether the script is too small to rank hardware."""
    if result.completed and (why := result.observed.get("no_rate")):
        yield "no_rate", f"Only the command's time and energy were measured. {why}"
    if 0 < (params := result.observed.get("params", 0)) < tiny_params:
        message = (
            f"The model has only {params:,} parameters, so this says how fast the machine runs this "
            "script, and little about the hardware."
        )
        yield "toy_workload", message
