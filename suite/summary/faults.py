"""Which rank's error ended a trial, and whether another attempt could get past it."""

import re
from collections.abc import Iterable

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


def parts_to_try(spec: TrialSpec, fault: Event | None) -> int | None:
    """The `accumulate` for another attempt, if memory ran out and the batch may be split further."""
    if spec.accumulate_to_fit and fault and fault["status"] == "out_of_memory":
        return next_accumulation(spec.divisible_batch, spec.accumulate)
    return None


def next_accumulation(batch_size: int, accumulate: int) -> int | None:
    """The next count of equal parts, at least twice this one, that leaves two samples in a part."""
    counts = range(2 * accumulate, batch_size // 2 + 1)
    return next((count for count in counts if batch_size % count == 0), None)
