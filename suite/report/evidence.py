"""What a report needs from the store besides results: curves, and system descriptions."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from suite.analysis.cells import Cell
from suite.analysis.compare import grouped

if TYPE_CHECKING:
    from suite.store.tracking import Store

# Each curve costs two queries, and more of them could not be told apart.
MOST_PANELS = 6
CELLS_PER_PANEL = 8
CURVES_PER_CELL = 3


@dataclass(frozen=True)
class Evidence:
    quality_curves: dict[str, list[tuple[float, float]]] = field(default_factory=dict)  # by run id
    systems: dict[str, dict[str, Any]] = field(default_factory=dict)  # by run id


def system_key(cell: Cell) -> tuple[object, ...]:
    names = ("publisher", "hw", "system", "device_name", "devices", "nodes", "framework")
    stated = cell.first.observed.get("system_configuration")
    return *(cell.labels[name] for name in names), json.dumps(stated, sort_keys=True)


def evaluated_workloads(cells: Sequence[Cell]) -> list[list[Cell]]:
    evaluated = (c for c in cells if not c.is_published and "quality" in c.figures)
    return grouped(evaluated, lambda c: tuple(c.labels[n] for n in ("model", "dataset", "target")))


def gather(store: "Store", cells: Sequence[Cell]) -> Evidence:
    evidence = Evidence()
    for workload in evaluated_workloads(cells)[:MOST_PANELS]:
        for cell in workload[:CELLS_PER_PANEL]:
            for run in cell.ranked[:CURVES_PER_CELL]:
                elapsed = {step: s for step, _, s in store.curve(run.run_id, "eval/elapsed_s")}
                quality = store.curve(run.run_id, "eval/quality")
                if curve := [(elapsed[step], q) for step, _, q in quality if step in elapsed]:
                    evidence.quality_curves[run.run_id] = curve
    for same in grouped((c for c in cells if c.ranked and not c.is_published), system_key):
        newest = max((run for cell in same for run in cell.ranked), key=lambda r: r.started_at)
        try:
            description = json.loads(store.artifact_text(newest.run_id, "system.json") or "{}")
        except ValueError:  # a damaged file leaves the system undescribed
            continue
        if description and isinstance(description, dict):
            evidence.systems[newest.run_id] = description
    return evidence
