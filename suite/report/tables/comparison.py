"""A comparison: speed, each further topic of the table of metrics, and the overall score."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from suite.analysis.axes import MACHINE, grouped, label_words
from suite.analysis.cells import TIMES, Cell
from suite.analysis.compare import Comparison, Group, contender_of
from suite.analysis.contrast import COMPARED, Contrast
from suite.analysis.score import Scoreboard
from suite.core.metrics import DEVICE, ENERGY, FIGURES, RENT, SPEED
from suite.core.units import percent
from suite.report import wording
from suite.report.document import Remarks, Row, Table, remarks_of
from suite.report.names import Names

_TOPIC_NOTES = {
    ENERGY: "Only measured energy has an interval and a ratio.",
    RENT: "An indicative figure is at a default price, and decides nothing.",
    DEVICE: "MFU is the share of the device's peak arithmetic that the model's FLOPs used.",
}
_OTHERS = "Measured by their publishers, under their own rules: never like for like."
_RATES = ("throughput", "tokens_per_s")


def comparison_tables(
    comparison: Comparison, boards: Mapping[str, Scoreboard | None]
) -> Iterator[Table]:
    """What `suite compare` shows. `boards` has an entry for each view that was asked for."""
    tables = Tables(comparison, Names(comparison.cells, comparison.by))
    topics = sorted({kind.topic or SPEED for kind in FIGURES.values()} - {SPEED})
    views = views_of(comparison, boards)
    for view in views:
        yield tables.speed(view)
        yield from (tables.topic(topic, view) for topic in topics)
        yield tables.scores(boards[view])
    yield tables.speed(views[0], is_published=True)
    yield from (tables.topic(topic, views[0], is_published=True) for topic in topics)


def views_of(comparison: Comparison, boards: Mapping[str, Scoreboard | None]) -> list[str]:
    """Two views with the same rows are shown once: as the best one, if their settings differ."""
    equal, best = (
        {(row.cell, row.baseline): group.is_fair(row) for group in groups for row in group.rows}
        for groups in (comparison.equal, comparison.best)
    )
    if len(boards) < 2 or equal.keys() != best.keys():
        return list(boards)
    return ["equal" if equal == best and boards["equal"] == boards["best"] else "best"]


@dataclass(frozen=True)
class Tables:
    """The tables of one comparison. Each has either the user's rows or the published ones."""

    comparison: Comparison
    names: Names

    def speed(self, view: str, *, is_published: bool = False) -> Table:
        """Rates, times, and the verdict on each row."""
        rows = self._rows(view, is_published)
        if is_published:
            title = "Published by others"
        elif view == "best":
            title = "Each machine's best (settings may differ)"
        elif any(row.differences for _, row in rows):
            title = "Every configuration"
        else:
            title = "Equal settings"
        axis, baseline = label_words(self.comparison.by), self.names.baseline(self.comparison)
        note = f"{wording.INTERVALS} Each ratio is over the baseline above it."
        return Table(
            f"{title}: by {axis}, against {baseline}",
            [_speed(row, group, self.names) for group, row in rows],
            [_OTHERS if is_published else note],
            _settings([row.cell for _, row in rows]),
        )

    def topic(self, topic: str, view: str, *, is_published: bool = False) -> Table:
        """The figures that the table of metrics lists under this topic."""
        metrics = [name for name in COMPARED if FIGURES[name].topic == topic]
        rows = [
            self.names.columns(row.cell) | _figures(row, metrics) | {"notes": _notes(row, topic)}
            for _, row in self._rows(view, is_published)
            if row.cell.figures.keys() & metrics
        ]
        is_explained = topic != DEVICE or any(row[FIGURES["mfu"].label] for row in rows)
        note = _TOPIC_NOTES.get(topic, "") * is_explained
        return Table(topic + ", as published" * is_published, rows, [note])

    def scores(self, board: Scoreboard | None, *, only_scored: bool = False) -> Table:
        """Each contender over the whole mix. One model needs no score."""
        if not board or len(board.mix) < 2:
            return Table("", [])
        by, cells = self.comparison.by, sorted(self.comparison.cells, key=lambda c: bool(c.ranked))
        name = {contender_of(cell, by): self.names.value(cell) for cell in cells}
        rows: list[Row] = [
            {
                "machine" if by in MACHINE else label_words(by): name[score.contender],
                "speed-up": wording.times(score.speedup) or "no score",
                "verdict": score.verdict,
                "coverage": f"{len(score.covered)} of {len(board.mix)} models, "
                f"{percent(score.coverage, 0)} of the weight",
                "by": ", ".join(FIGURES[basis].label for basis in score.bases),
                "notes": remarks_of(
                    *(f"{model}: {wording.plain(why)}" for model, why in score.missing.items()),
                    *(f"{m} at other settings: {why}" for m, why in score.failed_elsewhere.items()),
                    *wording.sentences(score.warnings),
                ),
            }
            for score in board.scores
            if score.speedup or not only_scored
        ]
        mix = ", ".join(f"{model} {percent(share, 0)}" for model, share in board.mix.items())
        note = f"The weighted geometric mean of the speed-ups over {mix}."
        return Table(f"Overall score against {name[board.baseline]}", rows, [note])

    def _rows(self, view: str, is_published: bool) -> list[tuple[Group, Contrast]]:
        groups = self.comparison.view(view)
        return [(g, row) for g in groups for row in g.rows if row.cell.is_published == is_published]


