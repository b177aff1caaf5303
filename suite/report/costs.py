"""Costs in words and tables, for the terminal and for the report."""

from collections.abc import Sequence

from suite.analysis.assumptions import ASSUMPTIONS
from suite.analysis.cells import TIMES, Cell
from suite.analysis.contrast import has_missed
from suite.analysis.costs import Bill, BuyOrRent, Cost, Job
from suite.analysis.ownership import Flip
from suite.analysis.statistics import Estimate
from suite.core.units import duration, energy, number, percent
from suite.report.cell_text import remarks, with_interval
from suite.report.document import Grid
from suite.report.names import Names

_TIME_NOTES = {TIMES[1]: "time without evaluation", TIMES[2]: "time to train, not to a target"}


def usd(value: float) -> str:
    return f"${value:,.2f}" if 0.1 <= value < 1000 else f"${number(value)}"


def labelled_energy(estimate: Estimate | None, cell: Cell) -> str | None:
    return estimate and f"{with_interval(estimate, energy)}, {cell.energy_label}"


def value_text(name: str, value: float) -> str:
    unit = ASSUMPTIONS[name].unit
    if unit == "usd":
        return usd(value)
    if unit == "s":
        return duration(value)
    if unit == "share":
        return percent(value).replace(".0%", "%")
    digits = number(value).rstrip("0").rstrip(".") if "." in number(value) else number(value)
    return f"{digits}\u00d7" if unit == "x" else f"{digits} {unit}".strip()


def verdict_sentence(choice: BuyOrRent) -> str:
    if not (choice.verdict and choice.case):
        return f"No verdict: {missing_text(choice)}."
    verdict, at = choice.verdict, value_text("utilisation", choice.case.utilisation)
    if verdict.break_even_utilisation is None:
        return "Rent: buying never wins, even at 100% utilisation."
    even = f"breaks even at {value_text('utilisation', verdict.break_even_utilisation)} utilisation"
    if verdict.cheaper == "neither":
        return f"Either: buying {even}, which is what you expect."
    if verdict.cheaper == "rent":
        return f"Rent: buying only {even}, and {at} is assumed."
    return f"Buy: it {even}, and at the assumed {at} pays back in month {verdict.payback_month}."


def missing_text(choice: BuyOrRent) -> str:
    wanted = ", ".join(
        "a like-for-like run on the rented machine"
        if name == "rented_speed"
        else f"the {ASSUMPTIONS[name].label} ({ASSUMPTIONS[name].flag})"
        for name in choice.missing
    )
    why = "a rented hour includes the server; " if "host_usd" in choice.missing else ""
    return f"{why}it needs {wanted}"


def flip_text(flip: Flip) -> str:
    side = "above" if flip.flips_at > flip.value else "below"
    return (
        f"{ASSUMPTIONS[flip.assumption].label} {side} {value_text(flip.assumption, flip.flips_at)}"
    )


def cell_notes(cell: Cell) -> str:
    if cell.failure:
        return cell.failure
    notes = ["missed the target"] if has_missed(cell) else []
    if cell.attempts and cell.reached < len(cell.attempts):
        notes.append(f"{cell.reached} of {len(cell.attempts)} reached it")
    if not cell.is_published and any(figure.interval is None for figure in cell.figures.values()):
        notes.append("spread unknown")
    time = next((name for name in TIMES if name in cell.figures), "")
    notes += [_TIME_NOTES[time]] if time in _TIME_NOTES else []
    return "; ".join([*notes, *remarks(cell)])


def _money(bill: Bill | None) -> list[str | None]:
    return (
        [with_interval(bill.rent_usd, usd), with_interval(bill.own_usd, usd)]
        if bill
        else [None, None]
    )


def _bill(bill: Bill | None, cell: Cell) -> list[str | None]:
    if bill is None:
        return [None] * 4
    return [
        with_interval(bill.time_s, duration),
        labelled_energy(bill.energy_kwh, cell),
        *_money(bill),
    ]


def training_grid(costs: Sequence[Cost], names: Names) -> Grid:
    header = (
        *("model", "machine", "settings", "runs", "rent an hour", "time", "energy"),
        *("rented", "owned", "rented, per million samples", "owned, per million samples", "notes"),
    )
    rows = [
        [
            *(cell.labels["model"], names.machine(cell), names.settings(cell)),
            str(len(cell.ranked)),
            usd(cost.hourly.usd_per_hour) if cost.hourly else "no price",
            *_bill(cost.training, cell),
            *_money(cost.million_samples),
            cell_notes(cell),
        ]
        for cost in costs
        if (cell := cost.cell)
    ]
    note = "Intervals are 95%, over separate trials. Start-up and compilation are not billed here."
    if not any(cost.training for cost in costs):
        note = "No run here trained to a target (protocol=full), so there is no cost per training."
    return Grid("Cost per finished training", header, rows, note).trimmed()


