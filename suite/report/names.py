"""Short names that tell cells apart."""

import re
from collections.abc import Iterable, Sequence

from suite.analysis.axes import MACHINE, by_key, grouped, label_words, text_of
from suite.analysis.cells import Cell
from suite.analysis.compare import Comparison
from suite.report.document import Row
from suite.report.wording import telling_labels

_SPELLED = {"batch_size": "batch {}", "precision": "{}", "framework": "{}", "dataset": "{}"}
_DEFAULT_LABEL = re.compile(r", \d+ cores$")  # as every label of hardware.select.system_label ends
_SIZED = ("system", "hw", "devices")  # what tells apart the runs under one label
_IN_THE_NAME = ("model", "publisher", "devices", *MACHINE)


class Names:
    """A machine goes by the user's label. Without one it goes by its device, until two share one.

    A setting is named only where it varies.
    """

    def __init__(self, cells: Sequence[Cell], axis: str = "hw") -> None:
        self._axis = axis
        ran = [cell for cell in cells if cell.first.completed and not cell.is_published]
        self._machines: dict[tuple[object, ...], str] = {}
        self._labelled: dict[tuple[object, ...], str] = {}
        for same in grouped(ran, _device):
            is_shared = len({cell.labels["system"] for cell in same}) > 1
            for cell in same:
                name = cell.labels["system"] if is_shared else None
                self._machines[cell.key(*MACHINE)] = name or _device(cell)
        # A trial that failed early knows its system, but not its device's name.
        for (hw, system, _), name in list(self._machines.items()):
            self._machines.setdefault((hw, system, None), name)
        for same in grouped(filter(user_label, cells), user_label):
            for cell in same:
                self._labelled[cell.key(*_SIZED)] = _telling_label(cell, same)
        self._varying = {
            key: [name for name in telling_labels(same) if name not in _IN_THE_NAME]
            for key, same in by_key(cells, lambda cell: cell.key("model", "publisher")).items()
        }

    def machine(self, cell: Cell) -> str:
        """With its number of devices, and its publisher if it has one."""
        labels = cell.labels
        count = "" if labels["devices"] in (None, 1) else f"{labels['devices']} x "
        if label := user_label(cell):
            return self._labelled.get(cell.key(*_SIZED), label)
        if not cell.is_published:
            return count + (self._machines.get(cell.key(*MACHINE)) or _device(cell))
        device, system = labels["hw"] or _device(cell), labels["system"]
        if system and (count or not _words(device) <= _words(system)):
            device += f" in {system}" * (system.lower() != device.lower())
        elif system:  # it names the device itself
            device = system
        return f"{count}{device} (published: {labels['publisher']})"

    def settings(self, cell: Cell) -> str:
        """Those that tell it from the other cells of its model."""
        return spelled(cell, self._varying[cell.key("model", "publisher")])

    def entry(self, cell: Cell) -> str:
        """Among the cells of one model."""
        return ", ".join(filter(None, (self.machine(cell), self.settings(cell))))

    def value(self, cell: Cell) -> str:
        """Its place on the axis compared."""
        if self._axis in (*MACHINE, "devices"):
            return self.machine(cell)
        return spelled(cell, [self._axis]) or f"{label_words(self._axis)} unset"

    def baseline(self, comparison: Comparison) -> str:
        """Its name, or the value of the axis where several machines have that."""
        cells = [cell for cell in comparison.cells if comparison.is_baseline(cell)]
        found = {self.value(cell) for cell in [c for c in cells if not c.is_published] or cells}
        return found.pop() if len(found) == 1 else comparison.baseline

    def columns(self, cell: Cell) -> Row:
        """The columns that start a row of any table of cells."""
        is_apart = self._axis in ("experiment", "sweep_id")  # these are no settings
        return {
            "model": cell.model,
            "machine": self.machine(cell),
            "settings": self.settings(cell),
            **({label_words(self._axis): cell.labels[self._axis]} if is_apart else {}),
        }


def user_label(cell: Cell) -> str | None:
    """What the user called the machine with system=, and what tells it from others of that label."""
    stored = cell.first.system
    is_chosen = stored and not cell.is_published and not _DEFAULT_LABEL.search(stored)
    return str(cell.labels["system"]) if is_chosen else None


def _telling_label(cell: Cell, same: Sequence[Cell]) -> str:
    """One machine may have run on its processor and its cards, or on more and fewer of them."""
    hw, devices = cell.labels["hw"], cell.labels["devices"]
    ran = [other for other in same if other.ranked]
    details = []
    if hw and any(other.labels["hw"] != hw for other in ran):
        details.append(hw)
    if any(other.labels["hw"] == hw and other.labels["devices"] != devices for other in ran):
        details.append(f"{devices} device{'s' * (devices != 1)}")
    return str(cell.labels["system"]) + f" ({', '.join(details)})" * bool(details)


def spelled(cell: Cell, labels: Iterable[str]) -> str:
    """These labels in a few words, as in 'fp16, batch 128'."""
    return ", ".join(
        _SPELLED.get(name, f"{label_words(name)} {{}}").format(text_of(cell.labels[name]))
        for name in labels
        if cell.labels[name] is not None
    )


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name.lower()))


def _device(cell: Cell) -> str:
    hw, name = cell.labels["hw"], cell.labels["device_name"]
    if hw == "cpu" and name:
        return f"cpu ({name})"
    return re.sub(r"^(?:(?:NVIDIA|GeForce|Tesla) )+", "", str(name or hw or "unnamed device"))
