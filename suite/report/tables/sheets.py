"""The rows of a workbook's sheets: plain numbers, under headings that name their units."""

from suite.analysis.contrast import COMPARED
from suite.analysis.rent import SECONDS_PER_HOUR
from suite.analysis.statistics import Estimate
from suite.core.metrics import FIGURES
from suite.cost.assumptions import ASSUMPTIONS
from suite.cost.decision import Decision
from suite.cost.study import Study
from suite.report import wording
from suite.report.names import Names
from suite.report.records import Record
from suite.report.tables.assumptions import settings_in_use
from suite.report.tables.costs import cost_remarks
from suite.report.tables.options import option_remarks
from suite.report.verdict import option_name


def _columns(heading: str, estimate: Estimate | None) -> Record:
    low, high = (estimate and estimate.interval) or (None, None)
    value = estimate and estimate.value
    return {heading: value, f"{heading}, 95% from": low, f"{heading}, 95% to": high}


def option_rows(decision: Decision, names: Names) -> list[Record]:
    """One for each way to get the work done."""
    currency, rows = decision.exchange.currency, []
    for rank, option in enumerate(decision.options, 1):
        parts, job = option.outcome.parts, option.job_s
        rows.append(
            {
                "option": option_name(option, names),
                "rank": rank if option.is_ranked else None,
                "machines": sum(option.outcome.counts),
                **_columns(f"lifetime cost ({currency})", option.cost),
                f"purchase ({currency})": float(sum(part.purchase for part in parts)),
                f"rent or running cost ({currency})": float(sum(part.running for part in parts)),
                f"resale ({currency})": float(sum(part.resale for part in parts)),
                "busy hours a year": sum(part.hours for part in parts),
                **_columns("energy (kWh)", option.energy_kwh),
                "the energy is": option.energy_kwh and option.energy_label,
                **_columns("CO2 (kg)", option.co2_kg),
                **_columns("one job (hours)", job and job.times(1 / SECONDS_PER_HOUR)),
                "notes": " ".join(option_remarks(option).lines),
            }
        )
    return rows


def comparison_rows(study: Study, names: Names) -> list[Record]:
    """One for each cell, against its baseline at equal settings."""
    rows = []
    for row in (row for group in study.comparison.equal for row in group.rows):
        cell = row.cell
        record: Record = {
            **names.columns(cell),
            "runs": len(cell.ranked),
            "baseline": row.baseline and names.entry(row.baseline),
            "verdict": wording.joined(wording.plain(row.verdict), row.mismatch),
            **_columns("speed-up", row.speedup),
            "samples are": cell.throughput_unit * (cell.throughput_unit != "samples/s"),
        }
        for metric in COMPARED:
            label, unit = wording.heading(cell, metric), FIGURES[metric].unit
            unit = unit.replace("money", cell.currency)
            record |= _columns(label + f" ({unit})" * (unit != label), cell.figures.get(metric))
        record["the energy is"] = cell.energy_label
        record["the rent is"] = cell.price and ("indicative" if cell.price.is_default else "quoted")
        rows.append(record | {"notes": "; ".join(cost_remarks(cell).lines)})
    return rows


def assumption_rows(study: Study, names: Names) -> list[Record]:
    """The work, each assumption for each machine, and the exchange rates."""
    decision = study.decision
    source = "stated" if study.question.yearly else "what the baseline does at the utilisation"
    rows = [
        (f"yearly work on {load.model}", "all", load.amount, load.unit, source)
        for load in decision.loads
    ]
    for name, setting, machine in dict.fromkeys(settings_in_use(study.costs, decision, names)):
        kind = ASSUMPTIONS[name]
        unit = decision.exchange.currency if kind.unit == "money" else kind.unit
        rows.append((kind.label, machine, float(setting.value), unit, setting.source))
    for rate in decision.exchange.rates:
        rows.append((f"1 {rate.base}", "all", rate.amount, rate.quoted, "--exchange"))
    header = ("assumption", "machine", "value", "unit", "source")
    return [dict(zip(header, row, strict=True)) for row in rows]
