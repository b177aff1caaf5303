"""Puts a study's words, tables and figures in the order that a committee reads them."""

from collections.abc import Sequence
from datetime import UTC, datetime

from suite import __version__
from suite.analysis.axes import MACHINE
from suite.cost.study import Study
from suite.report import advice
from suite.report.caveats import caveats
from suite.report.curves import QualityCurves
from suite.report.document import Block, Document, Section, shown
from suite.report.figures import Figures
from suite.report.names import Names
from suite.report.tables import costs
from suite.report.tables.comparison import comparison_tables
from suite.report.tables.crossing import duel_tables
from suite.report.tables.footnotes import run_notes
from suite.report.tables.reference import reference_table, systems_table
from suite.report.tables.scaling import scaling_tables

_METHOD = (
    "Every trial is a fresh process. Time to target runs from the first touch of training data to "
    "the first evaluation that meets the target. From three trials on it leaves out the fastest and "
    "the slowest, and a miss counts as infinitely slow. Money is not discounted. A "
    "rented hour includes its server, so buying counts the host too."
)


def document_of(study: Study, curves: QualityCurves, command: str) -> Document:
    """`command` makes the report again."""
    cells, by = study.comparison.cells, study.comparison.by
    names = Names(cells, by)
    figures = Figures(study, curves, names, command)
    parts: dict[str, Sequence[Block | None]] = {
        "Comparison": [figures.ratios(), *comparison_tables(study.comparison, study.scoreboards)],
        "Accuracy": [figures.accuracy() or "No ranked run was evaluated, so there is no curve."],
        "Cost and energy": [
            figures.frontier("rent_cost") or "No ranked run has a price, so rent is not drawn.",
            figures.frontier("energy_kwh") or "No ranked run has an energy figure.",
            *costs.bill_tables([cost for cost in study.costs if cost.choice], names),
        ],
        "Buy or rent": [figures.buy_or_rent(), *costs.choice_blocks(study.costs, names)],
        "Break-even between devices": duel_tables(study.duels, names),
        "Scaling": [
            figures.scaling() or "No workload was run on two or more numbers of devices.",
            *scaling_tables(study.scaling),
        ],
        "Assumptions": [costs.assumptions_table(study.costs, names), _METHOD],
        "Excluded runs": [
            "No run was excluded." * (not any(cell.left_out for cell in cells)),
            *reversed(run_notes(cells)),
        ],
        "Reference table": [reference_table(study, names), systems_table(study, names)],
    }
    return Document(
        "Training hardware report" if by in MACHINE else f"Training report by {by}",
        _subtitle(study),
        advice.recommendation(study, names),
        list(advice.findings(study, names)),
        list(caveats(study, names)),
        [Section(title, kept) for title, blocks in parts.items() if (kept := shown(blocks))],
    )


def _subtitle(study: Study) -> str:
    own = [result for result in study.results if result.source != "published"]
    days = sorted({datetime.fromtimestamp(r.started_at, UTC).date().isoformat() for r in own})
    span = " to ".join(dict.fromkeys(days[:1] + days[-1:]))
    published = len(study.results) - len(own)
    parts = (
        own and f"{len(own):,} trial{'s' * (len(own) > 1)}, run {span}",
        published and f"{published:,} published result{'s' * (published > 1)}",
        f"compared by {study.comparison.by} against {study.comparison.baseline}",
        f"suite {__version__}",
    )
    return " \u00b7 ".join(part for part in parts if part)
