"""Puts the parts of a resumed trial on one axis of time, with counters that run on through them.

The monotonic clock and the energy counters start anew in each part, perhaps after a reboot.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import Final

from suite.core.events import Component, Event, last, of_kind
from suite.summary.series import RunningTotal

ENERGY_METHODS = ("measured", "estimated", "unknown")  # the surest first
_TIMES: Final = ("t", "start", "end")
_COUNTERS: Final = ("joules", "cpu_s")
_LEAST_GAP_S = 0.001  # between parts, when the machine's date has been set back


def joined(events: Sequence[Event]) -> Sequence[Event]:
    """The earlier parts' events, on the last part's clock, then its own. The gaps stay gaps."""
    if not (resumed := last(events, "resumed")) or not (earlier := of_kind(events, "earlier")):
        return events
    parts = [
        [event for stretch in stretches for event in stretch["events"]]
        for _, stretches in groupby(earlier, lambda stretch: stretch["part"])
    ]
    latest = [event for event in events if event["event"] != "earlier"]
    whole = [_least_sure(e, parts) if e["event"] == "meter" else e for e in latest]
    for part in reversed(parts):
        started = of_kind(part, "clock_started")[0]
        shift = (started["unix_time"] - started["t"]) - (resumed["unix_time"] - resumed["t"])
        room = min(e["t"] for e in whole if "t" in e) - _LEAST_GAP_S - max(e["t"] for e in part)
        whole = [*_leading_into(whole, part, min(shift, room)), *whole]
    return whole


def _leading_into(later: list[Event], part: list[Event], shift: float) -> list[Event]:
    """Each counter ends where the later one starts, so that nothing is counted in the gap."""
    ours, theirs = _first_readings(part[::-1]), _first_readings(later)
    moved = []
    for event in part:
        event = event.copy()
        for key in _TIMES:
            if key in event:
                event[key] += shift
        for group in _COUNTERS if event["event"] == "sample" else ():
            event[group] = {
                name: total - ours[group, name] + theirs[group, name]
                for name, total in event[group].items()
                if total is not None and (group, name) in theirs
            }
        moved.append(event)
    return moved


def _first_readings(events: list[Event]) -> dict[tuple[str, str], float]:
    return {
        (group, name): total
        for sample in of_kind(events, "sample")[::-1]
        for group in _COUNTERS
        for name, total in sample[group].items()
        if total is not None
    }


def _least_sure(meter: Event, parts: list[list[Event]]) -> Event:
    """A component is as sure as it is in the part that knows it least."""
    components: dict[str, Component] = {
        name: max(
            [component, *(_component_in(part, name, component) for part in parts)],
            key=lambda each: ENERGY_METHODS.index(each["method"]),
        )
        for name, component in meter["components"].items()
    }
    return {**meter, "components": components}


def _component_in(part: list[Event], name: str, latest: Component) -> Component:
    component = (last(part, "meter") or {}).get("components", {}).get(name)
    total = RunningTotal.from_samples(of_kind(part, "sample"), "joules", name)
    span = of_kind(part, "clock_started")[0]["t"], of_kind(part, "checkpoint")[-1]["start"]
    if component and total.over([span]):
        return {**latest, "method": component["method"], "detail": component["detail"]}
    return {
        **latest,
        "method": "unknown",
        "detail": "an earlier part of the run lacks its readings",
    }
