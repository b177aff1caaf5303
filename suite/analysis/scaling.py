"""Speed-up and efficiency over devices and nodes."""

import math
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median_low

from suite.analysis.axes import by_key, differing, grouped
from suite.analysis.cells import TIMES, Cell, cells_of
from suite.analysis.compare import agreeing
from suite.analysis.contrast import Contrast
from suite.analysis.statistics import Estimate
from suite.core.result import Result

# Links count as alike within this factor, and all do above the rate that one TCP stream can show.
_LINK_FACTOR = 2.5
_FASTEST_TOLD_MBIT_S = 2500
_GROWING = ("devices", "nodes", "batch_size", "accumulate")
_FREE = (*_GROWING, "system", "software")
# The count in labels such as "Dell 2x H100", "8xSMC-H100" or "eos_n64".
_COUNT_IN_LABEL = re.compile(r"(?<![a-z0-9])(\d+ ?x|[nx]\d+(?![a-z0-9]))", re.IGNORECASE)


@dataclass(frozen=True)
class Step:
    """One size of a series."""

    cell: Cell
    devices: int
    speedup: Estimate | None  # over the smallest size
    efficiency: Estimate | None  # the speed-up over the growth in devices
    time_speedup: Estimate | None  # to the target, where the series goes by throughput
    differences: tuple[str, ...]  # from the smallest size, other than in size

    @property
    def link_mbit_s(self) -> float | None:
        """The median rate of the network between its nodes."""
        return _link_mbit_s(self.cell)


@dataclass(frozen=True)
class Series:
    """One workload on one kind of device, at growing sizes."""

    basis: str  # throughput, or a time where there is none
    base: Cell  # the smallest size that has a figure
    cells: list[Cell]  # the smallest first, failed ones too

    @cached_property
    def steps(self) -> list[Step]:
        """Each size against the smallest."""
        return [self._step(cell) for cell in self.cells]

    def _step(self, cell: Cell) -> Step:
        row = Contrast(cell, self.base)
        speedup = Estimate(1.0) if row.is_baseline else row.advantage(self.basis)
        times = (row.advantage(name) for name in TIMES if self.basis == "throughput")
        same_system = ["system"] if _stem(cell) == _stem(self.base) else []
        cores = {_cores_per_rank(cell), _cores_per_rank(self.base)}
        return Step(
            cell,
            _devices(cell),
            speedup,
            speedup and speedup.times(_devices(self.base) / _devices(cell)),
            next(filter(None, times), None),
            differing(cell.labels, self.base.labels, (*_GROWING, *same_system))
            + (("cores per rank",) if len(cores - {None}) > 1 else ()),
        )

    @property
    def mode(self) -> str:
        """strong: the global batch is fixed. weak: the batch per device is. Or mixed, or unknown."""
        batches = [cell.labels["batch_size"] for cell in self.cells]
        if None in batches:
            stated = {cell.first.observed.get("scaling") for cell in self.cells} - {None}
            return str(stated.pop()) if len(stated) == 1 else "unknown"
        if len(set(batches)) == 1:
            return "strong"
        return "weak" if len(set(map(_batch_per_device, self.cells))) == 1 else "mixed"

    @cached_property
    def knee(self) -> Step:
        """The last size that pays.

        Growing pays while it divides the time by more than it multiplies the device-hours, which
        is while speed-up times efficiency rises. A doubling must then give 1.41 times the speed.
        """
        return max(
            self.steps,
            key=lambda s: s.speedup.value * s.efficiency.value if s.speedup and s.efficiency else 0,
        )

    @property
    def beyond_knee(self) -> Step | None:
        """The next size with a figure, or None when the largest one still pays."""
        return next((s for s in self.steps if s.devices > self.knee.devices and s.speedup), None)

    @property
    def knee_is_clear(self) -> bool | None:
        """Whether the next size fails to pay beyond noise. None when that cannot be told."""
        if not (beyond := self.beyond_knee):
            return None
        gain = Contrast(beyond.cell, self.knee.cell).advantage(self.basis)
        side = gain.side_of(math.sqrt(beyond.devices / self.knee.devices)) if gain else None
        return None if side is None else side < 0


def scaling_series(results: Sequence[Result]) -> list[Series]:
    """Every workload that was run at two or more sizes."""
    cells = [part for c in cells_of(results) if c.labels["devices"] for part in _parted_by_link(c)]
    ran = [cell for cell in cells if cell.ranked]
    families = agreeing(ran, _FREE)
    homes = by_key(families, lambda family: family[0].model)
    for cell in (cell for cell in cells if not cell.ranked):
        for family in homes.get(cell.model, []):
            if not differing(cell.labels, family[0].labels, _FREE):
                family.append(cell)
    parts = (part for family in families for part in _untangled(family, _SPLITS))
    return [series for series in map(_series, parts) if series]


