"""Cells side by side along one axis, each against its nearest baseline, in two views."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from suite.analysis.axes import (
    LABELS,
    LEARNED_LATE,
    MACHINE,
    TUNABLE,
    check_axis,
    free_labels,
    grouped,
    text_of,
)
from suite.analysis.cells import Cell, cells_of
from suite.analysis.contrast import Contrast
from suite.analysis.rent import Rents
from suite.core.errors import Refusal, suggestion
from suite.core.result import Result

VIEWS = ("equal", "best")
_LIKELY_AXES = (
    *("hw", "system", "framework", "precision", "batch_size", "devices", "nodes", "compile"),
    *("threads", "layout", "isa", "kernels", "tuning", "strategy", "algorithm"),
    *("accumulate", "feed", "recipe", "software"),
)
# In any other label, None is a gap.
_UNSET_IS_A_CHOICE = ("threads", "layout", "isa", "kernels", "tuning", "strategy", "algorithm")

# A value of the axis; for a machine, its hw and its system.
Contender = tuple[object, ...]


@dataclass(frozen=True, eq=False)
class Group:
    """A baseline cell, first, and the cells that are set against it. Or cells that have none."""

    rows: list[Contrast]
    tolerated: frozenset[str]  # the differences that this view allows

    def is_fair(self, row: Contrast) -> bool:
        """Whether the row differs from the baseline only in what this view allows."""
        return row.baseline is not None and self.tolerated.issuperset(row.differences)

    @cached_property
    def winner(self) -> Cell | None:
        """The cell that is clearly faster than every fair rival that ran, if there is one."""
        cells = [
            row.cell
            for row in self.rows
            if self.is_fair(row)
            and row.cell.ranked
            and row.cell.is_tried
            and not row.involves_published
        ]
        if len(cells) < 2 or (best := max(cells, key=merit)).miss:
            return None
        return best if all(_beats(best, cell) for cell in cells if cell is not best) else None


@dataclass(frozen=True, eq=False)
class Comparison:
    """All the cells, set against a baseline along the axis `by`."""

    by: str
    baseline: str  # a value of the axis, or a system's label
    cells: list[Cell]
    equal: list[Group]  # the same settings everywhere
    best: list[Group]  # each machine at the settings that suit it best

    def view(self, name: str) -> list[Group]:
        """The groups of the view `equal` or `best`."""
        if name not in VIEWS:
            raise Refusal(f"There is no view '{name}'. {suggestion(name, VIEWS)}")
        return self.equal if name == "equal" else self.best

    def is_baseline(self, cell: Cell) -> bool:
        """Whether the cell has the baseline's value on the axis."""
        return self.baseline in _names_of(cell, self.by)


def compare(
    results: Sequence[Result],
    by: str | None = None,
    baseline: str | None = None,
    prices: Rents | None = None,
) -> Comparison:
    """By default along the axis that varies, against the value that ran the most models."""
    cells = cells_of(results, prices, by and check_axis(by))
    axis = by or _varying_axis(cells, baseline)
    name = _default_baseline(cells, axis) if baseline is None else _named(cells, axis, baseline)

    def view(chosen: list[Cell], tolerated: frozenset[str]) -> list[Group]:
        families = grouped(chosen, lambda cell: axis == "model" or cell.model)
        return [
            Group(rows, tolerated)
            for family in families
            for rows in _paired(family, axis, name, tolerated, must_be_named=baseline is not None)
        ]

    best = view(_best_cells(cells, axis), frozenset((*TUNABLE, "software")))
    return Comparison(axis, name, cells, view(cells, frozenset()), best)


def agreeing(cells: Iterable[Cell], apart_from: Iterable[str]) -> list[list[Cell]]:
    """Cells in groups that agree on every other label."""
    free = set(apart_from)
    return grouped(cells, lambda c: tuple(v for name, v in c.labels.items() if name not in free))


def contender_labels(axis: str) -> tuple[str, ...]:
    """The labels that name a contender along this axis."""
    return ("hw", "system") if axis in MACHINE else (axis,)


def contender_of(cell: Cell, axis: str) -> Contender:
    """Whom the cell stands for along this axis."""
    return cell.key(*contender_labels(axis))


def _varying_axis(cells: list[Cell], baseline: str | None) -> str:
    measured = [cell for cell in cells if not cell.is_published]
    axes = [
        axis
        for axis in _LIKELY_AXES
        if baseline is None or any(text_of(cell.labels[axis]) == baseline for cell in cells)
    ]
    tried = [cell for cell in measured if cell.is_tried]
    for pool in ([cell for cell in tried if cell.ranked], tried, measured, cells):
        for axis in axes:
            pairs = {(cell.model, cell.labels[axis]) for cell in pool}
            if axis not in _UNSET_IS_A_CHOICE:
                pairs = {pair for pair in pairs if pair[1] is not None}
            if len(pairs) > len({model for model, _ in pairs}):
                return axis
    return axes[0] if axes else "hw"


