"""What work costs, and buying against renting."""

from collections.abc import Sequence

from suite.analysis.axes import grouped
from suite.analysis.cells import Cell
from suite.core.money import money_text
from suite.core.units import duration, energy
from suite.cost.assumptions import ASSUMPTIONS
from suite.cost.costs import Bill, BuyOrRent, Cost, Job
from suite.cost.decision import Decision
from suite.cost.ownership import Flip
from suite.report import wording
from suite.report.advice import left_out
from suite.report.caveats import cost_caveats
from suite.report.document import Block, Bullets, Remarks, Row, Table, listing, remarks_of
from suite.report.names import Names
from suite.report.tables.assumptions import assumptions_table
from suite.report.tables.footnotes import run_notes
from suite.report.tables.options import options_table
from suite.report.verdict import cost_explanation, cost_findings, cost_sentence
from suite.report.wording import value_text

_KINDS = ("finished training", "million tokens", "million samples")  # of work that is billed
_BILL_NOTE = (
    "In brackets: 95% intervals. Start-up and compilation are not billed here. Owned is at the "
    "assumed utilisation. An indicative figure rests on a default price or an assumed power. Stated "
    "energy is the busy power times the time."
)


def cost_blocks(
    costs: Sequence[Cost], job: Job | None, rented: str | None, decision: Decision | None = None
) -> list[Block]:
    """What `suite cost` shows: the answer first, and then the figures behind it."""
    by_model = grouped(costs, lambda cost: cost.cell and cost.cell.model)
    costs = [cost for same in by_model for cost in same]
    cells = [cost.cell for cost in costs if cost.cell]
    names = cost_names(costs, decision)
    if not cells:
        return [*_one_choice(costs[0]), assumptions_table(costs, None, names)]
    return [
        *(_decision_blocks(decision, cells, names) if decision else []),
        f"Every rented figure is for the same work on {rented}." * bool(rented),
        *bill_tables(costs, names),
        *([_projection(costs, names, job)] if job else []),
        break_even_table(costs, names, rented),
        assumptions_table(costs, decision, names),
        *run_notes(cells, names),
    ]


def cost_names(costs: Sequence[Cost], decision: Decision | None) -> Names:
    """For the machines that are priced, and for one that is only rented instead."""
    cells = [cost.cell for cost in costs if cost.cell]
    return Names([*cells, *(decision.field.cells if decision else ())])


def _decision_blocks(decision: Decision, cells: Sequence[Cell], names: Names) -> list[Block]:
    absent = left_out(decision.field, cells, names.machine)
    return [
        cost_sentence(decision, names),
        cost_explanation(decision, names),
        Bullets([*cost_findings(decision, names), *absent, *cost_caveats(decision, names)]),
        options_table("Ways to get the work done", decision, decision.options, names),
    ]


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