def _parted_by_link(cell: Cell) -> list[Cell]:
    """Runs over a much slower network are not repeats of those over a fast one."""
    classes = _link_classes(result.observed.get("link_mbit_s") for result in cell.results)
    parts = grouped(cell.results, lambda r: classes.get(r.observed.get("link_mbit_s"), 0))
    return [Cell(cell.labels, part) for part in parts] if len(parts) > 1 else [cell]


def _link_classes(rates: Iterable[float | None]) -> dict[float | None, int]:
    """Numbers the rates from the slowest, with a new number after each wide gap."""
    classes: dict[float | None, int] = {}
    number, slower = 0, math.inf
    for rate in sorted(set(filter(None, rates))):
        number += min(rate, _FASTEST_TOLD_MBIT_S) > _LINK_FACTOR * slower
        classes[rate], slower = number, rate
    return classes


def _link_mbit_s(cell: Cell) -> float | None:
    rates = [rate for result in cell.results if (rate := result.observed.get("link_mbit_s"))]
    return float(median_low(rates)) if rates else None


def _cores_per_rank(cell: Cell) -> int | None:
    """Where the CPU trains and nobody chose: ranks then divide the cores that one rank has alone."""
    is_left_open = cell.labels["hw"] == "cpu" and not cell.labels["threads"]
    return cell.first.observed.get("threads") if is_left_open else None


def _devices(cell: Cell) -> int:
    return int(cell.labels["devices"])


def _size(cell: Cell) -> tuple[int, int]:
    return _devices(cell), cell.labels["nodes"] or 0


def _batch_per_device(cell: Cell) -> float | None:
    return cell.labels["batch_size"] / _devices(cell) if cell.labels["batch_size"] else None


def _stem(cell: Cell) -> tuple[str, ...]:
    """The system's label without its size."""
    label = _COUNT_IN_LABEL.sub("", cell.labels["system"] or "")
    return tuple(re.findall(r"[^\W_]+", label.lower()))


def _parted(cells: list[Cell], key: Callable[[Cell], Hashable]) -> list[list[Cell]]:
    """A cell whose key is None belongs to every part."""
    everywhere = [cell for cell in cells if key(cell) is None]
    placed = (cell for cell in cells if key(cell) is not None)
    return [everywhere + part for part in grouped(placed, key)]


def _by_system(cells: list[Cell]) -> list[list[Cell]]:
    return _parted(cells, lambda cell: cell.labels["system"] and _stem(cell))


def _by_software(cells: list[Cell]) -> list[list[Cell]]:
    return _parted(cells, lambda cell: cell.labels["software"])


def _by_link(cells: list[Cell]) -> list[list[Cell]]:
    """Sizes within one machine start the series of every network."""
    classes = _link_classes(map(_link_mbit_s, cells))
    return _parted(cells, lambda cell: classes.get(_link_mbit_s(cell)))


def _by_file(cells: list[Cell]) -> list[list[Cell]]:
    return grouped(cells, lambda cell: cell.first.origin)


def _by_batch(cells: list[Cell]) -> list[list[Cell]]:
    """The smallest size may start both a strong series and a weak one."""
    if any(cell.labels["batch_size"] is None for cell in cells):
        return [cells]
    return grouped(cells, lambda c: c.labels["batch_size"]) + grouped(cells, _batch_per_device)


_Split = Callable[[list[Cell]], list[list[Cell]]]
_SPLITS = (_by_system, _by_software, _by_link, _by_file, _by_batch)


def _untangled(cells: list[Cell], splits: Sequence[_Split]) -> Iterator[list[Cell]]:
    """Splits a family only while two of its cells have the same size."""
    if not splits or len(set(map(_size, cells))) == len(cells):
        yield cells
        return
    parts = [part for part in splits[0](cells) if len(set(map(_size, part))) > 1]
    for part in parts or [cells]:
        yield from _untangled(part, splits[1:])


def _series(cells: list[Cell]) -> Series | None:
    cells = sorted(cells, key=_size)
    basis = max(("throughput", *TIMES), key=lambda name: sum(name in c.figures for c in cells))
    base = next((cell for cell in cells if basis in cell.figures), None)
    return Series(basis, base, cells) if base and len(set(map(_size, cells))) > 1 else None
