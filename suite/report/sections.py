"""Puts a study's words, tables and figures in the order that a committee reads them."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from suite import __version__
from suite.analysis.axes import MACHINE, text_of
from suite.analysis.compare import Contender, Group, contender_of, grouped
from suite.analysis.crossing import MEASURES
from suite.analysis.score import Scoreboard
from suite.core.units import number, percent
from suite.cost.study import Study
from suite.report import advice, costs
from suite.report import cell_text as text
from suite.report.caveats import caveats
from suite.report.crossing_text import conclusion
from suite.report.document import Document, Figure, Grid, Section
from suite.report.evidence import Evidence
from suite.report.figures import Figures
from suite.report.names import Names, spelled
from suite.report.reference import reference_grid, systems_grid
from suite.report.scaling_text import knee_sentence, step_notes

Block = str | Grid | Figure | None
_METHOD = (
    "Every trial is a fresh process. Time to target runs from the first touch of training data to "
    "the first evaluation that meets the target. From three trials on it leaves out the fastest and "
    "the slowest, and a miss counts as endless. Money is in US dollars and is not discounted. A "
    "rented hour includes its server, so buying counts the host too."
)


def document_of(study: Study, evidence: Evidence, command: str) -> Document:
    names = Names(study.comparison.cells)
    figures = Figures(study, evidence, names, command)
    parts: dict[str, Sequence[Block]] = {
        "Comparison": [figures.ratios(), *_comparison(study, names)],
        "Accuracy": [figures.accuracy() or "No ranked run was evaluated, so there is no curve."],
        "Cost and energy": [
            figures.frontier("rent_usd") or "No ranked run has a price, so rent is not drawn.",
            figures.frontier("energy_kwh") or "No ranked run has an energy figure.",
            *costs.bill_grids([cost for cost in study.costs if cost.choice], names),
        ],
        "Buy or rent": [
            figures.buy_or_rent(),
            costs.choice_grid(study.costs, names),
            *costs.undecided(study.costs, names),
        ],
        "Break-even between devices": [_duels(study, names)],
        "Scaling": [
            figures.scaling() or "No workload was run on two or more numbers of devices.",
            _scaling(study, names),
        ],
        "Assumptions": [costs.assumptions_grid(study.costs, names), _METHOD],
        "Excluded runs": [_excluded(study), _warnings(study)],
        "Reference table": [reference_grid(study, names), systems_grid(study, evidence, names)],
    }
    sections = [
        Section(title, kept)
        for title, blocks in parts.items()
        if (kept := [b for b in blocks if b and not (isinstance(b, Grid) and not b.rows)])
    ]
    by = study.comparison.by
    return Document(
        "Training hardware report" if by in MACHINE else f"Training report by {by}",
        _subtitle(study),
        advice.recommendation(study, names),
        list(advice.findings(study, names)),
        list(caveats(study, names)),
        sections,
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


def _comparison(study: Study, names: Names) -> Iterator[Block]:
    comparison = study.comparison
    shown = {row.cell for group in comparison.best for row in group.rows}
    is_tuned = len(shown) < len(comparison.cells) or any(
        group.is_fair(row) and row.differences for group in comparison.best for row in group.rows
    )
    for view in ("equal", "best") if is_tuned else ("equal",):
        yield _view_grid(text.VIEW_TITLES[view], comparison.view(view), names, is_published=False)
        if (board := study.scoreboards.get(view)) and len(board.mix) > 1:
            yield _score_grid(board, study, names)
    yield _view_grid("Published by others", comparison.equal, names, is_published=True)


def _view_grid(title: str, groups: Sequence[Group], names: Names, *, is_published: bool) -> Grid:
    header = (
        *("model", "machine", "settings", "runs", "samples/s", "time to target", "speed-up"),
        *("over", "peak memory", "verdict"),
    )
    rows = []
    for group in groups:
        for row in (row for row in group.rows if row.cell.is_published == is_published):
            cell, memory = row.cell, row.cell.figures.get("peak_memory_gb")
            by_rate = (
                "by throughput"
                if row.speedup and cell.attempts and row.basis == "throughput"
                else ""
            )
            missed = cell.reached < len(cell.attempts) and text.reached_text(cell)
            remarks = [] if cell.failure else text.remarks(cell)
            is_far = row.speedup and row.involves_published
            words = (row.verdict, by_rate, row.mismatch, missed, *remarks)
            rows.append(
                [
                    *(cell.labels["model"], names.machine(cell), names.settings(cell)),
                    None if cell.is_published else str(len(cell.ranked)),
                    *(text.throughput_text(cell), text.time_text(cell), text.times(row.speedup)),
                    names.entry(row.baseline) if row.baseline and is_far else None,
                    f"{number(memory.value)} GB" if memory else None,
                    "; ".join(dict.fromkeys(word for word in words if word)),
                ]
            )
    note = f"{text.INTERVALS} A speed-up is over the baseline above it."
    if is_published:
        note = "Measured by their publishers, under their own rules: never like for like."
    return Grid(title, header, rows, note).trimmed()


def _score_grid(board: Scoreboard, study: Study, names: Names) -> Grid:
    by = study.comparison.by
    cells = {
        contender_of(cell, by): cell
        for cell in sorted(study.comparison.cells, key=lambda cell: bool(cell.ranked))
    }

    def name(contender: Contender) -> str:
        cell = cells.get(contender)
        return names.value(cell, by) if cell else text_of(contender[0])

    rows = [
        [
            name(score.contender),
            text.times(score.speedup) or "no score",
            score.verdict,
            f"{len(score.covered)} of {len(board.mix)} models",
            "; ".join(f"{m}: {why}" for m, why in (score.failed_elsewhere | score.missing).items()),
            ", ".join(score.warnings),
        ]
        for score in board.scores
    ]
    mix = ", ".join(f"{model} {percent(share, 0)}" for model, share in board.mix.items())
    return Grid(
        f"Overall score against {name(board.baseline)}",
        ("machine" if by in MACHINE else by, "speed-up", "verdict", "coverage", "gaps", "warnings"),
        rows,
        f"The weighted geometric mean over {mix}.",
    ).trimmed()


def _duels(study: Study, names: Names) -> Grid:
    rows = [
        [
            f"{names.machine(duel.points[0].rival)} and {names.machine(duel.points[0].baseline)}",
            text.shared_labels([point.rival for point in duel.points], ["hw"]),
            *(conclusion(duel, measure) for measure in MEASURES),
            ", ".join(sorted({code for point in duel.points for code in point.warnings})),
        ]
        for duel in study.duels
    ]
    header = ("machines", "held fixed", *MEASURES, "warnings")
    return Grid("", header, rows, "Only runs that exist count.").trimmed()


def _scaling(study: Study, names: Names) -> Grid:
    rows = [
        [
            series.base.labels["model"],
            names.machine(step.cell),
            spelled(step.cell, ["framework", "precision", "batch_size"]),
            f"{series.mode}, by {'throughput' if series.basis == 'throughput' else 'time'}",
            step.cell.failure or text.times(step.speedup),
            text.with_interval(step.efficiency, lambda share: percent(share, 0)),
            text.with_interval(step.cell.figures.get("communication_share"), percent),
            ", ".join(step_notes(step)),
            knee_sentence(series) if step is series.steps[-1] else None,
        ]
        for series in study.scaling
        for step in series.steps
    ]
    header = ("model", "machine", "settings", "scaling", "speed-up", "efficiency", "communication")
    return Grid("", (*header, "notes", "what pays"), rows).trimmed()


def _excluded(study: Study) -> Block:
    rows = [[run.run_id, run.name, run.why_unranked] for run in study.comparison.excluded]
    return Grid("", ("run", "trial", "reason"), rows) if rows else "No run was excluded."


def _warnings(study: Study) -> Grid:
    warnings = (w for run in study.results if run.why_unranked is None for w in run.warnings)
    rows = [
        [same[0].code, str(len(same)), same[0].message]
        for same in grouped(warnings, lambda warning: warning.code)
    ]
    return Grid("Warnings on the runs that count", ("warning", "runs", "as one run puts it"), rows)
