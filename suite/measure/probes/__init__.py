"""Sources of energy readings, one per component."""

from typing import Protocol


class Probe(Protocol):
    component: str  # cpu, ram or gpu
    method: str  # measured, estimated or unknown
    detail: str  # how, in words
    limit_w: float | None  # what the component may draw at most

    def joules(self, now: float) -> float | None:
        """A running total, or None once it has become incomplete."""
