"""A trial's curves, as MLflow plots them."""

from collections import defaultdict
from itertools import pairwise
from typing import Any

from suite.core import steady
from suite.core.result import Curves
from suite.summary.timeline import Timeline

MAX_CURVE_POINTS = 1000
_LEAST_SPAN_S = 0.2


def curves_of(timeline: Timeline, power: list[tuple[float, float]]) -> Curves:
    """By training step; power and load by whole seconds on the clock."""
    if not (started := timeline.event("clock_started")):
        return {}
    windows = timeline.windows
    curves: dict[str, list[Any]] = {
        "train/loss": [
            (w["step"], w["end"], w["loss"]) for w in windows if w.get("loss") is not None
        ],
        "train/lr": [(w["step"], w["end"], w["lr"]) for w in windows if "lr" in w],
        "train/throughput": [(w["step"], w["end"], steady.rate([w])) for w in windows],
        "eval/quality": [
            (e["step"], e["end"], e["quality"])
            for e in timeline.evaluations
            if e["quality"] is not None
        ],
        "eval/elapsed_s": [
            (e["step"], e["end"], timeline.elapsed_s(e["end"])) for e in timeline.evaluations
        ],
        "system/power_w": [(round(timeline.elapsed_s(t)), t, w) for t, w in _thinned(power)],
    }
    curves |= _system_curves(timeline)
    if (untrained := timeline.event("untrained").get("quality")) is not None:
        curves["eval/quality"].insert(0, (0, started["t"], untrained))
        curves["eval/elapsed_s"].insert(0, (0, started["t"], 0.0))
    if timeline.event("observed").get("own_optimizer"):
        del curves["train/lr"]
    to_unix = started["unix_time"] - started["t"]
    return {
        name: [(step, time + to_unix, value) for step, time, value in _thinned(points)]
        for name, points in curves.items()
        if points
    }


def _system_curves(timeline: Timeline) -> dict[str, list[Any]]:
    """MLflow shows whatever starts with `system/` under System metrics."""
    curves: dict[str, list[Any]] = defaultdict(list)
    start, end = (timeline.clock[0][0], timeline.clock[-1][1]) if timeline.clock else (0, 0)
    samples = _thinned([sample for sample in timeline.samples if start <= sample["t"] <= end])
    cores = timeline.event("meter").get("cores") or 1
    for before, sample in pairwise(samples):
        gpu, seconds = sample.get("gpu", {}), sample["t"] - before["t"]
        used_s = (sample["cpu_s"].get("worker") or 0) - (before["cpu_s"].get("worker") or 0)
        # The kernel counts CPU time in ticks, of which a short span has too few.
        busy = min(1, used_s / seconds / cores) if seconds >= _LEAST_SPAN_S else None
        for name, value, scale in (
            ("gpu_utilization_percentage", gpu.get("utilisation"), 100),
            ("gpu_memory_usage_megabytes", gpu.get("memory_gb"), 1024),
            ("cpu_utilization_percentage", busy, 100),
            ("system_memory_usage_megabytes", sample.get("memory_gb"), 1024),
        ):
            if value is not None:
                step = round(timeline.elapsed_s(sample["t"]))
                curves[f"system/{name}"].append((step, sample["t"], value * scale))
    return curves


def _thinned(points: list[Any]) -> list[Any]:
    """From the end, so that a curve keeps its last point. The event log has them all."""
    return points[:: -(len(points) // MAX_CURVE_POINTS + 1)][::-1]
