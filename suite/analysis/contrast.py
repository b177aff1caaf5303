"""One cell against another: the ratios, and what may be said of them."""

from dataclasses import dataclass
from functools import cached_property

from suite.analysis.axes import differ_text, differing
from suite.analysis.cells import TIMES, Cell
from suite.analysis.statistics import Estimate, ratio
from suite.core.metrics import ENERGY, FIGURES

COMPARED = tuple(name for name, kind in FIGURES.items() if kind.topic)
# Each measure's metric to the target, and per sample where the runs had no target.
MEASURES = {
    "time": ("time_to_accuracy_s", "throughput"),
    "energy": ("energy_to_accuracy_kwh", "samples_per_joule"),
    "cost": ("cost_to_accuracy", "samples_per_cost"),
}
NO_CLEAR_DIFFERENCE = "no clear difference"
SPREAD_UNKNOWN = "spread unknown"
VERDICTS = {1: "faster", -1: "slower", 0: NO_CLEAR_DIFFERENCE, None: SPREAD_UNKNOWN}


@dataclass(frozen=True, eq=False)
class Contrast:
    """A row of a comparison. Without a baseline, it has no ratio."""

    cell: Cell
    baseline: Cell | None
    free: frozenset[str] = frozenset()  # the labels that are meant to differ

    @property
    def is_baseline(self) -> bool:
        """Whether this is the baseline's own row."""
        return self.cell is self.baseline

    def _figures(self, metric: str) -> tuple[Estimate | None, Estimate | None]:
        if self.baseline is None or self.is_baseline:
            return None, None
        kind, sides = FIGURES[metric], (self.cell, self.baseline)
        if kind.unit.startswith("samples/") and len({side.throughput_unit for side in sides}) > 1:
            return None, None
        # An estimate of energy is an assumed power times the time, so its ratio says nothing new.
        if kind.topic == ENERGY and not all(side.can_decide("energy") for side in sides):
            return None, None
        return self.cell.figures.get(metric), self.baseline.figures.get(metric)

    @cached_property
    def ratios(self) -> dict[str, Estimate]:
        """The cell's figure over the baseline's, for each metric that both have."""
        found = {metric: ratio(*self._figures(metric)) for metric in COMPARED}
        return {metric: estimate for metric, estimate in found.items() if estimate}

    def advantage(self, metric: str) -> Estimate | None:
        """The ratio, turned so that above 1 is better than the baseline."""
        ours, theirs = self._figures(metric)
        return ratio(theirs, ours) if FIGURES[metric].better == "lower" else ratio(ours, theirs)

    def metric(self, measure: str) -> str:
        """The metric that stands for time, energy or cost between these two."""
        return self.basis if measure == "time" else MEASURES[measure][self.basis == "throughput"]

    def lead(self, measure: str) -> Estimate | None:
        """The advantage in time, energy or cost, if a verdict may rest on it."""
        is_sure = (
            self.baseline and self.baseline.can_decide(measure) and self.cell.can_decide(measure)
        )
        if not is_sure or (measure == "energy" and self.energy_scope_differs):
            return None
        return self.advantage(self.metric(measure))

    @cached_property
    def basis(self) -> str:
        """The metric that decides: time when both trained for a target, since a rate can mislead."""
        sides = [self.cell, self.baseline or self.cell]
        shared = [name for name in TIMES if all(name in side.figures for side in sides)]
        if shared:
            return shared[0]
        if all(side.attempts for side in sides) and any(side.miss for side in sides):
            return TIMES[0]
        return "throughput"

    @cached_property
    def speedup(self) -> Estimate | None:
        """Above 1 is faster than the baseline."""
        return self.advantage(self.basis)

    @cached_property
    def differences(self) -> tuple[str, ...]:
        """The labels, other than the axis, in which the two are known to differ."""
        if self.baseline is None:
            return ()
        return differing(self.cell.labels, self.baseline.labels, self.free)

    @property
    def involves_published(self) -> bool:
        """Whether someone else measured either side."""
        return self.cell.is_published or bool(self.baseline and self.baseline.is_published)

    @property
    def like_for_like(self) -> bool:
        """Whether both are the user's own, and differ only in the axis."""
        return self.baseline is not None and not (self.differences or self.involves_published)

    @property
    def energy_scope_differs(self) -> bool:
        """Whether the meters covered different parts of the machines."""
        theirs = self.baseline.energy_scopes if self.baseline else set()
        return len(self.cell.energy_scopes | theirs) > 1

    @property
    def verdict(self) -> str:
        """Faster or slower only where the interval excludes 1; else what stands in the way."""
        if obstacle := self.cell.failure or self.cell.miss:
            return obstacle
        if self.is_baseline:
            return "baseline"
        if self.speedup:
            return VERDICTS[self.speedup.side_of(1)]
        if self.baseline is None:
            return "no baseline"
        if obstacle := self.baseline.failure or self.baseline.miss:
            return f"no ratio (baseline: {obstacle})"
        return "no figure in common"

    @property
    def mismatch(self) -> str | None:
        """The words that must follow every ratio of two cells that are not like for like."""
        if self.baseline is None or self.is_baseline or self.like_for_like:
            return None
        names = [name for name in self.differences if name != "publisher"]
        causes = ["published"] if self.involves_published else []
        if names:
            causes.append(differ_text(names))
        return f"not like for like: {'; '.join(causes)}"
