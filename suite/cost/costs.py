"""What each cell costs: a finished training, a projected job, and buying against renting."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

from suite.analysis.cells import Cell, cells_of
from suite.analysis.compare import compare
from suite.analysis.rent import SECONDS_PER_HOUR, HourlyPrice
from suite.analysis.statistics import Estimate, mean
from suite.core.errors import Refusal
from suite.core.result import Result
from suite.core.units import JOULES_PER_KWH, number
from suite.cost.ownership import Case, Verdict, decide
from suite.cost.terms import Setting, Settings, Terms, with_rent

MOST_WORK = 1e18  # samples or tokens in a job


@dataclass(frozen=True)
class Job:
    amount: float
    unit: str  # samples or tokens


@dataclass(frozen=True)
class Bill:
    """For one piece of work. None is unknown."""

    time_s: Estimate
    energy_kwh: Estimate | None
    rent_usd: Estimate | None
    own_usd: Estimate | None


@dataclass(frozen=True)
class BuyOrRent:
    settings: Settings
    missing: list[str]  # the assumptions without which there is no verdict
    own_usd_per_busy_hour: float | None = None  # known even where nobody rents the machine out
    case: Case | None = None
    verdict: Verdict | None = None


@dataclass(frozen=True, eq=False)
class Cost:
    cell: Cell | None  # None for a case that rests on assumptions alone
    hourly: HourlyPrice | None
    choice: BuyOrRent | None  # None when the cell has nothing to rank
    training: Bill | None = None
    million_samples: Bill | None = None
    projection: Bill | None = None


def stated_cost(terms: Terms) -> Cost:
    return Cost(None, terms.hourly(None), buy_or_rent(terms.settings(None), 1))


def costs_of(
    results: Sequence[Result], terms: Terms, job: Job | None = None, rented: str | None = None
) -> list[Cost]:
    """`rented` is the hw or system to rent instead of buying each of the others."""
    if rented is None:
        terms.check_fit(results)
        return [cost_of(cell, terms, job) for cell in cells_of(results, terms)]
    comparison = compare(results, "system", rented)
    rows = [
        r for group in comparison.equal for r in group.rows if not comparison.is_baseline(r.cell)
    ]
    if not rows:
        raise Refusal(f"Every matching run is from {rented}. Match the machine to buy as well.")
    terms.check_fit([result for row in rows for result in row.cell.results])
    found = []
    for row in rows:
        settings = terms.settings(row.cell)
        hourly = terms.hourly(row.baseline.first) if row.baseline else None
        del settings["rented_speed"]
        if row.baseline and row.speedup and row.like_for_like:
            settings["rented_speed"] = _measured_speed(rented, row.speedup)
        found.append(_cost(row.cell, with_rent(settings, hourly), hourly, job))
    return found


def _measured_speed(rented: str, speedup: Estimate) -> Setting:
    spread = "spread unknown"
    if interval := speedup.interval:
        spread = f"95% interval {number(1 / interval[1])} to {number(1 / interval[0])}"
    return Setting(1 / speedup.value, f"measured on {rented}, {spread}")


def cost_of(cell: Cell, terms: Terms, job: Job | None = None) -> Cost:
    return _cost(cell, terms.settings(cell), terms.hourly(cell.first), job)


def _cost(cell: Cell, settings: Settings, hourly: HourlyPrice | None, job: Job | None) -> Cost:
    if not cell.ranked:
        return Cost(cell, hourly, None)
    time = cell.time
    projected = _time_of(cell, job) if job else None
    if "billing_minimum_s" in settings and (length := projected or time):
        settings.setdefault("job_s", Setting(length.value, "the job's own length", True))
    choice = buy_or_rent(settings, cell.first.devices or 1)
    own_usd_per_hour = choice.own_usd_per_busy_hour

    def bill(time_s: Estimate, kwh: Estimate | None, *, is_one_job: bool = True) -> Bill:
        rent = None
        if hourly and "rented_speed" in settings:
            rented_s = time_s.value / settings["rented_speed"].value
            billed = hourly if is_one_job else replace(hourly, billing_minimum_s=0)
            rent = time_s.times(billed.cost_usd(rented_s) / time_s.value)
        own = own_usd_per_hour and time_s.times(own_usd_per_hour / SECONDS_PER_HOUR)
        return Bill(time_s, kwh, rent, own or None)

    training = None
    if time and time.value:
        training = bill(time, cell.figures.get("energy_to_accuracy_kwh"))
        if cell.price and settings["rented_speed"].value == 1:  # billed run by run
            training = replace(training, rent_usd=cell.figures.get("usd_to_accuracy"))
    million = _time_of(cell, Job(1e6, "samples"))
    return Cost(
        cell,
        hourly,
        choice,
        training,
        bill(million, _energy_of(cell, Job(1e6, "samples")), is_one_job=False) if million else None,
        bill(projected, _energy_of(cell, job)) if projected and job else None,
    )


def buy_or_rent(settings: Settings, devices: int) -> BuyOrRent:
    values = {name: setting.value for name, setting in settings.items()}
    if "card_usd" in values and "host_usd" in values:
        values["machine_usd"] = values["card_usd"] * devices + values["host_usd"]
    to_own = ["busy_kw"]
    if "machine_usd" not in values:
        parts = [name for name in ("card_usd", "host_usd") if name not in values]
        to_own = [*(parts if len(parts) == 1 else ["machine_usd"]), *to_own]
    to_rent = [
        "usd_per_hour",
        "rented_speed",
        *(["job_s"] if "billing_minimum_s" in values else []),
    ]
    missing = [name for name in (*to_own, *to_rent) if name not in values]
    if set(missing) & set(to_own):
        return BuyOrRent(settings, missing)
    if values["idle_kw"] > values["busy_kw"]:
        idle, busy = (f"{values[n]:g} kW ({settings[n].source})" for n in ("idle_kw", "busy_kw"))
        raise Refusal(f"The idle power, {idle}, exceeds the busy power, {busy}. Correct one.")
    values.setdefault("usd_per_hour", 0)
    case = Case(**{each.name: values[each.name] for each in fields(Case) if each.name in values})
    own = case.own_usd_per_busy_hour(case.utilisation)
    if missing:
        return BuyOrRent(settings, missing, own)
    return BuyOrRent(settings, missing, own, case, decide(case))


def _rate(cell: Cell, unit: str) -> Estimate | None:
    if cell.throughput_unit.lower().startswith(unit):
        return cell.figures.get("throughput")
    if unit == "tokens":
        return mean([r.metrics["tokens_per_s"] for r in cell.ranked if "tokens_per_s" in r.metrics])
    return None


def _inverse(rate: Estimate | None, amount: float) -> Estimate | None:
    if not rate or rate.value <= 0:
        return None
    return Estimate(amount / rate.value, rate.n, rate.relative_error, rate.degrees_of_freedom, True)


def _time_of(cell: Cell, job: Job) -> Estimate | None:
    """At the steady rate: without start-up, evaluation or restarts."""
    return _inverse(_rate(cell, job.unit), job.amount)


def _energy_of(cell: Cell, job: Job) -> Estimate | None:
    rate, samples_per_s = _rate(cell, job.unit), cell.figures.get("throughput")
    if not (rate and samples_per_s):
        return None
    samples = job.amount * samples_per_s.value / rate.value
    return _inverse(cell.figures.get("samples_per_joule"), samples / JOULES_PER_KWH)
