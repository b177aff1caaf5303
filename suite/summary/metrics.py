"""A trial's times, speed and quality."""

from statistics import fmean

from suite.core import steady
from suite.core.observed import Observed
from suite.summary.rates import rates
from suite.summary.timeline import Timeline


def metrics_of(timeline: Timeline, observed: Observed) -> dict[str, float | None]:
    return {**_phases(timeline), **_speed(timeline, observed), **_quality(timeline)}


def _phases(timeline: Timeline) -> dict[str, float | None]:
    """Where the time went. With `data_wait_s` inside `train_s`, the rest do not overlap."""
    compiled, calibrated = timeline.event("compiled"), timeline.event("calibrated")
    phases: dict[str, float | None] = {}
    if compiled:
        launched = timeline.event("launched") or timeline.event("started")
        importing_s = timeline.event("ready")["t"] - launched["t"]
        phases["startup_s"] = importing_s + compiled["start"] - timeline.event("building")["t"]
        phases["compile_s"] = compiled["t"] - compiled["start"]
    if (started := timeline.event("clock_started")) or timeline.resumptions:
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
        phases["data_wait_s"] = sum(window["data_wait_s"] for window in timeline.windows)
    if timeline.evaluations:
        phases["eval_s"] = steady.duration_s(timeline.evaluations)
    return phases


def _speed(timeline: Timeline, observed: Observed) -> dict[str, float | None]:
    metrics = {
        **rates(timeline, observed.get("peak_tflops")),
        "trainable_params": observed.get("trainable_params"),
        "peak_memory_gb": timeline.event("finished").get("peak_memory_gb"),
    }
    if not (windows := timeline.steady):
        return metrics
    steady_s = steady.duration_s(windows)
    metrics["data_wait_share"] = sum(window["data_wait_s"] for window in windows) / steady_s
    if exchange_s := timeline.event("calibrated").get("exchange_s"):
        steps = sum(window["steps"] for window in windows)
        metrics["communication_share"] = min(1.0, exchange_s * steps / steady_s)
    if (supervisor := timeline.steady_cores("supervisor")) is not None:
        metrics["harness_cpu_share"] = supervisor + sum(w["recorder_s"] for w in windows) / steady_s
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
        "eval_samples": timeline.evaluations[-1]["samples"],
    }
    if reached := timeline.target_reached:
        trained = [window for window in timeline.windows if window["step"] <= reached["step"]]
        metrics["time_to_accuracy_s"] = timeline.elapsed_s(reached["end"])
        metrics["train_time_to_accuracy_s"] = steady.duration_s(trained)
        metrics["samples_to_accuracy"] = sum(window["samples"] for window in trained)
    for milestone in timeline.spec.milestones:
        is_on_the_way = not target or not metric.reaches(milestone, target.value)
        if is_on_the_way and (passed := timeline.first_reaching(milestone)):
            shown = milestone * 100 if metric.is_share else milestone
            metrics[f"time_to_quality_{shown:g}_s"] = timeline.elapsed_s(passed["end"])
    return metrics
