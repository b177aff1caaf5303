"""What work costs, and buying against renting."""

from collections.abc import Sequence

from suite.analysis.axes import grouped
from suite.analysis.cells import Cell
from suite.core.money import USD, money_text, public_name
from suite.core.units import duration, energy, number, percent
from suite.cost.assumptions import ASSUMPTIONS
from suite.cost.costs import Bill, BuyOrRent, Cost, Job
from suite.cost.ownership import Flip
from suite.report import wording
from suite.report.document import Block, Row, Table, listing
from suite.report.names import Names
from suite.report.tables.footnotes import run_notes

_BILL_NOTE = (
    "In brackets: 95% intervals. Start-up and compilation are not billed here. An indicative figure "
    "rests on a default price or an assumed power. Stated energy is the busy power times the time."
)


def cost_blocks(costs: Sequence[Cost], job: Job | None, rented: str | None) -> list[Block]:
    """What `suite cost` shows."""
    by_model = grouped(costs, lambda cost: cost.cell and cost.cell.labels["model"])
    costs = [cost for same in by_model for cost in same]
    cells = [cost.cell for cost in costs if cost.cell]
    names = Names(cells, "system" if rented else "hw")
    priced = [cost for cost in costs if cost.choice]
    return [
        f"Every rented figure is for the same work on {rented}." * bool(rented),
        *bill_tables(costs, names),
        *([_projection(costs, names, job)] if job else []),
        *(_one_choice(priced[0]) if len(priced) == 1 else choice_blocks(costs, names)),
        assumptions_table(costs, names),
        *run_notes(cells),
    ]


def value_text(name: str, value: float, currency: str = USD) -> str:
    """An assumption's value, in its unit."""
    unit = ASSUMPTIONS[name].unit
    if unit == "money":
        return money_text(value, currency)
    if unit == "s":
        return duration(value)
    if unit == "share":
        return percent(value).replace(".0%", "%")
    digits = number(value).rstrip("0").rstrip(".") if "." in number(value) else number(value)
    return f"{digits}x" if unit == "x" else f"{digits} {unit}".strip()


def verdict_sentence(cost: Cost) -> str:
    """Buy, rent, or the figures that the user must still give."""
    assert cost.choice
    cells = [cost.cell] if cost.cell and cost.choice.verdict else []
    return wording.with_warnings(_verdict(cost.choice), cells)


def _verdict(choice: BuyOrRent) -> str:
    if not (choice.verdict and choice.case):
        return f"No verdict: {_needs(choice)}."
    verdict, at = choice.verdict, value_text("utilisation", choice.case.utilisation)
    if verdict.break_even_utilisation is None:
        return "Rent: buying never wins, even at 100% utilisation."
    even = f"breaks even at {value_text('utilisation', verdict.break_even_utilisation)} utilisation"
    if verdict.cheaper == "neither":
        return f"Either: buying {even}, which is what you expect."
    if verdict.cheaper == "rent":
        return f"Rent: buying only {even}, and {at} is assumed."
    return f"Buy: it {even}, and at the assumed {at} pays back in month {verdict.payback_month}."


def _needs(choice: BuyOrRent, currency: str | None = None) -> str:
    wanted = ", ".join(
        "a like-for-like run on the rented machine"
        if name == "rented_speed"
        else f"the {ASSUMPTIONS[name].label} ({public_name(name, currency) if currency else ASSUMPTIONS[name].flag})"
        for name in choice.missing
    )
    why = "a rented hour includes the server; " if "host_cost" in choice.missing else ""
    is_guessed = any(name in choice.settings for name in choice.missing)
    return (
        f"{why}it needs {wanted}" + "; a default price or an assumed power will not do" * is_guessed
    )


def _flip(flip: Flip, currency: str) -> str:
    side = "above" if flip.flips_at > flip.value else "below"
    return f"{ASSUMPTIONS[flip.assumption].label} {side} {value_text(flip.assumption, flip.flips_at, currency)}"


def cell_notes(cell: Cell) -> str:
    """All that qualifies a cell's figures, for a table with one column of notes."""
    return cell.failure or wording.joined(
        cell.miss,
        cell.reached < len(cell.attempts) and f"{cell.reached} of {len(cell.attempts)} reached it",
        not cell.is_published and cell.speed and not cell.speed.interval and "spread unknown",
        (kind := wording.TIME_KINDS.get(cell.time_basis or "")) and f"time {kind}",
        *wording.remarks(cell),
    )


def _bill(bill: Bill | None, cost: Cost) -> Row:
    if bill is None:
        return dict.fromkeys(("time", "energy", "rented", "owned"))
    rent_is_guess = bool(cost.hourly and cost.hourly.is_default)
    own_is_guess = bool(cost.choice and cost.choice.is_indicative)
    return {
        "time": wording.quantity(bill.time_s, duration),
        "energy": wording.quantity(bill.energy_kwh, energy, cost.energy_label or ""),
        "rented": wording.quantity(
            bill.rent_cost, wording.money(cost.currency), "indicative" * rent_is_guess
        ),
        "owned": wording.quantity(
            bill.own_cost, wording.money(cost.currency), "indicative" * own_is_guess
        ),
    }