def _needs(choice: BuyOrRent) -> str:
    wanted = ", ".join(
        "a like-for-like run on the rented machine"
        if name == "rented_speed"
        else f"the {ASSUMPTIONS[name].label} ({ASSUMPTIONS[name].flag})"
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


def _qualifications(cell: Cell) -> list[object]:
    return [
        cell.miss,
        cell.reached < len(cell.attempts) and f"{cell.reached} of {len(cell.attempts)} reached it",
        not cell.is_published and cell.speed and not cell.speed.interval and "spread unknown",
        (kind := wording.TIME_KINDS.get(cell.time_basis or "")) and f"time {kind}",
    ]


def cell_notes(cell: Cell) -> str:
    """All that qualifies a cell's figures, for programs: each warning goes by its code."""
    return cell.failure or wording.joined(
        *_qualifications(cell), *wording.facts(cell), *cell.warnings
    )


def cost_remarks(cell: Cell) -> Remarks:
    """All that qualifies a cell's figures, for people: each warning is a sentence."""
    if cell.failure:
        return remarks_of(wording.plain(cell.failure))
    return remarks_of(*_qualifications(cell), *wording.remarks(cell).lines)


def _bill(bill: Bill | None, cost: Cost) -> Row:
    if bill is None:
        return dict.fromkeys(("time", "energy", "rented", "owned"))
    money = wording.money(cost.currency)
    of_rent = "indicative" if cost.hourly and cost.hourly.is_default else ""
    of_owning = "indicative" if cost.choice and cost.choice.is_indicative else ""
    return {
        "time": wording.quantity(bill.time_s, duration),
        "energy": wording.quantity(bill.energy_kwh, energy, cost.energy_label or ""),
        "rented": wording.quantity(bill.rent_cost, money, of_rent),
        "owned": wording.quantity(bill.own_cost, money, of_owning),
    }


def bill_tables(costs: Sequence[Cost], names: Names) -> list[Table]:
    """Per finished training; per million tokens or samples where no target was trained for."""
    rows: dict[str, list[Row]] = {kind: [] for kind in _KINDS}
    kinds = {cost: _kind(cost) for cost in costs if cost.cell and cost.cell.ranked}
    usual = next((kind for kind in rows if kind in kinds.values()), "million samples")
    for cost in costs:
        if cell := cost.cell:
            kind = kinds.get(cost, usual)
            bills = (cost.training, cost.million_tokens, cost.million_samples)
            rent = cost.hourly and money_text(cost.hourly.cost_per_hour, cost.currency)
            rows[kind].append(
                {
                    **names.columns(cell),
                    "runs": None if cell.is_published else len(cell.ranked),
                    "rent an hour": rent or "no price",
                    **_bill(bills[_KINDS.index(kind)], cost),
                    "notes": cost_remarks(cell),
                }
            )
    return [Table(f"Cost per {kind}", found, [_BILL_NOTE]) for kind, found in rows.items()]


def has_money(cost: Cost) -> bool:
    """Whether renting or owning its machine has a price."""
    return bool(cost.hourly or (cost.choice and cost.choice.own_cost_per_busy_hour))


def _kind(cost: Cost) -> str:
    if cost.cell and cost.cell.attempts:
        return "finished training"
    return "million tokens" if cost.million_tokens else "million samples"


def _projection(costs: Sequence[Cost], names: Names, job: Job) -> Table:
    rows, no_rate = [], remarks_of(f"no rate in {job.unit}")
    for cost in costs:
        if cell := cost.cell:
            notes = cost_remarks(cell) if cost.projection or cell.failure else no_rate
            rows.append(names.columns(cell) | _bill(cost.projection, cost) | {"notes": notes})
    note = (
        "A projection, not a measurement: it holds the steady rate for the whole job, and leaves "
        "out evaluation, checkpoints and restarts."
    )
    return Table(f"Projection for {job.amount:,.0f} {job.unit}", rows, [note])


def break_even_table(costs: Sequence[Cost], names: Names, rented: str | None = None) -> Table:
    """How busy one bought machine must be to beat renting. It chooses nothing: the options do."""
    rows: list[Row] = []
    for cost in costs:
        if (cell := cost.cell) and cost.choice and (verdict := cost.choice.verdict):
            share, month = verdict.break_even_utilisation, verdict.payback_month
            even = "never" if share is None else f"{value_text('utilisation', share)} utilisation"
            rows.append(
                {
                    **names.columns(cell),
                    "breaks even at": even,
                    "pays back in": f"month {month}" if month else "never",
                    "a busy hour, owned": money_text(verdict.own_cost_per_busy_hour, cost.currency),
                    "the same, rented": money_text(verdict.rent_cost_per_busy_hour, cost.currency),
                }
            )
    title = f"One bought machine against renting {rented or 'the same kind'}"
    note = "The payback and the owned hour are at the assumed utilisation."
    return Table(title, rows, [note], keeps_columns=True)


def _one_choice(cost: Cost) -> list[Block]:
    if not (cost.choice and (verdict := cost.choice.verdict)):
        return [verdict_sentence(cost)]
    money = wording.money(cost.currency)
    sides = [
        (side, f"{money(hour)} for a busy hour's work, {money(life)} over the lifetime")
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
