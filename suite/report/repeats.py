"""The repeats of a finished command, one row a cell."""

from collections.abc import Sequence

from suite.analysis.cells import cells_of
from suite.core.result import Result
from suite.report import cell_text as text


def repeats_table(results: Sequence[Result]) -> str:
    if not (cells := cells_of(results)):
        return ""
    names = text.telling_labels(cells)
    rows = [
        {
            **text.label_columns(cell, names),
            "runs": len(cell.ranked),
            "samples/s": text.throughput_text(cell),
            "time-to-accuracy": text.time_text(cell),
            "reached": text.reached_text(cell),
            "not ranked": cell.failure,
            "notes": ", ".join(text.remarks(cell)) or None,
        }
        for cell in cells
    ]
    lines = [text.shared_labels(cells, names), text.sparse_table(rows), text.INTERVALS]
    if any(len(cell.attempts) > 2 for cell in cells):
        lines.append("Times leave out the fastest and the slowest run; a miss counts as endless.")
    return "\n".join(filter(None, lines))