def projection_grid(costs: Sequence[Cost], names: Names, job: Job) -> Grid:
    header = ("model", "machine", "settings", "time", "energy", "rented", "owned", "notes")
    rows = [
        [
            *(cell.labels["model"], names.machine(cell), names.settings(cell)),
            *_bill(cost.projection, cell),
            cell_notes(cell) if cost.projection or cell.failure else f"no rate in {job.unit}",
        ]
        for cost in costs
        if (cell := cost.cell)
    ]
    note = (
        "A projection, not a measurement: it holds the steady rate for the whole job, and leaves "
        "out evaluation, checkpoints and restarts."
    )
    return Grid(f"Projection for {job.amount:,.0f} {job.unit}", header, rows, note).trimmed()


def choice_grid(costs: Sequence[Cost], names: Names) -> Grid:
    header = (
        *("model", "machine", "settings", "cheaper", "breaks even at", "pays back in"),
        *("owned, per busy hour", "rented, same work", "busy power", "idle power", "flips first"),
    )
    rows = []
    for cost in costs:
        if cost.cell and cost.choice and (verdict := cost.choice.verdict):
            share, settings = verdict.break_even_utilisation, cost.choice.settings
            busy, idle = (value_text(n, settings[n].value) for n in ("busy_kw", "idle_kw"))
            label = cost.cell.energy_label if settings["busy_kw"].is_from_run else "stated"
            rows.append(
                [
                    cost.cell.labels["model"],
                    *(names.machine(cost.cell), names.settings(cost.cell), verdict.cheaper),
                    "never" if share is None else f"{value_text('utilisation', share)} use",
                    f"month {verdict.payback_month}" if verdict.payback_month else "never",
                    *map(usd, (verdict.own_usd_per_busy_hour, verdict.rent_usd_per_busy_hour)),
                    *(f"{busy}, {label}", idle),
                    flip_text(verdict.flips[0]) if verdict.flips else None,
                ]
            )
    return Grid("Buy or rent", header, rows).trimmed()


def undecided(costs: Sequence[Cost], names: Names) -> list[str]:
    machines: dict[str, dict[str, None]] = {}
    for cost in costs:
        if cost.cell and cost.choice and cost.choice.missing:
            machines.setdefault(missing_text(cost.choice), {})[names.machine(cost.cell)] = None
    return [f"No verdict for {', '.join(named)}: {why}." for why, named in machines.items()]


def flips_grid(choice: BuyOrRent) -> Grid:
    rows = [
        [
            flip_text(flip),
            value_text(flip.assumption, flip.value),
            None if flip.change is None else f"{flip.change:+,.0%}",
        ]
        for flip in (choice.verdict.flips if choice.verdict else [])
    ]
    return Grid("The verdict flips with any one of", ("change", "now", "by"), rows)


def assumptions_grid(costs: Sequence[Cost], names: Names) -> Grid:
    """One row for each value and source, with the machines that share it."""
    users: dict[tuple[str, str], dict[str, dict[float, None]]] = {}
    everyone = set()
    for cost in costs:
        machine = names.machine(cost.cell) if cost.cell else ""
        for name, setting in cost.choice.settings.items() if cost.choice else ():
            everyone.add(machine)
            users.setdefault((name, setting.source), {}).setdefault(machine, {})[setting.value] = (
                None
            )
    rows = []
    for name, source in sorted(users, key=lambda key: list(ASSUMPTIONS).index(key[0])):
        by_value: dict[str, list[str]] = {}
        for machine, values in users[name, source].items():
            ends = dict.fromkeys(value_text(name, end) for end in (min(values), max(values)))
            by_value.setdefault(" to ".join(ends), []).append(machine)
        for value, machines in by_value.items():
            who = "all" if len(machines) == len(everyone) else ", ".join(machines)
            rows.append(
                [ASSUMPTIONS[name].label, who if len(everyone) > 1 else None, value, source]
            )
    return Grid("Assumptions", ("assumption", "for", "value", "source"), rows).trimmed()
