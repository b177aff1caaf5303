"""The arithmetic of one way to get a year's work done. Money is not discounted."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from suite.cost.machines import BUY, KEEP, RENT, Machine, Values
from suite.cost.ownership import HOURS_PER_YEAR

_ROUNDING = 1e-9

# Each machine's values: as the user gave them, or with one changed to see what follows.
Scenario = Mapping[Machine, Values]


@dataclass(frozen=True)
class Plan:
    """The machines in `kept` do what they can, and the rest of the work is bought or rented."""

    kept: tuple[Machine, ...] = ()
    rest: tuple[str, Machine] | None = None  # BUY or RENT, and what

    @property
    def steps(self) -> list[tuple[str, Machine]]:
        """Each way with its machine, in the order in which they take work."""
        return [(KEEP, machine) for machine in self.kept] + ([self.rest] if self.rest else [])


@dataclass(frozen=True)
class Part:
    """Machines of one kind, got in one way. All amounts are for the whole lifetime."""

    way: str
    machine: Machine
    count: int
    hours: float  # busy in a year, all of them together
    purchase: float
    running: float  # rent, or electricity and upkeep
    resale: float
    kwh: float | None


@dataclass(frozen=True)
class Outcome:
    """What a plan comes to in one scenario."""

    parts: list[Part]

    @cached_property
    def cost(self) -> float:
        """Over the lifetime."""
        return math.fsum(part.purchase + part.running - part.resale for part in self.parts)

    @property
    def counts(self) -> list[int]:
        """The number of machines in each part."""
        return [part.count for part in self.parts]

    def spent(self, share_of_life: float) -> float:
        """What has been paid by then, before any resale."""
        return math.fsum(part.purchase + part.running * share_of_life for part in self.parts)


def plans_of(
    kept: Sequence[Machine], offers: Sequence[tuple[str, Machine]], scenario: Scenario
) -> list[Plan]:
    """Each offer alone, and the owned machines: alone if they suffice, or else with each offer."""
    fleet, left = [], 1.0
    for machine in sorted(kept, key=lambda each: _running_cost(scenario[each])):
        if left > _ROUNDING:
            fleet.append(machine)
            left -= _share_within_reach(machine, scenario[machine])
    plans = [Plan((), offer) for offer in offers]
    if fleet and left <= _ROUNDING:
        return [Plan(tuple(fleet)), *plans]
    return plans + [Plan(tuple(fleet), offer) for offer in offers if fleet]


def outcome_of(plan: Plan, scenario: Scenario, counts: Sequence[int] | None = None) -> Outcome:
    """`counts` holds the numbers of machines fixed, whatever the work takes."""
    parts, left, steps = [], 1.0, plan.steps
    for number, (way, machine) in enumerate(steps):
        values = scenario[machine]
        is_last = number == len(steps) - 1
        share = left if is_last else min(left, _share_within_reach(machine, values))
        hours, left = share * values["hours"], left - share
        count = counts[number] if counts else _count(way, machine, values, hours)
        parts.append(_part(way, machine, values, hours, count))
    return Outcome(parts)


def _capacity_hours(values: Values) -> float:
    return HOURS_PER_YEAR * values["max_utilisation"]


def _share_within_reach(machine: Machine, values: Values) -> float:
    return machine.owned * _capacity_hours(values) / values["hours"]


def _running_cost(values: Values) -> float:
    """Orders the owned machines: the one that needs the least electricity works first."""
    return values["hours"] * values["busy_kw"]


def _count(way: str, machine: Machine, values: Values, hours: float) -> int:
    speed = values["rented_speed"] if way == RENT else 1
    needed = max(1, math.ceil(hours / speed / _capacity_hours(values) - _ROUNDING))
    return min(needed, machine.owned) if way == KEEP else needed


def _part(way: str, machine: Machine, values: Values, hours: float, count: int) -> Part:
    years = values["years"]
    if way == RENT:
        rent = values["cost_per_hour"] * values["billed_share"] * hours * years
        # The power is known only of the machine that was measured.
        is_known = "busy_kw" in values and values["rented_speed"] == 1
        used = hours * values["busy_kw"] * values["pue"] * years if is_known else None
        return Part(way, machine, count, hours, 0, rent, 0, used)
    idle_hours = max(0, count * HOURS_PER_YEAR - hours)
    kwh = (hours * values["busy_kw"] + idle_hours * values["idle_kw"]) * values["pue"] * years
    running = kwh * values["cost_per_kwh"] + count * values["upkeep_cost_per_year"] * years
    purchase = count * values["machine_cost"] if way == BUY else 0
    resale = purchase * values["resale_share"]
    return Part(way, machine, count, hours, purchase, running, resale, kwh)
