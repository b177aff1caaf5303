"""One machine as a decision sees it: how long the work takes it, and what it costs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from suite.analysis.cells import Cell
from suite.analysis.compare import Contender
from suite.analysis.statistics import Estimate, total
from suite.core.errors import Refusal
from suite.cost.assumptions import HIGHEST_UTILISATION
from suite.cost.costs import Job, check_powers, time_of
from suite.cost.terms import (
    DEFAULT,
    NEEDED_TO_RUN,
    Setting,
    Settings,
    Terms,
    needed_to_buy,
    values_of,
)
from suite.cost.work import Load

BUY, RENT, KEEP = "buy", "rent", "keep"
_PRICES = {BUY: ("machine_cost", "card_cost"), RENT: ("cost_per_hour",)}

Values = dict[str, float]


@dataclass(frozen=True, eq=False)
class Machine:
    """`values` has each known assumption, the year's `hours`, and the `billed_share` of them."""

    cells: list[Cell]  # one for each load
    hours: Estimate  # busy hours a year, if it did all the work
    job_s: Estimate | None  # the longest job of the mix
    settings: Settings
    values: Values
    owned: int
    sets_the_work: bool  # the work is what one of it does, so one is enough at any speed

    def absent(self, way: str) -> list[str]:
        """The figures without which this way has no cost."""
        return [name for name in self._needed(way) if name not in self.values]

    def guessed(self, way: str) -> list[str]:
        """The figures that are only a default price or an assumed power."""
        names = [*self._needed(way), *(("card_cost", "host_cost") if way == BUY else ())]
        return [n for n in dict.fromkeys(names) if n in self.settings and self.settings[n].is_guess]

    def is_offered(self, way: str) -> bool:
        """Whether the user put this way forward, by owning the machine or by giving a price."""
        return way == KEEP or is_quoted(self.settings, way)

    def at_least(self, way: str) -> Values:
        """Its values, with each absent or guessed one as low as it can be."""
        lowest = dict.fromkeys(self.absent(way) + self.guessed(way), 0.0)
        if "busy_kw" in lowest:
            lowest["idle_kw"] = 0
        return {"machine_cost": 0, "billed_share": 1, **self.values, **lowest}

    def _needed(self, way: str) -> list[str]:
        if way == RENT:
            return ["cost_per_hour", *(["job_s"] if "billed_share" not in self.values else [])]
        return needed_to_buy(self.values) if way == BUY else list(NEEDED_TO_RUN)


def is_quoted(settings: Settings, way: str) -> bool:
    """Whether the user gave a price for buying, or for renting."""
    return any(name in settings and not settings[name].is_guess for name in _PRICES[way])


def job_times(
    loads: Sequence[Load], key: Contender, baseline: Contender, job: Job | None, terms: Terms
) -> list[Estimate | None]:
    """In seconds, one job of each load on this machine. A stated length is the baseline's."""
    if stated := terms.settings(None).get("job_s"):
        return [load.hours(key).times(stated.value / load.hours(baseline).value) for load in loads]
    return [time_of(load.contest[key], job) for load in loads]


def machine_of(
    key: Contender,
    loads: Sequence[Load],
    jobs: Sequence[Estimate | None],
    terms: Terms,
    *,
    owned: int,
    is_work_stated: bool,
    is_baseline: bool,
) -> Machine:
    """Its power is the mean over the loads, by the time that each takes."""
    cells = [load.contest[key] for load in loads]
    hours = total([load.hours(key) for load in loads])
    shares = [load.hours(key).value / hours.value for load in loads]
    each = [terms.settings(cell) for cell in cells]
    for found in each:
        check_powers(found)
    settings = {
        name: _mean([found[name] for found in each], shares)
        for name in each[0]
        if all(name in found for found in each)
    }
    settings.setdefault("max_utilisation", _highest_utilisation(settings, is_work_stated))
    if is_work_stated:
        del settings["utilisation"]
    elif settings["max_utilisation"].value < settings["utilisation"].value:
        raise Refusal("--max-utilisation is below --utilisation. Raise one or lower the other.")
    if grid := _grid_of_runs(cells):
        settings.setdefault("grid_g_per_kwh", grid)
    values = values_of(settings, cells[0].first.devices or 1) | {"hours": hours.value}
    known = [job for job in jobs if job]
    longest = max(known, key=lambda job: job.value) if len(known) == len(jobs) else None
    if "deadline_s" in values and not longest:
        raise Refusal(
            "A deadline is for one job, and these runs do not say how long one is. Give its size "
            "with --tokens or --samples, or its length on the baseline with --job-time."
        )
    if longest or "billing_minimum_s" not in values:
        values["billed_share"] = math.fsum(
            share * _billed_share(job, values) for share, job in zip(shares, jobs, strict=True)
        )
    sets_the_work = is_baseline and not is_work_stated
    return Machine(cells, hours, longest, settings, values, owned, sets_the_work)


def _mean(settings: list[Setting], shares: list[float]) -> Setting:
    if len(set(settings)) == 1:
        return settings[0]
    value = math.fsum(each.value * share for each, share in zip(settings, shares, strict=True))
    source = "; ".join(dict.fromkeys(each.source for each in settings))
    return Setting(value, source, settings[0].is_from_run, any(each.is_guess for each in settings))


def _highest_utilisation(settings: Settings, is_work_stated: bool) -> Setting:
    """Stated work sets each machine's utilisation, so a stated one can only be its limit."""
    stated = settings["utilisation"]
    is_limit = stated.source != DEFAULT and (is_work_stated or stated.value > HIGHEST_UTILISATION)
    return stated if is_limit else Setting(HIGHEST_UTILISATION, DEFAULT)


def _billed_share(job: Estimate | None, values: Values) -> float:
    """The hours billed for each busy hour of the measured machine."""
    shortest = values.get("billing_minimum_s", 0) / job.value if job else 0
    return max(1 / values["rented_speed"], shortest)


def _grid_of_runs(cells: Sequence[Cell]) -> Setting | None:
    for metrics in (run.metrics for cell in cells for run in cell.ranked):
        if "co2_kg" in metrics and metrics.get("energy_kwh"):
            kwh = metrics.get("facility_energy_kwh", metrics["energy_kwh"])
            return Setting(1000 * metrics["co2_kg"] / kwh, "the runs' grid")
    return None
