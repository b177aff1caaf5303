"""A plan's figures with their intervals, and the margin between two plans."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from suite.analysis.statistics import Estimate, product
from suite.cost.machines import RENT, Machine
from suite.cost.plans import Outcome, Plan, Scenario, outcome_of

_NUDGE = 1e-4


@dataclass(frozen=True, eq=False)
class Option:
    """One way to get the work done. Intervals cover the spread of the speeds, not of the prices."""

    plan: Plan
    scenario: Scenario

    @cached_property
    def outcome(self) -> Outcome:
        """At the measured speeds."""
        return outcome_of(self.plan, self.scenario)

    @property
    def machines(self) -> list[Machine]:
        """Each once."""
        return list(dict.fromkeys(machine for _, machine in self.plan.steps))

    @property
    def guessed(self) -> list[str]:
        """The figures that make it only indicative."""
        return list(dict.fromkeys(n for way, m in self.plan.steps for n in m.guessed(way)))

    @property
    def is_late(self) -> bool:
        """Whether one job takes longer than the deadline."""
        return any(is_late(way, machine) for way, machine in self.plan.steps)

    @property
    def is_ranked(self) -> bool:
        """Whether it may be chosen."""
        return not (self.guessed or self.is_late)

    @cached_property
    def cost(self) -> Estimate:
        """Over the lifetime."""
        found = self._estimate(lambda outcome: outcome.cost)
        assert found
        return found.indicative() if self.guessed else found

    @property
    def energy_label(self) -> str:
        """How the busy power was obtained: stated, measured, estimated or unknown."""
        labels = set()
        for machine in self.machines:
            power = machine.settings.get("busy_kw")
            is_stated = power and not power.is_from_run
            labels |= {"stated"} if is_stated else {cell.energy_label for cell in machine.cells}
        return " and ".join(sorted(labels))

    @cached_property
    def energy_kwh(self) -> Estimate | None:
        """Over the lifetime, cooling included. A rented machine counts only while it is busy."""
        return self._of_energy(lambda _: 1)

    @cached_property
    def co2_kg(self) -> Estimate | None:
        """Of that energy, on the user's grid."""
        if any("grid_g_per_kwh" not in machine.values for machine in self.machines):
            return None
        return self._of_energy(lambda machine: machine.values["grid_g_per_kwh"] / 1000)

    @cached_property
    def job_s(self) -> Estimate | None:
        """The longest job of the mix, on one of its slowest machines."""
        times = [job_time(way, machine) for way, machine in self.plan.steps]
        return max(filter(None, times), key=lambda time: time.value, default=None)

    def at(self, hours: dict[Machine, float], *, is_count_fixed: bool = False) -> Outcome:
        """If the work took these machines other hours."""
        changed = {m: self.scenario[m] | {"hours": hours[m]} for m in self.machines if m in hours}
        is_fixed = is_count_fixed or all(machine.sets_the_work for machine in self.machines)
        counts = self.outcome.counts if is_fixed else None
        return outcome_of(self.plan, {**self.scenario, **changed}, counts)

    def _of_energy(self, per_kwh: Callable[[Machine], float]) -> Estimate | None:
        def amount(outcome: Outcome) -> float | None:
            if any(part.kwh is None for part in outcome.parts):
                return None
            return math.fsum((part.kwh or 0) * per_kwh(part.machine) for part in outcome.parts)

        found = self._estimate(amount)
        is_guess = found and any(m.settings["busy_kw"].is_guess for m in self.machines)
        return found.indicative() if found and is_guess else found

    def _estimate(self, figure: Callable[[Outcome], float | None]) -> Estimate | None:
        """Every figure grows with the hours, so its ends are at the ends of theirs."""
        if (value := figure(self.outcome)) is None:
            return None
        count = min(machine.hours.n for machine in self.machines)
        known = {m: interval for m in self.machines if (interval := m.hours.interval)}
        if len(known) < len(self.machines):
            return Estimate(value, count)
        low, high = (figure(self.at({m: known[m][end] for m in known})) or 0 for end in (0, 1))
        return Estimate(value, count, ends=(min(low, value), max(high, value)))


def job_time(way: str, machine: Machine) -> Estimate | None:
    """In seconds. A rented machine may have been given another speed."""
    speed = machine.values["rented_speed"] if way == RENT else 1
    return machine.job_s and machine.job_s.times(1 / speed)


def is_late(way: str, machine: Machine) -> bool:
    """Whether one job takes that machine longer than the deadline."""
    time = job_time(way, machine)
    return bool(time and time.value > machine.values.get("deadline_s", math.inf))


def cost_ratio(one: Option, other: Option) -> Estimate:
    """The first's lifetime cost over the second's.

    An error in a machine's speed moves every option on that machine at once, so the two intervals
    cannot simply be set side by side. Each speed enters by how strongly the ratio follows it.
    """
    value = _quotient(one.outcome, other.outcome)
    machines = list(dict.fromkeys((*one.machines, *other.machines)))
    if value == 0 or all(machine.sets_the_work for machine in machines):
        return Estimate(value, ends=(value, value))

    def strength(machine: Machine) -> float:
        nudged = {machine: machine.hours.value * math.exp(_NUDGE)}
        ours, theirs = (option.at(nudged, is_count_fixed=True) for option in (one, other))
        return math.log(_quotient(ours, theirs) / value) / _NUDGE

    smooth = product([(machine.hours, strength(machine)) for machine in machines])
    if not (interval := smooth.interval):
        return Estimate(value, smooth.n)
    ends = [*(end * value / smooth.value for end in interval), *_steps(one, other, machines)]
    return Estimate(value, smooth.n, ends=(min(ends), max(ends)))


def _steps(one: Option, other: Option, machines: list[Machine]) -> Iterable[float]:
    """The ratio wherever a speed within its interval would take another number of machines."""
    for machine in machines:
        for hours in machine.hours.interval or ():
            ours, theirs = one.at({machine: hours}), other.at({machine: hours})
            if (ours.counts, theirs.counts) != (one.outcome.counts, other.outcome.counts):
                yield _quotient(ours, theirs)


def _quotient(one: Outcome, other: Outcome) -> float:
    return one.cost / other.cost if other.cost else 1.0