def bill_tables(costs: Sequence[Cost], names: Names) -> list[Table]:
    """Per finished training; per million samples where no target was trained for."""
    trained: list[Row] = []
    rated: list[Row] = []
    has_targets = any(cost.cell.attempts for cost in costs if cost.cell)
    for cost in costs:
        if cell := cost.cell:
            is_training = bool(cell.attempts) or (has_targets and not cell.ranked)
            (trained if is_training else rated).append(
                {
                    **names.columns(cell),
                    "runs": None if cell.is_published else len(cell.ranked),
                    "rent an hour": money_text(cost.hourly.cost_per_hour, cost.currency)
                    if cost.hourly
                    else "no price",
                    **_bill(cost.training if is_training else cost.million_samples, cost),
                    "notes": cell_notes(cell),
                }
            )
    why = "These runs have no cost per training: that needs protocol=full and a target."
    return [
        Table("Cost per finished training", trained, [_BILL_NOTE]),
        Table("Cost per million samples", rated, [why, _BILL_NOTE]),
    ]


def _projection(costs: Sequence[Cost], names: Names, job: Job) -> Table:
    rows = [
        names.columns(cell)
        | _bill(cost.projection, cost)
        | {
            "notes": cell_notes(cell)
            if cost.projection or cell.failure
            else f"no rate in {job.unit}"
        }
        for cost in costs
        if (cell := cost.cell)
    ]
    note = (
        "A projection, not a measurement: it holds the steady rate for the whole job, and leaves "
        "out evaluation, checkpoints and restarts."
    )
    return Table(f"Projection for {job.amount:,.0f} {job.unit}", rows, [note])


def choice_blocks(costs: Sequence[Cost], names: Names) -> list[Block]:
    """The verdict for each cell that has one, and then what the other machines lack."""
    rows: list[Row] = []
    lacking: dict[str, dict[str, None]] = {}
    for cost in costs:
        if not ((cell := cost.cell) and (choice := cost.choice)):
            continue
        if verdict := choice.verdict:
            share, busy_kw = verdict.break_even_utilisation, choice.settings["busy_kw"].value
            rows.append(
                {
                    **names.columns(cell),
                    "cheaper": verdict.cheaper,
                    "breaks even at": "never"
                    if share is None
                    else f"{value_text('utilisation', share)} use",
                    "pays back in": f"month {verdict.payback_month}"
                    if verdict.payback_month
                    else "never",
                    "owned, per busy hour": money_text(
                        verdict.own_cost_per_busy_hour, cost.currency
                    ),
                    "rented, same work": money_text(verdict.rent_cost_per_busy_hour, cost.currency),
                    "busy power": f"{value_text('busy_kw', busy_kw)}, {cost.energy_label}",
                    "flips first": _flip(verdict.flips[0], cost.currency)
                    if verdict.flips
                    else None,
                    "warnings": ", ".join(cell.warnings),
                }
            )
        elif not cell.is_published:
            lacking.setdefault(_needs(choice, cost.currency), {})[names.machine(cell)] = None
    lines = [f"No verdict for {', '.join(named)}: {why}." for why, named in lacking.items()]
    wants_quote = any(set(c.choice.missing) - {"rented_speed"} for c in costs if c.choice)
    advice = "A quote in a --prices file gives such figures." * bool(lines and wants_quote)
    return [Table("Buy or rent", rows), *lines, advice]


def _one_choice(cost: Cost) -> list[Block]:
    if not (cost.choice and (verdict := cost.choice.verdict)):
        return [verdict_sentence(cost)]
    sides = [
        (
            side,
            f"{money_text(hour, cost.currency)} for a busy hour's work, {money_text(life, cost.currency)} over the lifetime",
        )
        for side, hour, life in (
            ("Owned", verdict.own_cost_per_busy_hour, verdict.own_lifetime_cost),
            ("Rented", verdict.rent_cost_per_busy_hour, verdict.rent_lifetime_cost),
        )
    ]
    flips: list[Row] = [
        {
            "change": _flip(flip, cost.currency),
            "now": value_text(flip.assumption, flip.value, cost.currency),
            "by": None if flip.change is None else f"{flip.change:+,.0%}",
        }
        for flip in verdict.flips
    ]
    return [
        listing(verdict_sentence(cost), ("side", "cost"), sides),
        Table("The verdict flips with any one of", flips),
    ]


def assumptions_table(costs: Sequence[Cost], names: Names) -> Table:
    """One row for each value and source, with the machines that share it."""
    uses = [
        (name, setting, names.machine(cost.cell) if cost.cell else "")
        for name in ASSUMPTIONS
        for cost in costs
        if cost.choice and (setting := cost.choice.settings.get(name))
    ]
    everyone = {machine for *_, machine in uses}
    users: dict[tuple[str, str, str], list[str]] = {}
    for same in grouped(uses, lambda use: (use[0], use[1].source, use[2])):
        (name, setting, machine), values = same[0], [use[1].value for use in same]
        span = " to ".join(
            dict.fromkeys(value_text(name, end(values), costs[0].currency) for end in (min, max))
        )
        users.setdefault((ASSUMPTIONS[name].label, span, setting.source), []).append(machine)
    rows: list[Row] = [
        {
            "assumption": label,
            "for": ("all" if set(who) == everyone else ", ".join(who)) * (len(everyone) > 1),
            "value": span,
            "source": source,
        }
        for (label, span, source), who in users.items()
    ]
    return Table("Assumptions", rows)
