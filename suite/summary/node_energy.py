"""One node's energy over the timer's own windows, with how each part of it was obtained."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median

from suite.core.observed import Observed
from suite.core.result import Caveat
from suite.core.units import JOULES_PER_KWH, duration, number, percent
from suite.summary.series import RunningTotal, Span, length_s, spans_of
from suite.summary.timeline import Timeline

MIN_WINDOW_S = 60  # MLPerf's 60 readings at 1 Hz
ESTIMATED_SHARE_LIMIT = 0.25
_IMPLAUSIBLE_TIMES_LIMIT = 1.5
_COUNTER_TICKS_WITHIN_S = 1.0
_MIN_CURVE_STEP_S = 0.25
# A wall meter's readings may lie a fifth of the run apart, but no less or more than these seconds.
_WALL_GAP_SHARE, _WALL_GAP_S = 0.2, (5, 300)
_MOST_UNREAD_SHARE = 0.05


@dataclass
class EnergyAccount:
    """What the energy readings add to a result and its curves."""

    metrics: dict[str, float | None] = field(default_factory=dict)
    observed: Observed = field(default_factory=Observed)
    warnings: list[Caveat] = field(default_factory=list)
    power_curve: list[tuple[float, float]] = field(default_factory=list)  # time, watts


def account_of_node(timeline: Timeline) -> EnergyAccount:
    """Empty without a meter or a clock. A usable wall log gives the total, if there is one."""
    meter, clock, result = timeline.event("meter"), timeline.clock, EnergyAccount()
    if not meter or not clock:
        return result
    device = "cpu" if timeline.spec.found_device.kind == "cpu" else "gpu"
    methods = {name: part["method"] for name, part in meter["components"].items()}
    details = {name: part["detail"] for name, part in meter["components"].items()}
    parts = {}
    for name, part in meter["components"].items():
        if part["method"] == "unknown":
            continue
        total = RunningTotal.from_samples(timeline.samples, "joules", name)
        if fault := _fault(total, part["limit_w"], clock):
            methods[name], details[name] = "unknown", fault
            result.warnings.append(
                Caveat("energy_implausible", f"The {name}'s energy is left out: {fault}.")
            )
        else:
            parts[name] = total
    for name, total in parts.items():
        label = "accelerator" if name == device else name
        result.metrics[f"{label}_energy_kwh"] = _kwh(total.over(clock))
    scope = f"{' + '.join(parts)} only, not the wall"

    if wall := _wall_total(timeline, clock, result.warnings):
        parts, scope = {"wall": wall}, "the whole machine, at the wall"
        methods, details = {"wall": "measured"}, {"wall": "a wall meter's log", **details}
    elif device not in parts:
        parts, scope = {}, "none"
        result.warnings.append(
            Caveat(
                "energy_unknown",
                f"The {device}'s own energy is unknown ({details[device]}), and so is the total. "
                "Give a wall meter's log as energy.wall_log.",
            )
        )
    result.observed = {"energy_method": methods, "energy_detail": details, "energy_scope": scope}
    if parts:
        result.metrics |= _totals(timeline, parts, clock, meter["grid_g_per_kwh"])
        result.warnings += _doubts(parts, methods, clock, meter["remedy"])
        result.power_curve = _power_curve(timeline, parts, clock)
    return result


def _joules(parts: dict[str, RunningTotal], spans: list[Span]) -> float | None:
    each = [part.over(spans) for part in parts.values()]
    return None if None in each else sum(joules for joules in each if joules is not None)


def _kwh(joules: float | None) -> float | None:
    return None if joules is None else joules / JOULES_PER_KWH


def _fault(total: RunningTotal, limit_w: float | None, clock: list[Span]) -> str | None:
    joules, seconds = total.over(clock), length_s(clock)
    if joules is None or any(after < before for before, after in pairwise(total.totals)):
        return "its readings are incomplete"
    if joules == 0:
        return (
            "its counter did not move"
            if seconds > _COUNTER_TICKS_WITHIN_S
            else "the run was too short"
        )
    if limit_w and joules / seconds > _IMPLAUSIBLE_TIMES_LIMIT * limit_w:
        return f"it read {number(joules / seconds)} W against a limit of {number(limit_w)} W"
    return None


def _wall_total(
    timeline: Timeline, clock: list[Span], warnings: list[Caveat]
) -> RunningTotal | None:
    if not (log := timeline.event("wall_log")):
        return None
    started = timeline.event("clock_started")
    offset = started["t"] - started["unix_time"]
    total = RunningTotal.from_rates([(time + offset, watts) for time, watts in log["readings"]])
    problem = log["problem"]
    if not problem and not total.over(clock):
        problem = "it does not cover the run with readings above zero"
    if not (problem := problem or _wall_gaps(total, clock)):
        return total
    warnings.append(Caveat("wall_log_unused", f"The wall meter's log was not used: {problem}"))
    return None


def _wall_gaps(total: RunningTotal, clock: list[Span]) -> str | None:
    """A reading stands for the time since the one before, which after a long gap is a guess."""
    usual_s = median(after - before for before, after in pairwise(total.times))
    most_s = max(_WALL_GAP_S[1], 1.5 * usual_s)  # some meters log every ten minutes
    limit_s = min(max(_WALL_GAP_SHARE * length_s(clock), _WALL_GAP_S[0]), most_s)
    gaps = [(before, after) for before, after in pairwise(total.times) if after - before > limit_s]
    unread_s = sum(max(0, min(b, end) - max(a, start)) for a, b in gaps for start, end in clock)
    if (share := unread_s / length_s(clock)) <= _MOST_UNREAD_SHARE:
        return None
    return (
        f"for {percent(share, 0)} of the run its readings are missing or over "
        f"{duration(limit_s)} apart. Keep the logger running, and log every second."
    )


def _totals(
    timeline: Timeline,
    parts: dict[str, RunningTotal],
    clock: list[Span],
    grid_g_per_kwh: float | None,
) -> dict[str, float | None]:
    total_j = _joules(parts, clock)
    assert total_j is not None
    metrics = {"energy_kwh": _kwh(total_j), "avg_power_w": total_j / length_s(clock)}
    if steady_j := _joules(parts, spans_of(timeline.steady)):
        metrics["samples_per_joule"] = (
            sum(window["samples"] for window in timeline.steady) / steady_j
        )
    if reached := timeline.target_reached:
        metrics["energy_to_accuracy_kwh"] = _kwh(
            _joules(parts, timeline.clock_until(reached["end"]))
        )
    if (idle := timeline.event("idle")) and (idle_j := _joules(parts, spans_of([idle]))):
        metrics["idle_power_w"] = idle_j / length_s(spans_of([idle]))
    facility_kwh = total_j / JOULES_PER_KWH * (timeline.spec.energy.pue or 1)
    if timeline.spec.energy.pue:
        metrics["facility_energy_kwh"] = facility_kwh
    if grid_g_per_kwh is not None:
        metrics["co2_kg"] = facility_kwh * grid_g_per_kwh / 1000
    return metrics


def _doubts(
    parts: dict[str, RunningTotal], methods: dict[str, str], clock: list[Span], remedy: str
) -> list[Caveat]:
    doubts = []
    estimated = {name: part for name, part in parts.items() if methods[name] == "estimated"}
    share = (_joules(estimated, clock) or 0) / (_joules(parts, clock) or 1)
    if share > ESTIMATED_SHARE_LIMIT:
        advice = f" {remedy}." if "cpu" in estimated else ""
        message = (
            f"{percent(share, 0)} of the energy ({' and '.join(estimated)}) is a model's estimate, "
            f"which says little more than the time does.{advice}"
        )
        doubts.append(Caveat("energy_estimated", message))
    if length_s(clock) < MIN_WINDOW_S:
        message = (
            f"Energy was taken over only {duration(length_s(clock))}. Quote it from a run of "
            f"{MIN_WINDOW_S} s or more, such as protocol=throughput protocol.min_time_s={MIN_WINDOW_S}."
        )
        doubts.append(Caveat("energy_short_window", message))
    return doubts


def _power_curve(
    timeline: Timeline, parts: dict[str, RunningTotal], clock: list[Span]
) -> list[tuple[float, float]]:
    curve, times = [], [sample["t"] for sample in timeline.samples]
    for previous, end in clock:
        for time in times[bisect_left(times, previous) : bisect_right(times, end)]:
            if time >= previous + _MIN_CURVE_STEP_S:
                if (joules := _joules(parts, [(previous, time)])) is not None:
                    curve.append((time, joules / (time - previous)))
                previous = time
    return curve
