"""The repeats of a finished command, one row a cell."""

from collections.abc import Sequence

from suite.analysis.cells import cells_of
from suite.core.result import Result
from suite.report import wording
from suite.report.document import Row, Table
from suite.report.render.terminal import terminal_text

_TRIMMED = "Times leave out the fastest and the slowest run. A miss counts as infinitely slow."


def repeats_table(results: Sequence[Result]) -> str:
    """For the terminal."""
    cells = cells_of(results)
    labels = wording.telling_labels(cells)
    rows: list[Row] = [
        {
            **wording.label_columns(cell, labels),
            **wording.speed_columns(cell),
            "why no run counts": wording.plain(cell.failure or ""),
            "notes": wording.remarks(cell),
        }
        for cell in cells
    ]
    notes = [wording.INTERVALS, _TRIMMED * any(len(cell.attempts) > 2 for cell in cells)]
    return terminal_text([Table("", rows, notes, [wording.shared_labels(cells, labels)])])
