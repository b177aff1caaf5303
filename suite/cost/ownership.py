"""Buying against renting, for the same work. Money is not discounted."""

import math
from dataclasses import dataclass, replace

from suite.core.money import USD
from suite.cost.assumptions import ASSUMPTIONS, highest

HOURS_PER_YEAR = 8760
_HOURS_PER_MONTH = HOURS_PER_YEAR / 12
_TIE = 1e-9


@dataclass(frozen=True)
class Case:
    """One machine to buy and one to rent. A busy hour is an hour of the bought machine's work."""

    machine_cost: float
    years: float
    resale_share: float
    busy_kw: float
    idle_kw: float
    pue: float
    cost_per_kwh: float
    upkeep_cost_per_year: float
    utilisation: float
    cost_per_hour: float
    rented_speed: float = 1.0
    billing_minimum_s: float = 0.0
    job_s: float | None = None  # on the bought machine; without it no job meets the minimum

    @property
    def rent_cost_per_busy_hour(self) -> float:
        """Renting the work of one busy hour."""
        shortest = self.billing_minimum_s / self.job_s if self.job_s else 0.0
        return self.cost_per_hour * max(1 / self.rented_speed, shortest)

    def running_cost_per_hour(self, utilisation: float) -> float:
        """Electricity and upkeep, per hour of the calendar."""
        kw = utilisation * self.busy_kw + (1 - utilisation) * self.idle_kw
        return kw * self.pue * self.cost_per_kwh + self.upkeep_cost_per_year / HOURS_PER_YEAR

    def own_cost_per_hour(self, utilisation: float) -> float:
        """Per hour of the calendar."""
        depreciation = self.machine_cost * (1 - self.resale_share) / (self.years * HOURS_PER_YEAR)
        return depreciation + self.running_cost_per_hour(utilisation)

    def own_cost_per_busy_hour(self, utilisation: float) -> float:
        """With the cost of the idle hours spread over the busy ones."""
        return self.own_cost_per_hour(utilisation) / utilisation

    def saving_cost_per_hour(self, utilisation: float) -> float:
        """What buying saves; linear in utilisation."""
        return self.rent_cost_per_busy_hour * utilisation - self.own_cost_per_hour(utilisation)


@dataclass(frozen=True)
class Flip:
    """The value at which one assumption, changed alone, turns the verdict."""

    assumption: str
    value: float
    flips_at: float
    change: float | None  # as a share of the value; None from zero


@dataclass(frozen=True)
class Verdict:
    """Which side of a case is cheaper, by how much, and what would turn that."""

    cheaper: str  # buy, rent or neither
    break_even_utilisation: float | None  # None: buying never wins
    payback_month: int | None  # None: not within the lifetime
    own_cost_per_busy_hour: float
    rent_cost_per_busy_hour: float
    own_lifetime_cost: float
    rent_lifetime_cost: float
    flips: list[Flip]  # the smallest change first


def decide(case: Case, currency: str = USD) -> Verdict:
    """Judges the case at its own utilisation. `currency` sets how far flips are sought."""
    share, hours = case.utilisation, case.years * HOURS_PER_YEAR
    own, rent = case.own_cost_per_busy_hour(share), case.rent_cost_per_busy_hour
    is_tie = math.isclose(own, rent, rel_tol=_TIE)
    cheaper = "neither" if is_tie else "buy" if own < rent else "rent"
    return Verdict(
        cheaper,
        _break_even_utilisation(case),
        None if cheaper == "rent" else _payback_month(case),
        own,
        rent,
        own * share * hours,
        rent * share * hours,
        [] if is_tie else _flips(case, currency),
    )


def _break_even_utilisation(case: Case) -> float | None:
    idle, busy = case.saving_cost_per_hour(0), case.saving_cost_per_hour(1)
    if busy < -_TIE * case.rent_cost_per_busy_hour or busy <= idle:
        return None
    return min(1.0, abs(idle) / (busy - idle))


def _payback_month(case: Case) -> int:
    """When the rent saved has repaid the purchase; at the latest, when the resale comes in."""
    share, last = case.utilisation, math.ceil(case.years * 12 - _TIE)
    saved = case.rent_cost_per_busy_hour * share - case.running_cost_per_hour(share)
    if saved <= 0:
        return last
    return max(1, min(last, math.ceil(case.machine_cost / (saved * _HOURS_PER_MONTH) - _TIE)))


def _flips(case: Case, currency: str) -> list[Flip]:
    from scipy.optimize import brentq

    def saving(value: float, name: str) -> float:
        changed = replace(case, **{name: value})
        return changed.saving_cost_per_hour(changed.utilisation)

    found = []
    for name, limits in ASSUMPTIONS.items():
        if name == "job_s" or (value := getattr(case, name, None)) is None:
            continue
        low = case.idle_kw if name == "busy_kw" else limits.low
        high = case.busy_kw if name == "idle_kw" else highest(name, currency)
        # The saving is monotonic in each assumption, so it has one root at most.
        if saving(low, name) * saving(high, name) < 0:
            root = float(brentq(saving, low, high, args=(name,), maxiter=500))
            found.append(Flip(name, value, root, root / value - 1 if value else None))
    return sorted(found, key=lambda flip: math.inf if flip.change is None else abs(flip.change))
