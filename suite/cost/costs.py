"""What each cell costs: a finished training, a projected job, and buying against renting."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

from suite.analysis.cells import Cell, cells_of
from suite.analysis.compare import compare
from suite.analysis.rent import SECONDS_PER_HOUR, HourlyPrice
from suite.analysis.statistics import Estimate
from suite.core.errors import Refusal
from suite.core.result import Result
from suite.core.units import JOULES_PER_KWH, number
from suite.cost.ownership import Case, Verdict, decide
from suite.cost.terms import Setting, Settings, Terms, needed_to_buy, values_of, with_rent

MOST_WORK = 1e18  # samples or tokens in a job


@dataclass(frozen=True)
class Job:
    """An amount of work to project."""

    amount: float
    unit: str  # samples or tokens; a year's work may also be in trainings


MILLION_SAMPLES, MILLION_TOKENS = Job(1e6, "samples"), Job(1e6, "tokens")
_GUESSABLE = ("machine_cost", "card_cost", "host_cost", "busy_kw")


@dataclass(frozen=True)
class Bill:
    """For one piece of work. None is unknown."""

    time_s: Estimate
    energy_kwh: Estimate | None
    rent_cost: Estimate | None
    own_cost: Estimate | None


@dataclass(frozen=True)
class BuyOrRent:
    """Buying one machine against renting it."""

    settings: Settings
    missing: list[str]  # the assumptions without which there is no verdict: absent, or only guessed
    own_cost_per_busy_hour: float | None = None  # known even where nobody rents the machine out
    case: Case | None = None
    verdict: Verdict | None = None

    @property
    def is_indicative(self) -> bool:
        """Whether the cost of owning rests on a default price or an assumed power."""
        return not set(self.missing).isdisjoint(_GUESSABLE)


@dataclass(frozen=True, eq=False)
class Cost:
    """Everything that one cell costs."""

    cell: Cell | None  # None for a case that rests on assumptions alone
    currency: str
    hourly: HourlyPrice | None
    choice: BuyOrRent | None  # None when the cell has nothing to rank
    training: Bill | None = None
    million_samples: Bill | None = None
    million_tokens: Bill | None = None
    projection: Bill | None = None
    energy_label: str | None = None  # how the bills' energy was obtained


def stated_cost(terms: Terms) -> Cost:
    """A case that the assumptions describe without any run."""
    choice = buy_or_rent(terms.settings(None), 1, terms.currency)
    return Cost(None, terms.currency, terms.hourly(None), choice)


def costs_of(
    results: Sequence[Result], terms: Terms, job: Job | None = None, rented: str | None = None
) -> list[Cost]:
    """`rented` is the hw or system to rent instead of buying each of the others."""
    if rented is None:
        terms.check_fit(cells := cells_of(results, terms))
        return [cost_of(cell, terms, job) for cell in cells]
    comparison = compare(results, "system", rented, terms)
    every = (row for group in comparison.equal for row in group.rows)
    rows = [row for row in every if not comparison.is_baseline(row.cell)]
    if not rows:
        raise Refusal(f"Every matching run is from {rented}. Match the machine to buy as well.")
    terms.check_fit([row.cell for row in rows])
    found = []
    for row in rows:
        settings = terms.settings(row.cell)
        hourly = row.baseline.price if row.baseline else None
        del settings["rented_speed"]
        if row.baseline and row.speedup and row.like_for_like:
            settings["rented_speed"] = _measured_speed(rented, row.speedup)
        found.append(_cost(row.cell, with_rent(settings, hourly), hourly, job, row.baseline))
    return found


def _measured_speed(rented: str, speedup: Estimate) -> Setting:
    spread = "spread unknown"
    if interval := speedup.interval:
        spread = f"95% interval {number(1 / interval[1])} to {number(1 / interval[0])}"
    return Setting(1 / speedup.value, f"measured on {rented}, {spread}")


def cost_of(cell: Cell, terms: Terms, job: Job | None = None) -> Cost:
    """Against renting the same machine."""
    return _cost(cell, terms.settings(cell), terms.hourly(cell.first), job)


def _cost(
    cell: Cell,
    settings: Settings,
    hourly: HourlyPrice | None,
    job: Job | None,
    rented: Cell | None = None,
) -> Cost:
    if not cell.ranked:
        return Cost(cell, cell.currency, hourly, None, energy_label=cell.energy_label)
    if "billing_minimum_s" in settings and (length := time_of(cell, job) or cell.time):
        settings.setdefault("job_s", Setting(length.value, "the job's own length", True))
    choice = buy_or_rent(settings, cell.first.devices or 1, cell.currency)
    # A row's energy is the one that its money rests on.
    power, host = settings.get("busy_kw"), settings.get("host_kw")
    label = cell.energy_label + (" + host" if host and host.value else "")
    label = "stated" if power and not power.is_from_run else label

    def rent(work: Job | None) -> Estimate | None:
        if not (hourly and "rented_speed" in settings):
            return None
        there, speed = (rented, 1.0) if rented else (cell, settings["rented_speed"].value)
        if work is None and speed == 1 and "cost_to_accuracy" in there.figures:  # billed run by run
            return there.figures["cost_to_accuracy"]
        if not (time := time_of(there, work)):
            return None
        is_rate = work is MILLION_SAMPLES or work is MILLION_TOKENS
        price = replace(hourly, billing_minimum_s=0) if is_rate else hourly
        return _scaled(time, price.billed(time.value / speed) / time.value, hourly.is_default)

    def bill(work: Job | None) -> Bill | None:
        if not (time := time_of(cell, work)):
            return None
        kwh = metered_energy(cell, work)
        if power and label != cell.energy_label:
            kwh = _scaled(time, power.value / SECONDS_PER_HOUR, power.is_guess)
        per_s = (choice.own_cost_per_busy_hour or 0) / SECONDS_PER_HOUR
        own = _scaled(time, per_s, choice.is_indicative) if per_s else None
        return Bill(time, kwh, rent(work), own)

    return Cost(
        cell,
        cell.currency,
        hourly,
        choice,
        bill(None),
        bill(MILLION_SAMPLES),
        bill(MILLION_TOKENS),
        bill(job) if job else None,
        label,
    )


def _scaled(time: Estimate, per_s: float, is_guess: bool) -> Estimate:
    return (time.indicative() if is_guess else time).times(per_s)


def buy_or_rent(settings: Settings, devices: int, currency: str) -> BuyOrRent:
    """There is a verdict only where no figure that could turn it is absent or guessed."""
    values = values_of(settings, devices)
    to_own, to_rent = needed_to_buy(values), ["cost_per_hour", "rented_speed"]
    if "billing_minimum_s" in values:
        to_rent.append("job_s")
    missing = [name for name in (*to_own, *to_rent) if name not in values]
    can_own = set(missing).isdisjoint(to_own)
    missing += [n for n in (*_GUESSABLE, "cost_per_hour") if n in settings and settings[n].is_guess]
    if not can_own:
        return BuyOrRent(settings, missing)
    check_powers(settings)
    values.setdefault("cost_per_hour", 0)
    case = Case(**{each.name: values[each.name] for each in fields(Case) if each.name in values})
    own = case.own_cost_per_busy_hour(case.utilisation)
    verdict = None if missing else decide(case, currency)
    turning = [flip.assumption for flip in verdict.flips] if verdict else []
    if settings["idle_kw"].is_guess and "idle_kw" in turning:
        missing, verdict = ["idle_kw"], None
    return BuyOrRent(settings, missing, own, case, verdict)


def check_powers(settings: Settings) -> None:
    """Refuses an idle power above the busy one."""
    idle, busy = settings.get("idle_kw"), settings.get("busy_kw")
    if idle and busy and idle.value > busy.value:
        raise Refusal(
            f"The idle power, {idle.value:g} kW ({idle.source}), exceeds the busy power, "
            f"{busy.value:g} kW ({busy.source}). Correct one."
        )


def _rate(cell: Cell, unit: str) -> Estimate | None:
    if cell.throughput_unit.lower().startswith(unit):
        return cell.figures.get("throughput")
    return cell.figures.get("tokens_per_s") if unit == "tokens" else None


def time_of(cell: Cell, job: Job | None) -> Estimate | None:
    """Of a training, or of a job at the steady rate: without start-up, evaluation or restarts."""
    figure = _rate(cell, job.unit) if job else cell.time
    if not figure or figure.value <= 0:
        return None
    return figure.into(job.amount) if job else figure


def metered_energy(cell: Cell, job: Job | None) -> Estimate | None:
    """In kWh, of a training or of a job, as the runs' own meters gave it."""
    if job is None:
        return cell.figures.get("energy_to_accuracy_kwh")
    time, per_joule = time_of(cell, job), cell.figures.get("samples_per_joule")
    if not (time and per_joule and per_joule.value > 0 and "throughput" in cell.figures):
        return None
    return per_joule.into(time.value * cell.figures["throughput"].value / JOULES_PER_KWH)
