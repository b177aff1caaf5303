"""Which rank's error ended a trial, and whether another attempt could get past it."""

import re
from collections.abc import Iterable
from dataclasses import replace

from suite.core.events import Event
from suite.core.spec import TrialSpec

# What a rank says when it is another one that has failed.
_LOST_A_PEER = re.compile(
    r"connection|broken pipe|socket|gloo|[nrh]ccl|collective|Dist\w*Error|UnavailableError|Aborted",
    re.IGNORECASE,
)


def is_echo(fault: Event) -> bool:
    """Whether the fault is only a rank noticing that another one has failed."""
    return bool(fault["status"] == "failed" and _LOST_A_PEER.search(fault["reason"]))


def first_cause(faults: Iterable[Event | None]) -> Event | None:
    """The fault that the others follow from. Times only break ties, since nodes' clocks differ."""

    def order(fault: Event) -> tuple[bool, bool, float]:
        return is_echo(fault), not fault["silent"], fault["t"]

    return min(filter(None, faults), key=order, default=None)


def next_attempt(spec: TrialSpec, fault: Event | None) -> TrialSpec | None:
    """The spec for another attempt, if memory ran out and there is a way to need less."""
    return with_less_memory(spec) if fault and fault["status"] == "out_of_memory" else None


def with_less_memory(spec: TrialSpec) -> TrialSpec | None:
    """The same updates. The batch is split first, since activation checkpointing repeats work."""
    least = 1 if spec.model.method else 2  # batch normalisation needs two samples
    parts = next_accumulation(spec.divisible_batch, spec.accumulate, least)
    if parts and spec.accumulate_to_fit:
        return replace(spec, accumulate=parts)
    if spec.activation_checkpointing is None:
        return replace(spec, activation_checkpointing=True)
    return None


def next_accumulation(batch_size: int, accumulate: int, least: int = 2) -> int | None:
    """The next count of equal parts, at least twice this one, with `least` samples in a part."""
    counts = range(min(2 * accumulate, max(batch_size, accumulate + 1)), batch_size // least + 1)
    return next((count for count in counts if batch_size % count == 0), None)
