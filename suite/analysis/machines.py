"""Tells apart machines that share a label, so that their trials are never pooled.

Different hardware makes another system, and the difference is added to its label. A different driver
or framework release is the same system with other `software`. What is not known tells nothing apart.
"""

from collections.abc import Sequence
from typing import Any

from suite.analysis.axes import grouped
from suite.core.result import Result

_FRAMEWORKS = ("torch", "lightning", "torch_xla", "tensorflow", "keras", "numba")
_SAME_MEMORY = 1.05  # a machine reports a little more or less from boot to boot

_FORMS = {
    "device": "{}",
    "processor": "with {}",
    "instruction set": "{}",
    "memory": "{:.0f} GB",
    "device memory": "{:.0f} GB on the device",
    "power limit": "at {:.0f} W",
}

Facts = dict[str, Any]


def tell_apart(labelled: Sequence[tuple[dict[str, Any], Result]]) -> None:
    """Amends `system` and `software` in the labels of measured trials.

    Experiments and sweeps that are the axis never pool, and a new driver may be what they compare.
    """
    own = [pair for pair in labelled if pair[1].source == "measured" and pair[1].system]
    place = ("hw", "system", "experiment", "sweep_id")
    for same in grouped(own, lambda pair: tuple(map(pair[0].get, place))):
        facts = [_hardware(result) for _, result in same]
        for key in ("memory", "device memory"):
            _merge_close(facts, key)
        for (labels, _), words in zip(same, _telling(facts), strict=True):
            labels["system"] += f" ({words})" if words else ""
    for same in grouped(own, lambda pair: tuple(map(pair[0].get, (*place, "framework")))):
        for (labels, _), words in zip(same, _telling([_software(r) for _, r in same]), strict=True):
            labels["software"] = words or None


def _hardware(result: Result) -> Facts:
    observed, described = result.observed, result.observed.get("system_description", {})
    sets, is_cpu = described.get("instruction_sets"), result.hw == "cpu"
    device_gb, host_gb = observed.get("device_memory_gb"), described.get("memory_gb")
    return {
        "device": observed.get("device_name"),
        "processor": None if is_cpu else described.get("cpu"),
        "instruction set": sets[-1] if sets and isinstance(sets, list) else None,
        "memory": host_gb if isinstance(host_gb, int | float) else is_cpu and device_gb,
        "device memory": None if is_cpu else device_gb,
        "power limit": observed.get("power_limit_w"),
    }


def _software(result: Result) -> Facts:
    described = result.observed.get("system_description", {})
    libraries = result.observed.get("libraries") or described.get("libraries")
    releases = libraries if isinstance(libraries, dict) else {}
    return {"driver": described.get("driver"), **{name: releases.get(name) for name in _FRAMEWORKS}}


def _merge_close(facts: list[Facts], key: str) -> None:
    least = 0.0
    for each in sorted((each for each in facts if each[key]), key=lambda each: each[key]):
        least = each[key] = least if each[key] <= least * _SAME_MEMORY else each[key]


def _telling(facts: list[Facts]) -> list[str]:
    """For each trial, the facts on which the trials differ, in words."""
    texts = [
        {key: _FORMS.get(key, f"{key} {{}}").format(value) for key, value in each.items() if value}
        for each in facts
    ]
    keys = [key for key in facts[0] if len({each[key] for each in texts if key in each}) > 1]
    known = [tuple(each[key] for key in keys if key in each) for each in texts]
    fullest = [one for one in set(known) if not any(set(one) < set(other) for other in set(known))]
    # A trial that knows only some facts joins the one machine that it can have been.
    homes = {one: [other for other in fullest if set(one) <= set(other)] for one in set(known)}
    return [", ".join(homes[one][0] if len(homes[one]) == 1 else one) for one in known]