def _names_of(cell: Cell, axis: str) -> list[str]:
    return [text_of(value) for value in contender_of(cell, axis)]


def _named(cells: list[Cell], axis: str, wanted: str) -> str:
    names = {name for cell in cells for name in _names_of(cell, axis)}
    close = [name for name in names if name.lower() == wanted.lower()]
    if wanted in names or not cells:
        return wanted
    if len(close) == 1:
        return close[0]
    raise Refusal(
        f"No matching run has {axis}={wanted} for a baseline. {suggestion(wanted, names)}"
    )


def _default_baseline(cells: list[Cell], axis: str) -> str:
    """The oldest value that finished the most models, first of all those that others tried too."""
    tried = (cell for cell in cells if cell.is_tried)
    models = grouped(tried, lambda cell: (cell.model, cell.is_published))
    contested = {c for same in models if len({c.labels[axis] for c in same}) > 1 for c in same}

    def coverage(same: list[Cell]) -> list[int]:
        ran = [cell for cell in same if cell.is_finished]
        own = [cell for cell in ran if not cell.is_published]
        pools = (contested.intersection(own), own, [] if own else ran)
        return [len({cell.model for cell in pool}) for pool in pools]

    values = grouped(sorted(cells, key=lambda c: not c.is_finished), lambda c: c.labels[axis])
    return text_of(max(values, key=coverage)[0].labels[axis]) if cells else ""


def merit(cell: Cell) -> tuple[float, ...]:
    """A sort key for one workload's cells; the highest is the best.

    Best is a time to the target, then a run that max_time cut short, then any other ranked run,
    then one that did not fit or diverged, and last one that crashed or does not count.
    """
    if cell.time:
        return 3, -cell.time.value
    if not cell.ranked:
        return 0, cell.is_tried
    return 2 if cell.is_capped else 1, cell.speed.value if cell.speed else 0.0


def _beats(cell: Cell, rival: Cell) -> bool:
    if rival.miss:  # one hit against one miss may be the luck of a seed
        return cell.reached > 1 and len(rival.attempts) - rival.reached > 1
    return Contrast(cell, rival).verdict == "faster"


def _best_cells(cells: list[Cell], axis: str) -> list[Cell]:
    tuned = {*TUNABLE, "software"} - {axis}
    best = [max(same, key=merit) for same in agreeing(cells, tuned)]
    # A failure that never learned its system or data is no machine of its own.
    ran = [cell for cell in best if cell.ranked]
    places = {
        _place(cell, axis, system) for cell in ran for system in (None, cell.labels["system"])
    }
    return [c for c in best if c.ranked or _place(c, axis, c.labels["system"]) not in places]


def _place(cell: Cell, axis: str, system: str | None) -> tuple[object, ...]:
    names = (axis, "model", "dataset", "protocol", "recipe", "hw", "devices", "publisher")
    return system, *cell.key(*names)


def _paired(
    cells: list[Cell], axis: str, baseline: str, tolerated: frozenset[str], must_be_named: bool
) -> list[list[Contrast]]:
    """Each cell goes with the baseline that has its settings, or else with the nearest one."""
    free = free_labels(axis)
    followers: dict[Cell, list[Cell]] = {}
    strays: list[Cell] = []
    for same in agreeing(cells, free | tolerated):
        leaders = [cell for cell in same if baseline in _names_of(cell, axis)]
        if not leaders and not must_be_named and sum(bool(cell.ranked) for cell in same) > 1:
            leaders = same
        if leaders:
            leader = max(leaders, key=lambda cell: cell.is_finished)
            followers[leader] = [cell for cell in same if cell is not leader]
        else:
            strays += same
    if not followers and not must_be_named and (ran := [c for c in strays if c.ranked]):
        return _paired(cells, axis, text_of(ran[0].labels[axis]), tolerated, must_be_named=True)
    if not followers:
        return [[Contrast(cell, None) for cell in strays]]
    if strays:
        order = [name for name in LABELS if name not in free]
        nearest = _nearest_among(sorted(followers, key=lambda cell: not cell.ranked), order)
        for cell in strays:
            followers[nearest(cell)].append(cell)
    return [
        [Contrast(cell, leader, free) for cell in (leader, *others)]
        for leader, others in followers.items()
    ]


def _nearest_among(candidates: list[Cell], order: list[str]) -> Callable[[Cell], Cell]:
    """A function that finds the candidate nearest to a cell, narrowing them label by label.

    Sets of candidates are bit masks, so that thousands stay cheap.
    """
    masks: dict[tuple[str, object], int] = defaultdict(int)
    for position, candidate in enumerate(candidates):
        for name in order:
            masks[name, candidate.labels[name]] |= 1 << position

    def nearest(cell: Cell) -> Cell:
        left = (1 << len(candidates)) - 1
        for name in order:
            if cell.ranked or cell.labels[name] is not None:
                gaps = masks[name, None] if name in LEARNED_LATE else 0
                left = left & (masks[name, cell.labels[name]] | gaps) or left
        return candidates[(left & -left).bit_length() - 1]

    return nearest
