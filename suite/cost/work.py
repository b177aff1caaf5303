"""The yearly work that every option must get done."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from suite.analysis.cells import Cell
from suite.analysis.compare import Contender
from suite.analysis.rent import SECONDS_PER_HOUR
from suite.analysis.statistics import Estimate
from suite.core.errors import Refusal, suggestion
from suite.cost.contests import Contest, Field, model_of, shares_of
from suite.cost.costs import Job, time_of
from suite.cost.ownership import HOURS_PER_YEAR

# The units of work, the most telling first: a rate says nothing of convergence.
UNITS = ("trainings", "tokens", "samples")
_NEEDS = {"trainings": "a time to a target", "tokens": "a rate in tokens", "samples": "a rate"}


@dataclass(frozen=True)
class Question:
    """What the user asks of a decision. Machines are named by their hw or their system."""

    yearly: Job | None = None  # by default, what the baseline does at the stated utilisation
    job: Job | None = None  # one job; by default, one training
    owned: Mapping[str, int] = field(default_factory=dict)  # how many of each machine
    rented: str | None = None  # the only machine to rent, and one not to buy


@dataclass(frozen=True)
class Load:
    """A year's work on one workload."""

    contest: Contest
    unit: str
    amount: float

    @property
    def model(self) -> str:
        """The model that it trains."""
        return model_of(self.contest)

    def hours(self, machine: Contender) -> Estimate:
        """How long it keeps that machine busy."""
        return _unit_s(self.contest[machine], self.unit).times(self.amount / SECONDS_PER_HOUR)


def stated_loads(entrants: Field, yearly: Job, mix: Mapping[str, float] | None) -> list[Load]:
    """The mix's weights are shares of the stated amount."""
    contests = [c for c in entrants.contests if yearly.unit in _units(c, entrants.finalists)]
    lacking = [model for model in entrants.models if model not in map(model_of, contests)]
    if not contests or (mix and lacking):
        others = _units(entrants.contests[0], entrants.finalists)
        raise Refusal(
            f"--yearly-{yearly.unit} needs {_NEEDS[yearly.unit]}, and the runs of {lacking[0]} have "
            f"none. Leave that model out, or state the work in {others[0] if others else 'samples'}."
        )
    shares = shares_of(contests, mix)
    return [Load(c, yearly.unit, yearly.amount * s) for c, s in zip(contests, shares, strict=True)]


def default_loads(
    entrants: Field, baseline: Contender, utilisation: float, mix: Mapping[str, float] | None
) -> list[Load]:
    """What the baseline does at that utilisation. The mix's weights are shares of its time."""
    usable = [(c, units[0]) for c in entrants.contests if (units := _units(c, entrants.finalists))]
    trained = {model_of(contest) for contest, unit in usable if unit == "trainings"}
    usable = [(c, unit) for c, unit in usable if unit == "trainings" or model_of(c) not in trained]
    busy_s = utilisation * HOURS_PER_YEAR * SECONDS_PER_HOUR
    shares = shares_of([contest for contest, _ in usable], mix)
    return [
        Load(contest, unit, busy_s * share / _unit_s(contest[baseline], unit).value)
        for (contest, unit), share in zip(usable, shares, strict=True)
    ]


def slowest(entrants: Field, among: Sequence[Contender]) -> Contender:
    """By the geometric mean of their times, so that the order of the runs does not matter."""

    def slowness(key: Contender) -> tuple[float, str]:
        times = [
            _unit_s(contest[key], units[0]).value
            for contest in entrants.contests
            if (units := _units(contest, entrants.finalists))
        ]
        return math.fsum(map(math.log, times)), str(key)

    return max(among, key=slowness)


def finalists_named(entrants: Field, name: str) -> list[Contender]:
    """Those whose hw or system has this name."""
    return [
        key for key in entrants.finalists if name.casefold() in _names(entrants.contests[0][key])
    ]


def check_named(cells: Sequence[Cell], name: str, flag: str) -> None:
    """Refuses a name that no run of the user's has."""
    measured = [cell for cell in cells if not cell.is_published]
    if not any(name.casefold() in _names(cell) for cell in measured):
        known = {
            str(cell.labels[n]) for cell in measured for n in ("hw", "system") if cell.labels[n]
        }
        raise Refusal(f"{flag}: no matching run is from '{name}'. {suggestion(name, known)}")


def _names(cell: Cell) -> set[str]:
    names = (cell.labels["hw"], cell.labels["system"], cell.first.system)
    return {name.casefold() for name in names if name}


def _units(contest: Contest, machines: Sequence[Contender]) -> list[str]:
    """Those in which every machine has a figure."""
    return [u for u in UNITS if all(time_of(contest[key], _one(u)) for key in machines)]


def _one(unit: str) -> Job | None:
    return None if unit == "trainings" else Job(1, unit)


def _unit_s(cell: Cell, unit: str) -> Estimate:
    time = time_of(cell, _one(unit))
    assert time
    return time
