"""Running totals that were sampled at some times, read over windows at others."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from suite.core.events import Counter, Event

Span = tuple[float, float]


def spans_of(windows: Iterable[Event]) -> list[Span]:
    """The start and end of each event, in seconds."""
    return [(window["start"], window["end"]) for window in windows]


def length_s(spans: Iterable[Span]) -> float:
    """The spans' lengths, added up."""
    return sum(end - start for start, end in spans)


@dataclass(frozen=True)
class RunningTotal:
    """A counter's readings, such as joules, in time order."""

    times: Sequence[float]
    totals: Sequence[float]

    @classmethod
    def from_samples(cls, samples: Sequence[Event], group: Counter, name: str) -> "RunningTotal":
        """One counter of the meter's samples. Those that lack it are skipped."""
        known = [(s["t"], total) for s in samples if (total := s[group].get(name)) is not None]
        return cls([time for time, _ in known], [total for _, total in known])

    @classmethod
    def from_rates(cls, readings: Sequence[tuple[float, float]]) -> "RunningTotal":
        """Each (time, rate) reading stands for the interval that ends with it, as in MLPerf."""
        totals = [0.0]
        for (before, _), (time, rate) in pairwise(readings):
            totals.append(totals[-1] + rate * (time - before))
        return cls([time for time, _ in readings], totals)

    def at(self, time: float) -> float | None:
        """Linear between samples, and None outside them."""
        after = bisect_left(self.times, time)
        if after == len(self.times) or time < self.times[0]:
            return None
        if self.times[after] == time:
            return self.totals[after]
        share = (time - self.times[after - 1]) / (self.times[after] - self.times[after - 1])
        return self.totals[after - 1] + share * (self.totals[after] - self.totals[after - 1])

    def over(self, spans: Iterable[Span]) -> float | None:
        """How much it grew within the spans; None if the readings do not cover them."""
        total = 0.0
        for start, end in spans:
            before, after = self.at(start), self.at(end)
            if before is None or after is None:
                return None
            total += after - before
        return total
