"""Steady-state rates: of each phase of a recipe, and of the whole."""

from collections.abc import Sequence
from statistics import fmean

from suite.core import steady
from suite.core.events import Event
from suite.summary.timeline import Timeline


def rates(timeline: Timeline, peak_tflops: float | None) -> dict[str, float | None]:
    """Phases weigh by their share of the recipe's samples, however long each was timed."""
    calibrated, phases = timeline.event("calibrated"), timeline.phase_steady
    flops = [calibrated.get("flops_per_sample", 0), *calibrated.get("later_flops_per_sample", [])]
    if not phases:
        return {"flops_per_sample": flops[0] or None}
    samples = [spec.recipe_steps * spec.batch_size for spec in timeline.spec.phases[: len(phases)]]

    def per_sample(values: Sequence[float]) -> float:
        return values[0] if len(phases) == 1 else fmean(values[: len(phases)], samples)

    throughput = steady.rate(phases[0])
    if len(phases) > 1:
        throughput = 1 / per_sample([1 / steady.rate(windows) for windows in phases])
    metrics = {
        "throughput": throughput,
        "tokens_per_s": throughput * per_sample(list(map(_tokens_per_sample, phases))) or None,
        "flops_per_sample": per_sample(flops) if flops[0] else None,
    }
    if flops[0] and peak_tflops:
        # MFU leaves out the FLOPs that our CPU kernel for tiny feature maps skips (see
        # trainers/small_maps.py). Only the first phase has such a count.
        needed = per_sample([min(flops[0], calibrated["flops_as_run"]), *flops[1:]])
        metrics["mfu"] = needed * throughput / (timeline.spec.ranks * peak_tflops * 1e12)
    for number, windows in enumerate(phases if timeline.spec.later_phases else [], start=1):
        rate = steady.rate(windows)
        metrics[f"phase{number}_throughput"] = rate
        metrics[f"phase{number}_tokens_per_s"] = rate * _tokens_per_sample(windows) or None
    return metrics


def _tokens_per_sample(windows: Sequence[Event]) -> float:
    return float(sum(w.get("tokens", 0) for w in windows) / sum(w["samples"] for w in windows))
