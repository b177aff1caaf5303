"""A trial's curves, as MLflow plots them."""

from typing import Any

from suite.core import steady
from suite.core.result import Curves
from suite.summary.timeline import Timeline

MAX_CURVE_POINTS = 1000


def curves_of(timeline: Timeline, power: list[tuple[float, float]]) -> Curves:
    """By training step; power by whole seconds on the clock."""
    if not (started := timeline.event("clock_started")):
        return {}
    windows = timeline.windows
    curves = {
        "train/loss": [(w["step"], w["end"], w["loss"]) for w in windows if w["loss"] is not None],
        "train/lr": [(w["step"], w["end"], w["lr"]) for w in windows],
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
    if timeline.event("observed").get("own_optimizer"):
        del curves["train/lr"]
    to_unix = started["unix_time"] - started["t"]
    return {
        name: [(step, time + to_unix, value) for step, time, value in _thinned(points)]
        for name, points in curves.items()
        if points
    }


def _thinned(points: list[Any]) -> list[Any]:
    """From the end, so that a curve keeps its last point. The event log has them all."""
    return points[:: -(len(points) // MAX_CURVE_POINTS + 1)][::-1]
