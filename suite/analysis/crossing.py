"""Break-even between two devices: where the lead changes hands as the work grows."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from suite.analysis.axes import MACHINE, TUNABLE, grouped
from suite.analysis.cells import Cell
from suite.analysis.compare import Comparison
from suite.analysis.contrast import NO_CLEAR_DIFFERENCE, SPREAD_UNKNOWN, Contrast
from suite.analysis.evidence import DOES_NOT_FIT
from suite.analysis.statistics import Estimate
from suite.core.errors import Refusal

_HELD = ("feed", "protocol", "devices", "nodes", *(n for n in TUNABLE if n != "batch_size"))


@dataclass(frozen=True)
class Lead:
    """Who is ahead at one size, in one measure."""

    leader: Cell | None
    advantage: Estimate | None  # of the rival over the baseline
    doubt: str | None = None


@dataclass(frozen=True)
class Point:
    """Both machines at one size of the work."""

    size: float
    rival: Cell
    baseline: Cell
    row: Contrast

    @property
    def energy_label(self) -> str:
        """How the energy of the two was obtained."""
        labels = {self.rival.energy_label, self.baseline.energy_label}
        if "unknown" in labels:
            return "unknown"
        return labels.pop() if len(labels) == 1 else "partly estimated"

    @property
    def warnings(self) -> list[str]:
        """The codes on either side."""
        return sorted({*self.rival.warnings, *self.baseline.warnings})

    def lead(self, measure: str) -> Lead | None:
        """None where the measure is unknown, or only guessed."""
        if self.rival.failure or self.baseline.failure:
            fitting = self.baseline if self.rival.failure else self.rival
            return Lead(fitting, None, DOES_NOT_FIT)
        if (advantage := self.row.lead(measure)) is None:
            return None
        side = advantage.side_of(1)
        if side == 0 or advantage.value == 1:
            return Lead(None, advantage, SPREAD_UNKNOWN if side is None else NO_CLEAR_DIFFERENCE)
        leader = self.rival if advantage.value > 1 else self.baseline
        return Lead(leader, advantage, SPREAD_UNKNOWN if side is None else None)


@dataclass(frozen=True)
class Crossing:
    """The lead changed somewhere between two runs. Nothing is interpolated."""

    before: Point
    after: Point
    rival_led_before: bool
    doubt: str | None


@dataclass(frozen=True)
class Duel:
    """Two machines at the same settings, over growing work."""

    along: str  # batch_size, flops_per_sample, flops_per_step or trainable_params
    points: list[Point]  # the smallest first

    def leads(self, measure: str) -> list[tuple[Point, Lead]]:
        """The sizes at which the measure is known."""
        return [(point, lead) for point in self.points if (lead := point.lead(measure))]

    def crossings(self, measure: str) -> list[Crossing]:
        """Each change of leader, passing over the sizes that have none."""
        decided = [(point, lead) for point, lead in self.leads(measure) if lead.leader]
        return [
            Crossing(before, after, old.leader is before.rival, old.doubt or new.doubt)
            for (before, old), (after, new) in pairwise(decided)
            if (old.leader is before.rival) != (new.leader is after.rival)
        ]


def machine_axis(by: str | None) -> str:
    """The axis of a break-even, which must be a machine's."""
    if by is not None and by not in MACHINE:
        raise Refusal("Break-even is between machines. Compare by hw or by system.")
    return by or "hw"


def duels(comparison: Comparison) -> list[Duel]:
    """From like-for-like runs only: over batch sizes for each model, then over model sizes."""
    machine_axis(comparison.by)
    points = [
        Point(0, row.cell, row.baseline, row)
        for group in comparison.equal
        for row in group.rows[1:]
        if row.baseline and row.like_for_like and _is_contest(row.cell, row.baseline)
    ]
    found = []
    for pair in grouped(points, _pair_and_settings):
        work = ("model", "dataset", "data_fingerprint", "recipe", "target", "workload_version")
        for same in _split(pair, *work):
            found += _duel(same, "batch_size")
        found += _over_models(pair)
    return found


def _is_contest(one: Cell, other: Cell) -> bool:
    """Running out of memory loses the point; any other failure says nothing about the size."""
    failures = [cell.failure for cell in (one, other) if cell.failure]
    return failures in ([], [DOES_NOT_FIT]) and one.is_tried and other.is_tried


def _described(point: Point) -> Cell:
    """The side that ran, since the other may not know all of its labels."""
    return point.rival if point.rival.ranked else point.baseline


def _pair_and_settings(point: Point) -> tuple[object, ...]:
    machines = point.rival.key("hw", "system"), point.baseline.key("hw", "system")
    return *machines, _described(point).key(*_HELD)


def _split(points: list[Point], *names: str) -> list[list[Point]]:
    return grouped(points, lambda point: _described(point).key(*names))


def _size(point: Point, along: str) -> float | None:
    result = _described(point).first
    if along == "batch_size":
        return result.batch_size
    if along == "flops_per_step":
        return (result.metrics.get("flops_per_sample", 0) * (result.batch_size or 0)) or None
    return result.metrics.get(along)


def _duel(points: list[Point], along: str) -> list[Duel]:
    sized = [Point(size, p.rival, p.baseline, p.row) for p in points if (size := _size(p, along))]
    if len({point.size for point in sized}) < 2:
        return []
    return [Duel(along, sorted(sized, key=lambda point: point.size))]


def _over_models(points: list[Point]) -> Iterator[Duel]:
    count = len(_split(points, "model"))
    batches = [same for same in _split(points, "batch_size") if len(_split(same, "model")) > 1]
    for same in batches:
        yield from _duel(same, "flops_per_sample") or _duel(same, "trainable_params")
    # Models often differ in batch size too. The work in one step then puts them in order.
    if count > 1 and all(len(_split(same, "model")) < count for same in batches):
        yield from _duel(points, "flops_per_step") or _duel(points, "trainable_params")
