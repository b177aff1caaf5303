"""A trial in MLPerf's log format, for tools that read it. It is not an MLPerf result."""

import json
import math
import time
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from suite.core.events import Event, last, of_kind
from suite.core.spec import TrialSpec
from suite.summary.timeline import Timeline

# The first entry of every log, by which `suite import` knows not to take it for a submission.
OWN_LOG_KEY = "suite_log"
LOG_FORMAT = 1
_NOTICE = "Written by suite in this log format. Not an MLPerf result, and not comparable with one."

# Time on the events' clock, key, value and metadata.
_Entry = tuple[float, str, Any, dict[str, Any]]


def mllog_text(spec: TrialSpec, events: Sequence[Event]) -> str:
    """The whole log. A trial that failed has one too, which ends as aborted."""
    timeline = Timeline(spec, events)
    events = timeline.events
    first_t = min((event["t"] for event in events), default=0.0)
    last_t = max((event["t"] for event in events), default=0.0)
    started = next(iter(of_kind(events, "clock_started")), None)
    # A trial that never started its clock has no Unix time of its own; it has only just ended.
    to_unix = started["unix_time"] - started["t"] if started else time.time() - last_t
    entries: list[_Entry] = [
        (first_t, OWN_LOG_KEY, _NOTICE, {"format": LOG_FORMAT}),
        *((first_t, key, value, {}) for key, value in _settings(spec).items() if value is not None),
        (first_t, "init_start", None, {}),
    ]
    end_t, outcome = _outcome(spec, events, last_t)
    if started:
        entries += [(started["t"], key, None, {}) for key in ("init_stop", "run_start")]
        entries += _blocks(spec, events)
    if timeline.resumptions:
        outcome["resumed_at_steps"] = [resumed["step"] for resumed in timeline.resumptions]
    entries.append((end_t, "run_stop", None, outcome))
    return "".join(_line(e, _without_pauses(e[0], timeline) + to_unix) for e in entries)


def _without_pauses(t: float, timeline: Timeline) -> float:
    """Readers subtract these times, so checkpoints and the gaps of a resumed trial are cut out."""
    pauses = ((stop, restart) for (_, stop), (restart, _) in pairwise(timeline.clock))
    return t - sum(min(t, restart) - stop for stop, restart in pauses if stop < t)


def _settings(spec: TrialSpec) -> dict[str, Any]:
    """Without the submission_ keys, which only a submission may carry."""
    return {
        "model": spec.model.name,
        "dataset": spec.dataset.name,
        "framework": spec.framework,
        "precision": spec.precision,
        "protocol": spec.protocol.name,
        "system": spec.system,
        "target": spec.target.value if spec.target else None,
        "seed": spec.seed,
        "global_batch_size": spec.batch_size,
        "gradient_accumulation_steps": spec.accumulate,
        "number_of_nodes": spec.nodes,
        "train_samples": spec.data.train_samples if spec.data else None,
        "eval_samples": spec.data.eval_samples if spec.data else None,
        "opt_name": spec.recipe.optimizer,
        "opt_base_learning_rate": spec.peak_lr,
        "opt_weight_decay": spec.recipe.weight_decay,
    }


def _blocks(spec: TrialSpec, events: Sequence[Event]) -> Iterator[_Entry]:
    """A block is the training between two evaluations."""

    def progress(samples: int) -> dict[str, Any]:
        return {"samples_count": samples, "epoch_num": samples / spec.prepared.train_samples}

    samples, block_end_t = 0, None
    for event in events:
        if event["event"] == "window":
            if block_end_t is None:
                yield event["start"], "block_start", None, progress(samples)
            samples, block_end_t = samples + event["samples"], event["end"]
        elif event["event"] == "evaluation":
            if block_end_t is not None:
                yield block_end_t, "block_stop", None, progress(samples)
            block_end_t = None
            quality = event["quality"] if math.isfinite(event["quality"] or 0) else None
            yield event["start"], "eval_start", None, progress(samples)
            yield event["end"], "eval_accuracy", quality, progress(samples)
            yield event["end"], "eval_stop", None, progress(samples)
    if block_end_t is not None:
        yield block_end_t, "block_stop", None, progress(samples)


def _outcome(
    spec: TrialSpec, events: Sequence[Event], last_t: float
) -> tuple[float, dict[str, Any]]:
    """The time and metadata of `run_stop`. In this format, success means that a target was met."""
    errors, finished = of_kind(events, "error"), last(events, "finished")
    if errors or not finished:
        cause = errors[0]["status"] if errors else "unfinished"
        return last_t, {"status": "aborted", "stopped_by": cause}
    work = [*of_kind(events, "window"), *of_kind(events, "evaluation")]
    is_met = spec.target is not None and finished["stop"] == "target"
    outcome = {"status": "success" if is_met else "aborted", "stopped_by": finished["stop"]}
    return max((event["end"] for event in work), default=last_t), outcome


def _line(entry: _Entry, unix_time: float) -> str:
    _, key, value, metadata = entry
    edge = {"start": "INTERVAL_START", "stop": "INTERVAL_END"}.get(key.rpartition("_")[2])
    fields = {
        "namespace": "",
        "time_ms": round(unix_time * 1000),
        "event_type": edge or "POINT_IN_TIME",
        "key": key,
        "value": value,
        "metadata": metadata,
    }
    # Parsers start at a line's last marker, so a label must not be able to spell one.
    return ":::MLLOG " + json.dumps(fields).replace(":::", "\\u003a::") + "\n"
