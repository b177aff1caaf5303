"""The few devices that are worth an hour's rent, and the sweep that measures them."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from suite.preflight.estimate import PlannedCell, Shortlist

_MOST_DEVICES = 3
_REPLACED_KEYS = ("hw", "protocol", "repeats")


class _Candidate(NamedTuple):
    device: str
    hw: str
    change: str
    time_s: float
    cost: float | None


def shortlist(cells: Sequence[PlannedCell], typed: Sequence[str]) -> Shortlist | None:
    """The cheapest, the fastest and the next cheapest. `typed` are the plan's own overrides."""
    candidates = _candidates(cells)
    if len({cell.device for cell in cells}) < 2 or not candidates:
        return None
    # A device without a price may not be for rent, so it counts only if none has one.
    candidates = [each for each in candidates if each.cost is not None] or candidates
    # One sweep has one setting: the typed one wherever that fits, and else the cheapest one's.
    candidates.sort(key=lambda each: (bool(each.change), each.cost or 0, each.time_s))
    change = candidates[0].change
    candidates = [each for each in candidates if each.change == change]
    fastest = min(candidates, key=lambda each: each.time_s)
    chosen: dict[str, tuple[str, str]] = {}  # by hw: the device, and the reason to measure it
    if (cheapest := candidates[0]).cost is not None:
        chosen[cheapest.hw] = (cheapest.device, "cheapest")
    is_both = chosen and cheapest is fastest
    chosen[fastest.hw] = (fastest.device, "cheapest and fastest" if is_both else "fastest")
    for each in candidates:
        if len(chosen) < _MOST_DEVICES and each.hw not in chosen:
            chosen[each.hw] = (each.device, "next cheapest" if each.cost else "next fastest")
    return Shortlist(dict(chosen.values()), _sweep(typed, change, list(chosen)))


def _candidates(cells: Sequence[PlannedCell]) -> list[_Candidate]:
    """The devices that have a prediction for every cell of theirs, under one change at most."""
    by_device: dict[str, list[PlannedCell]] = {}
    for cell in cells:
        by_device.setdefault(cell.device or cell.hw, []).append(cell)
    found = []
    for device, own in by_device.items():
        times_s = [cell.runnable.job_time_s or 0 for cell in own]
        costs = [cell.runnable.job_cost for cell in own]
        changes = {cell.change if cell.changed else "" for cell in own}
        if all(times_s) and len(changes) == 1:
            cost = None if None in costs else sum(filter(None, costs))
            found.append(_Candidate(device, own[0].hw, changes.pop() or "", sum(times_s), cost))
    return found


def _sweep(typed: Sequence[str], change: str, hws: Sequence[str]) -> str:
    replaced = (*_REPLACED_KEYS, *(word.partition("=")[0] for word in change.split()))
    words = [word for word in typed if word.partition("=")[0] not in replaced]
    if not any(word.startswith(("dataset", "--config-dir")) for word in words):
        words.append("dataset=synthetic")  # it needs no download and no account
    settings = [*change.split(), f"hw={','.join(hws)}", "protocol=throughput", "repeats=5"]
    return shlex.join(["suite", "-m", *words, *settings])