def _settings(cells: Sequence[Cell]) -> list[str]:
    """What all the cells share, and then what only those of one model do."""
    common = wording.shared_labels(cells, ["hw"])
    lines = [common]
    for same in grouped(cells, lambda cell: cell.model):
        shared = wording.shared_labels(same, ["hw", "model"]).split(", ")
        if more := ", ".join(part for part in shared if part not in common.split(", ")):
            lines.append(f"{same[0].model}: {more}")
    return lines


def _speed(row: Contrast, group: Group, names: Names) -> Row:
    cell, verdict, winner = row.cell, wording.plain(row.verdict), None
    if row.speedup and cell.attempts and row.basis == "throughput":
        verdict += ", by throughput"
    elif verdict == "baseline" and not (cell.speed and cell.speed.interval):
        verdict += ", spread unknown"
    if cell is group.winner:
        rivals = [each.cell for each in group.rows if group.is_fair(each)]
        doubts = wording.warning_clauses(rivals, names.entry)
        winner = "clear winner" + f", but {', and '.join(doubts)}" * bool(doubts)
    is_far = row.speedup and row.involves_published
    others = (n for n in COMPARED if FIGURES[n].topic == SPEED and n not in (*_RATES, *TIMES))
    return {
        **names.columns(cell),
        **wording.speed_columns(cell),
        **{FIGURES[name].label: wording.figure(cell, name) for name in others},
        "speed-up": wording.times(row.speedup),
        "over": names.entry(row.baseline) if row.baseline and is_far else None,
        "verdict": wording.joined(verdict, winner, row.mismatch),
        "notes": wording.remarks(cell),
    }


def _figures(row: Contrast, metrics: list[str]) -> Row:
    columns: Row = {}
    for name in metrics:
        heading = wording.heading(row.cell, name)
        is_guess = FIGURES[name].topic == RENT and not _is_quoted(row)
        columns[heading] = wording.figure(row.cell, name)
        columns[f"{heading} ratio"] = wording.times(row.ratios.get(name), "indicative" * is_guess)
    return columns


def _is_quoted(row: Contrast) -> bool:
    return all(cell.can_decide("cost") for cell in (row.cell, row.baseline) if cell)


def _notes(row: Contrast, topic: str) -> Remarks:
    unit = row.cell.throughput_unit
    return remarks_of(
        unit != "samples/s" and f"counted as in {unit}",
        row.mismatch,
        topic == ENERGY and row.energy_scope_differs and "the meters' scopes differ",
        *wording.sentences(row.cell.warnings if topic == ENERGY else (), of_energy=True),
    )
