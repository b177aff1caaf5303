"""A trial's times, speed and quality."""

from statistics import fmean
from typing import Literal

from suite.core import steady
from suite.core.events import Event
from suite.core.observed import Observed
from suite.summary.rates import rates
from suite.summary.timeline import Timeline


def metrics_of(timeline: Timeline, observed: Observed) -> dict[str, float | None]:
    """Every metric but those of energy, by name. None means unknown."""
    return {**_phases(timeline), **_speed(timeline, observed), **_quality(timeline)}


def _total(windows: list[Event], key: Literal["data_wait_s", "recorder_s"]) -> float | None:
    """None where it was not seen, as in some scripts."""
    seen = [window[key] for window in windows if key in window]
    return sum(seen) if seen else None


def _phases(timeline: Timeline) -> dict[str, float | None]:
    """Where the time went. With `data_wait_s` inside `train_s`, the rest do not overlap."""
    compiled, calibrated = timeline.event("compiled"), timeline.event("calibrated")
    phases: dict[str, float | None] = {}
    if compiled:
        launched = timeline.event("launched") or timeline.event("started")
        importing_s = timeline.event("ready")["t"] - launched["t"]
        phases["startup_s"] = importing_s + compiled["start"] - timeline.event("building")["t"]
        phases["compile_s"] = compiled["t"] - compiled["start"]
    if calibrated and ((started := timeline.event("clock_started")) or timeline.resumptions):
        idle = timeline.event("idle")
        end = timeline.event("resumed").get("start") or started["t"]
        phases["calibration_s"] = (
            end - calibrated["start"] + steady.duration_s([idle] if idle else [])
        )
    if pauses := [*timeline.checkpoints, *timeline.resumptions]:
        phases["checkpoint_s"] = steady.duration_s(pauses)
    if timeline.windows:
        phases["train_s"] = steady.duration_s(timeline.windows)
        warm = {window["step"] for window in timeline.steady}
        phases["warmup_s"] = steady.duration_s(
            [w for w in timeline.windows if w["step"] not in warm]
        )
        phases["data_wait_s"] = _total(timeline.windows, "data_wait_s")
    if command := timeline.event("command"):
        # A command that we cut short says nothing by its length.
        is_whole = timeline.event("finished").get("stop") == "command_end"
        phases["command_s"] = steady.duration_s([command]) if is_whole else None
    if timeline.evaluations:
        phases["eval_s"] = steady.duration_s(timeline.evaluations)
    return phases


def _speed(timeline: Timeline, observed: Observed) -> dict[str, float | None]:
    metrics = {
        **rates(timeline, observed.get("peak_tflops")),
        "trainable_params": observed.get("trainable_params"),
        "fp8_flops_share": observed.get("fp8_share"),
        "peak_memory_gb": timeline.event("finished").get("peak_memory_gb"),
    }
    if not (windows := timeline.steady):
        return metrics
    steady_s = steady.duration_s(windows)
    if (wait_s := _total(windows, "data_wait_s")) is not None:
        metrics["data_wait_share"] = wait_s / steady_s
    if exchange_s := timeline.event("calibrated").get("exchange_s"):
        steps = sum(window["steps"] for window in windows)
        metrics["communication_share"] = min(1.0, exchange_s * steps / steady_s)
    supervisor, recorder_s = timeline.steady_cores("supervisor"), _total(windows, "recorder_s")
    if supervisor is not None and recorder_s is not None:
        metrics["harness_cpu_share"] = supervisor + recorder_s / steady_s
    if timeline.spec.found_device.kind != "cpu":
        readings = timeline.gpu_readings("utilisation")
        metrics["device_utilisation"] = fmean(readings) if readings else None
    elif (worker := timeline.steady_cores("worker")) is not None:
        threads = observed["threads"] * timeline.spec.processes_per_node
        metrics["device_utilisation"] = min(1.0, worker / threads)
    return metrics


def _quality(timeline: Timeline) -> dict[str, float | None]:
    if not timeline.evaluations or not timeline.clock:
        return {}
    target = timeline.spec.target
    metric, quality = timeline.spec.task.metric, timeline.best_quality
    best = next(e for e in timeline.evaluations if e["quality"] == quality)
    metrics = {
        **best.get("others", {}),
        "quality": quality,
        "eval_samples": timeline.evaluations[-1].get("samples"),
        "untrained_quality": timeline.event("untrained").get("quality"),
    }
    if reached := timeline.target_reached:
        trained = [window for window in timeline.windows if window["step"] <= reached["step"]]
        metrics["time_to_accuracy_s"] = timeline.elapsed_s(reached["end"])
        metrics["train_time_to_accuracy_s"] = steady.duration_s(trained) or None
        metrics["samples_to_accuracy"] = sum(window["samples"] for window in trained) or None
        metrics["tokens_to_accuracy"] = sum(window.get("tokens", 0) for window in trained) or None
    for milestone in timeline.spec.milestones:
        is_on_the_way = not target or not metric.reaches(milestone, target.value)
        if is_on_the_way and (passed := timeline.first_reaching(milestone)):
            shown = milestone * 100 if metric.is_share else milestone
            metrics[f"time_to_quality_{shown:g}_s"] = timeline.elapsed_s(passed["end"])
    return metrics
