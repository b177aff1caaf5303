"""Costs in words and tables, for the terminal and for the report."""

from collections.abc import Sequence

from suite.analysis.cells import TIMES, Cell
from suite.analysis.contrast import has_missed
from suite.analysis.statistics import Estimate
from suite.core.units import duration, energy, number, percent
from suite.cost.assumptions import ASSUMPTIONS
from suite.cost.costs import Bill, BuyOrRent, Cost, Job
from suite.cost.ownership import Flip
from suite.report.cell_text import remarks, with_interval
from suite.report.document import Grid
from suite.report.names import Names

_BILL_COLUMNS = ("time", "energy", "rented", "owned")
_TIME_NOTES = {TIMES[1]: "time without evaluation", TIMES[2]: "time to train, not to a target"}


def usd(value: float) -> str:
    return f"${value:,.2f}" if 0.1 <= value < 1000 else f"${number(value)}"


def labelled_energy(estimate: Estimate | None, cell: Cell) -> str | None:
    return f"{with_interval(estimate, energy)}, {cell.energy_label}" if estimate else None


def value_text(name: str, value: float) -> str:
    unit = ASSUMPTIONS[name].unit
    if unit == "usd":
        return usd(value)
    if unit == "s":
        return duration(value)
    if unit == "share":
        return percent(value).replace(".0%", "%")
    digits = number(value).rstrip("0").rstrip(".") if "." in number(value) else number(value)
    return f"{digits}x" if unit == "x" else f"{digits} {unit}".strip()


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


def missing_text(choice: BuyOrRent, *, as_flags: bool = True) -> str:
    wanted = ", ".join(
        "a like-for-like run on the rented machine"
        if name == "rented_speed"
        else f"the {ASSUMPTIONS[name].label} ({ASSUMPTIONS[name].flag if as_flags else name})"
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
    notes += [_TIME_NOTES[cell.time_basis]] if cell.time_basis in _TIME_NOTES else []
    return "; ".join([*notes, *remarks(cell)])


def _bill(bill: Bill | None, cell: Cell) -> list[str | None]:
    if bill is None:
        return [None] * 4
    money = (with_interval(amount, usd) for amount in (bill.rent_usd, bill.own_usd))
    return [with_interval(bill.time_s, duration), labelled_energy(bill.energy_kwh, cell), *money]


def bill_grids(costs: Sequence[Cost], names: Names) -> list[Grid]:
    """Per finished training; per million samples where no target was trained for."""
    header = ("model", "machine", "settings", "runs", "rent an hour", *_BILL_COLUMNS, "notes")
    trained: list[list[str | None]] = []
    rated: list[list[str | None]] = []
    has_targets = any(cost.cell.attempts for cost in costs if cost.cell)
    for cost in costs:
        if cell := cost.cell:
            is_training = bool(cell.attempts) or (has_targets and not cell.ranked)
            (trained if is_training else rated).append(
                [
                    *(cell.labels["model"], names.machine(cell), names.settings(cell)),
                    None if cell.is_published else str(len(cell.ranked)),
                    usd(cost.hourly.usd_per_hour) if cost.hourly else "no price",
                    *_bill(cost.training if is_training else cost.million_samples, cell),
                    cell_notes(cell),
                ]
            )
    note = "In brackets: 95% intervals. Start-up and compilation are not billed here."
    why = "These runs have no cost per training: that needs protocol=full and a target."
    return [
        Grid("Cost per finished training", header, trained, note).trimmed(),
        Grid("Cost per million samples", header, rated, f"{why} {note}").trimmed(),
    ]


def projection_grid(costs: Sequence[Cost], names: Names, job: Job) -> Grid:
    header = ("model", "machine", "settings", *_BILL_COLUMNS, "notes")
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
        *("owned, per busy hour", "rented, same work", "busy power", "flips first", "warnings"),
    )
    rows = []
    for cost in costs:
        if cost.cell and cost.choice and (verdict := cost.choice.verdict):
            share, settings = verdict.break_even_utilisation, cost.choice.settings
            busy = value_text("busy_kw", settings["busy_kw"].value)
            label = cost.cell.energy_label if settings["busy_kw"].is_from_run else "stated"
            label += " + host" if "host_kw" in settings and settings["host_kw"].value else ""
            rows.append(
                [
                    cost.cell.labels["model"],
                    *(names.machine(cost.cell), names.settings(cost.cell), verdict.cheaper),
                    "never" if share is None else f"{value_text('utilisation', share)} use",
                    f"month {verdict.payback_month}" if verdict.payback_month else "never",
                    *map(usd, (verdict.own_usd_per_busy_hour, verdict.rent_usd_per_busy_hour)),
                    f"{busy}, {label}",
                    flip_text(verdict.flips[0]) if verdict.flips else None,
                    ", ".join(cost.cell.warnings),
                ]
            )
    return Grid("Buy or rent", header, rows).trimmed()


def undecided(costs: Sequence[Cost], names: Names) -> list[str]:
    machines: dict[str, dict[str, None]] = {}
    wants_quote = False
    for cost in costs:
        if cost.cell and cost.choice and cost.choice.missing and not cost.cell.is_published:
            why = missing_text(cost.choice, as_flags=False)
            machines.setdefault(why, {})[names.machine(cost.cell)] = None
            wants_quote |= cost.choice.missing != ["rented_speed"]
    lines = [f"No verdict for {', '.join(named)}: {why}." for why, named in machines.items()]
    return [*lines, "A quote in a --prices file gives such figures."] if wants_quote else lines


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
