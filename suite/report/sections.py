"""Puts a study's words, tables and figures in the order that a committee reads them."""

from collections.abc import Sequence
from datetime import UTC, datetime
from string import ascii_uppercase

from suite import __version__
from suite.analysis.axes import grouped, label_words
from suite.analysis.contrast import MEASURES
from suite.core.metrics import DEVICE, ENERGY
from suite.cost.study import Study
from suite.report import advice
from suite.report.caveats import caveats
from suite.report.curves import QualityCurves
from suite.report.document import Block, Bullets, Document, Figure, Section, Table, shown
from suite.report.figures import Figures
from suite.report.names import Names
from suite.report.tables import comparison, costs
from suite.report.tables.assumptions import assumptions_table
from suite.report.tables.crossing import duel_tables
from suite.report.tables.footnotes import run_notes
from suite.report.tables.options import options_table, speed_table
from suite.report.tables.reference import reference_table, systems_table
from suite.report.tables.scaling import scaling_tables

# What the first page has room for.
_MOST_OPTIONS, _MOST_TO_KNOW = 6, 3
_METHOD = (
    "Every trial is a fresh process. Time to target runs from the first touch of training data to "
    "the first evaluation that meets the target. From three trials on it leaves out the fastest and "
    "the slowest, and a miss counts as infinitely slow. Money is not discounted. A rented hour "
    "includes its server, so buying counts the host too."
)

Parts = dict[str, Sequence[Block | None]]


def document_of(whole: Study, curves: QualityCurves, command: str) -> Document:
    """`command` makes the report again. A section with nothing to say is left out."""
    study = whole.for_readers()
    names = Names(study.comparison.cells, study.comparison.by)
    figures = Figures(study, curves, names, command)
    pressing = advice.pressing_findings(study, names)
    warnings, others = list(caveats(study, names)), list(advice.other_findings(study, names))
    to_know = [*pressing, *warnings, *others]
    ratios, spending = figures.ratios(), figures.spending() if study.is_decided_by_cost else None
    table = _front_table(study, names)
    body = {
        "More to know": [Bullets(to_know[_MOST_TO_KNOW:])],
        **_body(study, names, figures, ratios if spending else None),
    }
    sections = _sections(body)
    appendices = _sections(_appendix(study, names, table))
    for letter, each in zip(ascii_uppercase, appendices, strict=False):
        sections.append(Section(f"Appendix {letter}: {each.title}", each.blocks))
    axis = label_words(study.comparison.by)
    return Document(
        "Training hardware report" if study.is_about_machines else f"Training report by {axis}",
        _subtitle(whole),
        advice.recommendation(study, names),
        advice.explanation(study, names),
        shown([table, spending or ratios]),
        to_know[:_MOST_TO_KNOW],
        [*pressing, *others],
        warnings,
        sections,
    )


def _sections(parts: Parts) -> list[Section]:
    return [Section(title, kept) for title, blocks in parts.items() if (kept := shown(blocks))]


def _front_table(study: Study, names: Names) -> Table | None:
    decision, lead = study.decision, study.recommendation.leads.get("time")
    if study.is_decided_by_cost and decision.options:
        firm = [option for option in decision.options if not option.guessed]
        return options_table("", decision, (firm or decision.options)[:_MOST_OPTIONS], names)
    return speed_table(lead, names, _MOST_OPTIONS) if lead else None


def _body(study: Study, names: Names, figures: Figures, ratios: Figure | None) -> Parts:
    views = comparison.views_of(study.comparison, study.scoreboards)
    tables = comparison.Tables(study.comparison, names)
    measured = [c for c in study.costs if c.choice and c.cell and not c.cell.is_published]
    machines = grouped(measured, lambda cost: cost.cell and names.machine(cost.cell))
    crossed = [duel for duel in study.duels if any(map(duel.crossings, MEASURES))]
    hidden = (
        f"Not shown: {study.hidden:,} more published results. Choose among them with a filter, such "
        "as model=resnet50 hw=a100. The CSV, Excel and JSON formats hold them all."
    )
    return {
        "Speed": [
            ratios,
            *(tables.speed(view) for view in views),
            *(tables.scores(study.scoreboards[view], only_scored=True) for view in views),
            figures.accuracy(),
            tables.topic(DEVICE, views[0]),
        ],
        "Cost and energy": [
            figures.frontier("rent_cost"),
            *(costs.bill_tables(measured, names) if any(map(costs.has_money, measured)) else []),
            costs.break_even_table([same[0] for same in machines], names),
            figures.frontier("energy_kwh"),
            tables.topic(ENERGY, views[0]),
        ],
        "Break-even between devices": duel_tables(crossed, names),
        "Scaling": [figures.scaling(), *scaling_tables(study.scaling)],
        "Published by others": [
            tables.speed(views[0], is_published=True),
            hidden * bool(study.hidden),
        ],
    }


def _appendix(study: Study, names: Names, front: Table | None) -> Parts:
    decision = study.decision
    is_on_front = study.is_decided_by_cost and front and len(front.rows) == len(decision.options)
    options = decision.options if study.is_about_machines and not is_on_front else []
    has_money = any(costs.has_money(c) for c in study.costs if c.cell and not c.cell.is_published)
    return {
        "Every option": [options_table("", decision, options, names)],
        "Method and assumptions": [
            _METHOD,
            assumptions_table(study.costs, decision, names) if has_money else None,
        ],
        "Warnings and excluded runs": run_notes(study.comparison.cells, names),
        "Reference table": [reference_table(study, names), systems_table(study, names)],
    }


def _subtitle(study: Study) -> str:
    measured = [result for result in study.results if result.source != "published"]
    days = sorted({datetime.fromtimestamp(r.started_at, UTC).date().isoformat() for r in measured})
    span = " to ".join(dict.fromkeys(days[:1] + days[-1:]))
    published = len(study.results) - len(measured)
    parts = (
        measured and f"{len(measured):,} trial{'s' * (len(measured) > 1)}, run {span}",
        published and f"{published:,} published result{'s' * (published > 1)}",
        f"suite {__version__}",
    )
    return " \u00b7 ".join(part for part in parts if part)
