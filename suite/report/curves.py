"""The curves of quality against time that a report draws."""

from collections.abc import Sequence

from suite.analysis.axes import grouped
from suite.analysis.cells import Cell
from suite.store.reader import Reader

# Each curve costs two queries, and more of them could not be told apart.
MOST_PANELS = 6
CELLS_PER_PANEL = 8
CURVES_PER_CELL = 3

QualityCurves = dict[str, list[tuple[float, float]]]  # seconds and quality, by run id


def evaluated_workloads(cells: Sequence[Cell]) -> list[list[Cell]]:
    """The user's cells that have a quality, one list for each panel."""
    evaluated = (c for c in cells if not c.is_published and "quality" in c.figures)
    return grouped(evaluated, lambda cell: cell.key("model", "dataset", "target"))


def quality_curves(store: Reader, cells: Sequence[Cell]) -> QualityCurves:
    """Of ranked runs only."""
    curves = {}
    for workload in evaluated_workloads(cells)[:MOST_PANELS]:
        for cell in workload[:CELLS_PER_PANEL]:
            for run in cell.ranked[:CURVES_PER_CELL]:
                elapsed = {step: s for step, _, s in store.curve(run.run_id, "eval/elapsed_s")}
                quality = store.curve(run.run_id, "eval/quality")
                if curve := [(elapsed[step], q) for step, _, q in quality if step in elapsed]:
                    curves[run.run_id] = curve
    return curves
