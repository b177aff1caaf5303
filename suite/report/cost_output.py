"""What `suite cost` prints."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from suite.analysis.compare import grouped
from suite.analysis.statistics import Estimate
from suite.core.text import printable
from suite.cost.costs import Bill, BuyOrRent, Cost, Job
from suite.report import costs as words
from suite.report.document import Grid
from suite.report.names import Names
from suite.report.table import labelled, table

COST_FORMAT = 1


def cost_text(costs: Sequence[Cost], job: Job | None, rented: str | None) -> str:
    by_model = grouped(costs, lambda cost: cost.cell and cost.cell.labels["model"])
    costs = [cost for same in by_model for cost in same]
    cells = [cost.cell for cost in costs if cost.cell]
    names = Names(cells)
    parts: list[str | Grid] = []
    if rented:
        parts.append(printable(f"Every rented figure is for the same work on {rented}."))
    parts += words.bill_grids(costs, names)
    if job:
        parts.append(words.projection_grid(costs, names, job))
    choices = [cost.choice for cost in costs if cost.choice]
    if len(choices) == 1:
        parts += [_one_choice(choices[0]), words.flips_grid(choices[0])]
    else:
        parts += [words.choice_grid(costs, names), *map(printable, words.undecided(costs, names))]
    parts.append(words.assumptions_grid(costs, names))
    return "\n\n".join(filter(None, (_grid(p) if isinstance(p, Grid) else p for p in parts)))


def _grid(grid: Grid) -> str:
    if not grid.rows:
        return ""
    rows = [[cell or None for cell in row] for row in grid.rows]
    return "\n".join(filter(None, (grid.title, table(grid.header, rows), grid.note)))


def _one_choice(choice: BuyOrRent) -> str:
    if not (verdict := choice.verdict):
        return words.verdict_sentence(choice)
    sides = (
        ("Owned", verdict.own_usd_per_busy_hour, verdict.own_lifetime_usd),
        ("Rented", verdict.rent_usd_per_busy_hour, verdict.rent_lifetime_usd),
    )
    lines = [
        (side, f"{words.usd(hour)} for a busy hour's work, {words.usd(life)} over the lifetime")
        for side, hour, life in sides
    ]
    return f"{words.verdict_sentence(choice)}\n{labelled(lines)}"


def estimate_json(estimate: Estimate | None) -> dict[str, Any] | None:
    if estimate is None:
        return None
    low, high = estimate.interval or (None, None)
    return {"value": estimate.value, "low": low, "high": high, "n": estimate.n}


def _bill_json(bill: Bill | None) -> dict[str, Any] | None:
    return {name: estimate_json(value) for name, value in vars(bill).items()} if bill else None


def _choice_json(choice: BuyOrRent) -> dict[str, Any]:
    keys = ("cheaper", "break_even_utilisation", "payback_month")
    return {
        "summary": words.verdict_sentence(choice),
        **(asdict(choice.verdict) if choice.verdict else dict.fromkeys(keys)),
        "missing": choice.missing,
        "assumptions": {
            name: {"value": setting.value, "source": setting.source}
            for name, setting in choice.settings.items()
        },
    }


def cost_json(cost: Cost) -> dict[str, Any]:
    cell = cost.cell
    return {
        "labels": cell and dict(cell.labels),
        "run_ids": [result.run_id for result in cell.results] if cell else [],
        "source": cell and cell.first.source,
        "origin": cell and cell.first.origin,
        "energy_label": cell and cell.energy_label,
        "notes": cell and words.cell_notes(cell),
        "price": cost.hourly and asdict(cost.hourly),
        "training": _bill_json(cost.training),
        "million_samples": _bill_json(cost.million_samples),
        "projection": _bill_json(cost.projection),
        "buy_or_rent": cost.choice and _choice_json(cost.choice),
    }


def costs_json(costs: Sequence[Cost], job: Job | None, rented: str | None) -> dict[str, Any]:
    return {
        "format": COST_FORMAT,
        "projected_job": job and asdict(job),
        "rented_instead": rented,
        "costs": [cost_json(cost) for cost in costs],
    }
