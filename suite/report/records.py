"""Analyses as flat records: the rows of --json, and of the Python API's frames."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

from suite.analysis.axes import LABELS, MACHINE
from suite.analysis.cells import Cell
from suite.analysis.compare import Comparison, contender_labels
from suite.analysis.contrast import COMPARED, MEASURES
from suite.analysis.crossing import Duel, Lead, Point
from suite.analysis.regression import CellCheck, Check
from suite.analysis.scaling import Series
from suite.analysis.score import Scoreboard
from suite.analysis.statistics import Estimate
from suite.core.money import in_currency, public_name
from suite.cost.costs import Bill, Cost, Job
from suite.cost.ownership import Verdict
from suite.report.tables.costs import cell_notes, verdict_sentence
from suite.report.tables.crossing import conclusion

Record = dict[str, Any]
COST_FORMAT = 1
_WORKS = ("training", "million_samples", "million_tokens", "projection")


def estimate_fields(name: str, estimate: Estimate | None) -> Record:
    """The value, and the ends of its interval as `name_low` and `name_high`."""
    low, high = (estimate and estimate.interval) or (None, None)
    return {name: estimate and estimate.value, f"{name}_low": low, f"{name}_high": high}


def cell_fields(cell: Cell) -> Record:
    """The columns that every record of a cell starts with."""
    return {
        **{name: value for name, value in cell.labels.items() if name != "publisher"},
        "source": cell.first.source,
        "origin": cell.first.origin,
        "runs": len(cell.ranked),
        "attempts": len(cell.attempts),
        "reached": cell.reached if cell.attempts else None,
        "failure": cell.failure,
        "throughput_unit": cell.throughput_unit,
        "energy_label": cell.energy_label,
        "warnings": cell.warnings,
        "run_ids": _run_ids(cell),
        "excluded": _excluded(cell),
    }


def _excluded(cell: Cell) -> list[Record]:
    return [
        {
            "run_id": each.result.run_id,
            "why": each.why,
            "cause": each.cause,
            "command": each.command,
        }
        for each in cell.left_out
    ]


def _run_ids(cell: Cell | None) -> list[str]:
    return [result.run_id for result in cell.results] if cell else []


def comparison_records(comparison: Comparison, view: str) -> list[Record]:
    """One for each cell of the view, with its figures and their ratios to the baseline's."""
    records = []
    for number, group in enumerate(comparison.view(view)):
        for row in group.rows:
            cell = row.cell
            record = {
                "group": number,
                **cell_fields(cell),
                "is_baseline": row.is_baseline,
                "verdict": row.verdict,
                "is_winner": cell is group.winner,
                "like_for_like": row.like_for_like,
                "differences": list(row.differences),
                "mismatch": row.mismatch,
                "energy_scope_differs": row.energy_scope_differs,
                "basis": row.basis,
                **estimate_fields("speedup", row.speedup),
            }
            for metric in COMPARED:
                record |= estimate_fields(metric, cell.figures.get(metric))
                record |= estimate_fields(f"{metric}_ratio", row.ratios.get(metric))
            record["cost_per_hour"] = cell.price and cell.price.cost_per_hour
            record["price_source"] = cell.price and cell.price.source
            record["price_is_indicative"] = cell.price and cell.price.is_default
            record["currency"] = cell.currency
            records.append(in_currency(record, cell.currency))
    return records


def comparison_json(comparison: Comparison, boards: Mapping[str, Scoreboard | None]) -> Record:
    """`boards` has an entry for each view to give."""
    return {
        "by": comparison.by,
        "baseline": comparison.baseline or None,
        **{view: comparison_records(comparison, view) for view in boards},
        "scores": {view: score_records(board, comparison.by) for view, board in boards.items()},
        "excluded": [record for cell in comparison.cells for record in _excluded(cell)],
    }


def score_records(board: Scoreboard | None, by: str) -> list[Record]:
    """One for each contender but the baseline."""
    if board is None:
        return []
    names = contender_labels(by)
    return [
        {
            **dict(zip(names, score.contender, strict=True)),
            **{f"baseline_{n}": value for n, value in zip(names, board.baseline, strict=True)},
            **estimate_fields("score", score.speedup),
            "verdict": score.verdict,
            "coverage": score.coverage,
            "mix": board.mix,
            "speedups": {model: estimate.value for model, estimate in score.covered.items()},
            "missing": score.missing,
            "failed_elsewhere": score.failed_elsewhere,
            "bases": score.bases,
            "source": "published" if score.is_published else "measured",
            "warnings": score.warnings,
        }
        for score in board.scores
    ]


def _point_fields(point: Point, measure: str) -> Record:
    lead = point.lead(measure) or Lead(None, None)
    return {
        "model": point.rival.model,
        "batch_size": point.rival.labels["batch_size"],
        "size": point.size,
        "metric": public_name(point.row.metric(measure), point.rival.currency),
        **estimate_fields("advantage", lead.advantage),
        "leader": lead.leader and ("rival" if lead.leader is point.rival else "baseline"),
        "doubt": lead.doubt,
        "energy_label": point.energy_label if measure == "energy" else None,
        "warnings": point.warnings,
        "run_ids": _run_ids(point.rival) + _run_ids(point.baseline),
    }


def break_even_records(duels: Sequence[Duel]) -> list[Record]:
    """One for each pair of machines, direction of growth and measure."""
    return [
        {
            **{name: duel.points[0].rival.labels[name] for name in ("hw", "system")},
            **{f"baseline_{n}": duel.points[0].baseline.labels[n] for n in ("hw", "system")},
            **_common_labels([point.rival for point in duel.points]),
            "along": duel.along,
            "measure": measure,
            "conclusion": conclusion(duel, measure),
            "crossings": [
                {
                    "after_size": crossing.before.size,
                    "by_size": crossing.after.size,
                    "leader_before": "rival" if crossing.rival_led_before else "baseline",
                    "doubt": crossing.doubt,
                }
                for crossing in duel.crossings(measure)
            ],
            "points": [_point_fields(point, measure) for point in duel.points],
        }
        for duel in duels
        for measure in MEASURES
    ]


