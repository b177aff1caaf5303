"""A comparison: speed, each further topic of the table of metrics, and the overall score."""

from collections.abc import Iterator, Mapping, Sequence

from suite.analysis.axes import MACHINE, grouped
from suite.analysis.cells import TIMES
from suite.analysis.compare import Comparison, Group, contender_of
from suite.analysis.contrast import COMPARED, Contrast
from suite.analysis.score import Scoreboard
from suite.core.metrics import DEVICE, ENERGY, FIGURES, RENT, SPEED
from suite.core.units import percent
from suite.report import wording
from suite.report.document import Row, Table
from suite.report.names import Names

_TITLES = {"equal": "Equal settings", "best": "Each machine's best (settings may differ)"}
_TOPIC_NOTES = {
    ENERGY: "Only measured energy has an interval and a ratio.",
    RENT: "An indicative figure is at a default price, and decides nothing.",
    DEVICE: "MFU is the share of the device's peak arithmetic that the model's FLOPs used.",
}
_OTHERS = "Measured by their publishers, under their own rules: never like for like."


def comparison_tables(
    comparison: Comparison, boards: Mapping[str, Scoreboard | None]
) -> Iterator[Table]:
    """`boards` has an entry for each view to show. A view that only repeats the other is left out."""
    names = Names(comparison.cells, comparison.by)
    against = f"by {comparison.by}, against {comparison.baseline}"
    views = ["equal"] if len(boards) > 1 and _is_repetition(comparison, boards) else list(boards)
    for view in views:
        yield from _view(f"{_TITLES[view]}: {against}", comparison.view(view), names, False)
        if (board := boards[view]) and len(board.mix) > 1:
            yield _scores(board, comparison, names)
    yield from _view(f"Published by others: {against}", comparison.view(views[0]), names, True)


def _is_repetition(comparison: Comparison, boards: Mapping[str, Scoreboard | None]) -> bool:
    equal, best = (
        {(row.cell, row.baseline, group.is_fair(row)) for group in groups for row in group.rows}
        for groups in (comparison.equal, comparison.best)
    )
    return equal == best and boards["equal"] == boards["best"]


def _view(title: str, groups: Sequence[Group], names: Names, is_published: bool) -> Iterator[Table]:
    rows = [(g, row) for g in groups for row in g.rows if row.cell.is_published == is_published]
    models = grouped((row.cell for _, row in rows), lambda cell: cell.labels["model"])
    note = f"{wording.INTERVALS} Each ratio is over the baseline above it."
    yield Table(
        title,
        [_speed(row, group, names) for group, row in rows],
        [_OTHERS if is_published else note],
        [wording.shared_labels(cells, ["hw"]) for cells in models],
    )
    for topic in sorted({kind.topic or SPEED for kind in FIGURES.values()} - {SPEED}):
        metrics = [name for name in COMPARED if FIGURES[name].topic == topic]
        known = (row for _, row in rows if row.cell.figures.keys() & metrics)
        found = [
            names.columns(row.cell) | _figures(row, metrics) | {"notes": _notes(row, topic)}
            for row in known
        ]
        yield Table(topic + ", as published" * is_published, found, [_TOPIC_NOTES.get(topic, "")])


def _speed(row: Contrast, group: Group, names: Names) -> Row:
    cell, verdict, winner = row.cell, row.verdict, None
    if row.speedup and cell.attempts and row.basis == "throughput":
        verdict += ", by throughput"
    elif verdict == "baseline" and not (cell.speed and cell.speed.interval):
        verdict += ", spread unknown"
    if cell is group.winner:
        flags = wording.named_warnings([r.cell for r in group.rows if group.is_fair(r)])
        winner = "clear winner" + f", given {' and '.join(flags)}" * bool(flags)
    is_timed, is_far = row.basis != "throughput", row.speedup and row.involves_published
    others = (n for n in COMPARED if FIGURES[n].topic == SPEED and n not in ("throughput", *TIMES))
    return {
        **names.columns(cell),
        **wording.speed_columns(cell),
        **{FIGURES[name].label: wording.figure(cell, name) for name in others},
        "rate ratio": wording.times(row.ratios.get("throughput") if is_timed else None),
        "speed-up": wording.times(row.speedup),
        "over": names.entry(row.baseline) if row.baseline and is_far else None,
        "verdict": wording.joined(verdict, winner, row.mismatch),
        "notes": ", ".join(wording.remarks(cell)),
    }


def _figures(row: Contrast, metrics: list[str]) -> Row:
    columns: Row = {}
    for name in metrics:
        columns[wording.heading(row.cell, name)] = wording.figure(row.cell, name)
        columns[f"{wording.heading(row.cell, name)} ratio"] = wording.times(
            row.ratios.get(name),
            "indicative" * (FIGURES[name].topic == RENT and not _is_quoted(row)),
        )
    return columns


def _is_quoted(row: Contrast) -> bool:
    return all(cell.can_decide("cost") for cell in (row.cell, row.baseline) if cell)


def _notes(row: Contrast, topic: str) -> str:
    unit = row.cell.throughput_unit
    return wording.joined(
        unit != "samples/s" and f"counted as in {unit}",
        row.mismatch,
        topic == ENERGY and row.energy_scope_differs and "the meters' scopes differ",
    )


def _scores(board: Scoreboard, comparison: Comparison, names: Names) -> Table:
    by, cells = comparison.by, sorted(comparison.cells, key=lambda cell: bool(cell.ranked))
    name = {contender_of(cell, by): names.value(cell) for cell in cells}
    rows: list[Row] = [
        {
            "machine" if by in MACHINE else by: name[score.contender],
            "speed-up": wording.times(score.speedup) or "no score",
            "verdict": score.verdict,
            "coverage": f"{len(score.covered)} of {len(board.mix)} models, "
            f"{percent(score.coverage, 0)} of the weight",
            "by": ", ".join(FIGURES[basis].label for basis in score.bases),
            "gaps": wording.joined(
                *(f"{model}: {why}" for model, why in score.missing.items()),
                *(f"{m} at other settings: {why}" for m, why in score.failed_elsewhere.items()),
            ),
            "notes": ", ".join(score.warnings),
        }
        for score in board.scores
    ]
    mix = ", ".join(f"{model} {percent(share, 0)}" for model, share in board.mix.items())
    note = f"The weighted geometric mean of the speed-ups over {mix}."
    return Table(f"Overall score against {name[board.baseline]}", rows, [note])
