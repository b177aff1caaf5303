"""Short names that tell cells apart."""

from collections.abc import Iterable, Sequence

from suite.analysis.axes import MACHINE, text_of
from suite.analysis.cells import Cell
from suite.analysis.compare import grouped
from suite.report.cell_text import telling_labels

_SPELLED = {"batch_size": "batch {}", "precision": "{}", "framework": "{}", "dataset": "{}"}
_IN_THE_NAME = ("model", "publisher", "devices", *MACHINE)


class Names:
    """A machine goes by its hw until two share one, and a setting is named only where it varies."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self._machine_label = {
            same[0].labels["hw"]: _telling_label(same)
            for same in grouped(
                (c for c in cells if c.ranked and not c.is_published), lambda c: c.labels["hw"]
            )
        }
        self._varying = {
            (same[0].labels["model"], same[0].labels["publisher"]): [
                name for name in telling_labels(same) if name not in _IN_THE_NAME
            ]
            for same in grouped(cells, lambda c: (c.labels["model"], c.labels["publisher"]))
        }

    def machine(self, cell: Cell) -> str:
        labels = cell.labels
        if cell.is_published:
            name = labels["system"] or labels["hw"] or "unnamed system"
        else:
            name = labels[self._machine_label.get(labels["hw"], "hw")] or labels["hw"]
        if labels["devices"] not in (None, 1):
            name = f"{labels['devices']} \u00d7 {name}"
        return f"{name} (published: {labels['publisher']})" if cell.is_published else str(name)

    def settings(self, cell: Cell) -> str:
        varying = self._varying[cell.labels["model"], cell.labels["publisher"]]
        return spelled(cell, varying)

    def entry(self, cell: Cell) -> str:
        """Among the cells of one model."""
        return ", ".join(filter(None, (self.machine(cell), self.settings(cell))))

    def value(self, cell: Cell, axis: str) -> str:
        """Its place on the axis compared."""
        if axis in (*MACHINE, "devices"):
            return self.machine(cell)
        return spelled(cell, [axis]) or f"{axis} unset"

    def whole(self, cell: Cell) -> str:
        return f"{cell.labels['model']} on {self.entry(cell)}"


def spelled(cell: Cell, labels: Iterable[str]) -> str:
    return ", ".join(
        _SPELLED.get(name, f"{name} {{}}").format(text_of(cell.labels[name]))
        for name in labels
        if cell.labels[name] is not None
    )


def _telling_label(cells: list[Cell]) -> str:
    machines = {tuple(cell.labels[name] for name in MACHINE) for cell in cells}
    for name in ("hw", "device_name"):
        if len({cell.labels[name] for cell in cells}) == len(machines):
            return name
    return "system"