def _common_labels(cells: Sequence[Cell]) -> Record:
    """None where they vary."""
    values = {name: {cell.labels[name] for cell in cells} - {None} for name in LABELS}
    names = (name for name in LABELS if name not in (*MACHINE, "publisher"))
    return {name: values[name].pop() if len(values[name]) == 1 else None for name in names}


def scaling_records(all_series: Sequence[Series]) -> list[Record]:
    """One for each size of each series."""
    return [
        {
            "series": number,
            **cell_fields(step.cell),
            "mode": series.mode,
            "basis": series.basis,
            "link_mbit_s": step.link_mbit_s,
            **estimate_fields("figure", step.cell.figures.get(series.basis)),
            **estimate_fields("speedup", step.speedup),
            **estimate_fields("efficiency", step.efficiency),
            **estimate_fields("time_speedup", step.time_speedup),
            **estimate_fields("communication_share", step.cell.figures.get("communication_share")),
            "differences": list(step.differences),
            "pays_up_to_devices": series.knee.devices,
            "stops_paying_by_devices": series.beyond_knee and series.beyond_knee.devices,
        }
        for number, series in enumerate(all_series)
        for step in series.steps
    ]


def check_records(check: Check) -> list[Record]:
    """One for each cell checked, and for each of the reference's that was not run."""
    return [_check_record(finding) for finding in check.findings]


def _check_record(finding: CellCheck) -> Record:
    candidate, reference, metric = finding.candidate, finding.reference, finding.metric or ""
    return {
        **cell_fields(candidate or reference),
        **({} if candidate else {"runs": 0, "run_ids": [], "excluded": []}),
        "outcome": finding.outcome,
        "cause": finding.cause,
        "metric": finding.metric,
        **estimate_fields("now", candidate.figures.get(metric) if candidate else None),
        **estimate_fields("reference", reference.figures.get(metric)),
        **estimate_fields("speedup", finding.speedup),
        "reference_system": reference.labels["system"],
        "reference_run_ids": _run_ids(reference),
    }


def cost_record(cost: Cost) -> Record:
    """Flat, for a frame."""
    record = cell_fields(cost.cell) if cost.cell else {}
    record["cost_per_hour"] = cost.hourly and cost.hourly.cost_per_hour
    record["price_source"] = cost.hourly and cost.hourly.source
    for work in _WORKS:
        for part in fields(Bill):
            figure = getattr(getattr(cost, work), part.name, None)
            record |= estimate_fields(f"{work}_{part.name}", figure)
    choice, verdict = cost.choice, _verdict(cost)
    record |= {
        **{part.name: verdict.get(part.name) for part in fields(Verdict)},
        "own_cost_per_busy_hour": choice and choice.own_cost_per_busy_hour,
        "missing": _missing(cost),
        "currency": cost.currency,
        "assumptions": _assumptions(cost),
        **({"energy_label": cost.energy_label} if cost.cell else {}),
    }
    return in_currency(record, cost.currency)


def _verdict(cost: Cost) -> Record:
    verdict = asdict(cost.choice.verdict) if cost.choice and cost.choice.verdict else {}
    for flip in verdict.get("flips", ()):
        flip["assumption"] = public_name(flip["assumption"], cost.currency)
    return verdict


def _missing(cost: Cost) -> list[str] | None:
    return [public_name(n, cost.currency) for n in cost.choice.missing] if cost.choice else None


def _assumptions(cost: Cost) -> Record | None:
    settings = cost.choice.settings if cost.choice else {}
    return {
        public_name(n, cost.currency): {"value": s.value, "source": s.source}
        for n, s in settings.items()
    } or None


def _estimate_json(estimate: Estimate) -> Record:
    low, high = estimate.interval or (None, None)
    return {"value": estimate.value, "low": low, "high": high, "n": estimate.n}


def _bill_json(bill: Bill | None, currency: str) -> Record | None:
    if bill is None:
        return None
    figures = {name: each and _estimate_json(each) for name, each in vars(bill).items()}
    return in_currency(figures, currency)


def cost_json(cost: Cost) -> Record:
    """Nested, as `suite cost --json` and the report give it."""
    cell, choice = cost.cell, cost.choice
    keys = ("cheaper", "break_even_utilisation", "payback_month")
    return {
        "labels": cell and dict(cell.labels),
        "run_ids": _run_ids(cell),
        "excluded": _excluded(cell) if cell else [],
        "source": cell and cell.first.source,
        "origin": cell and cell.first.origin,
        "energy_label": cost.energy_label,
        "notes": cell and cell_notes(cell),
        "currency": cost.currency,
        "price": cost.hourly and in_currency(asdict(cost.hourly), cost.currency),
        **{work: _bill_json(getattr(cost, work), cost.currency) for work in _WORKS},
        "buy_or_rent": choice
        and {
            "summary": verdict_sentence(cost),
            **(in_currency(_verdict(cost), cost.currency) or dict.fromkeys(keys)),
            "missing": _missing(cost),
            "assumptions": _assumptions(cost),
        },
    }


def costs_json(
    costs: Sequence[Cost], job: Job | None, rented: str | None, decision: Record | None
) -> Record:
    """What `suite cost --json` prints."""
    return {
        "format": COST_FORMAT,
        "decision": decision,
        "projected_job": job and asdict(job),
        "rented_instead": rented,
        "costs": [cost_json(cost) for cost in costs],
    }
