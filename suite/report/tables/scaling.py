"""Scaling over devices and nodes."""

from collections.abc import Sequence
from functools import partial

from suite.analysis.axes import differ_text
from suite.analysis.scaling import Series, Step
from suite.core.units import percent
from suite.report import wording
from suite.report.document import Block, Row, Table, remarks_of

_MODES = {
    "weak": "weak scaling (the batch per device is fixed)",
    "strong": "strong scaling (the global batch is fixed)",
    "mixed": "neither weak nor strong scaling (both batches vary)",
    "unknown": "weak or strong scaling (no batch size is given)",
}
_DOUBTS = {True: "", False: " (no clear difference)", None: " (spread unknown)"}
_RULE = (
    "Efficiency is the speed-up over the growth in devices. A size pays when it divides the time by "
    "more than it multiplies the device-hours: twice the devices must give 1.41 times the speed."
)
_LINK = "The link is one TCP stream between the first two nodes; InfiniBand and fast Ethernet carry more."
NO_SERIES = (
    "No workload was run at two or more sizes. Scaling needs results that differ only in devices or "
    "nodes; suite import brings in published ones."
)
_whole_percent = partial(percent, decimals=0)


def scaling_tables(all_series: Sequence[Series]) -> list[Block]:
    """One table a series, then how to read them. Nothing where there is no series."""
    has_link = any(step.link_mbit_s for series in all_series for step in series.steps)
    notes = [_RULE, _LINK * has_link, wording.INTERVALS]
    return [*map(_table, all_series), *notes] if all_series else []


def _link_text(mbit_s: float | None) -> str | None:
    if mbit_s is None:
        return None
    return f"{mbit_s:g} Mbit/s" if mbit_s < 1000 else f"{mbit_s / 1000:g} Gbit/s"


def _table(series: Series) -> Table:
    base, cells = series.base, series.cells
    title = wording.shared_labels(cells, ["batch_size", "devices"])
    if base.is_published and base.labels["recipe"]:
        title += f", recipe {base.labels['recipe']}"
    origins = dict.fromkeys(cell.first.origin for cell in cells if cell.is_published)
    mark = "".join(f"; published: {origin}" for origin in origins)
    is_one_system = len({cell.labels["system"] for cell in cells}) == 1
    if is_one_system and base.labels["system"]:
        title += f", on {base.labels['system']}"
    has_nodes = any((cell.labels["nodes"] or 1) > 1 for cell in cells)
    rows = [
        {
            "devices": step.devices,
            "nodes": step.cell.labels["nodes"] if has_nodes else None,
            "link": _link_text(step.link_mbit_s),
            "system": None if is_one_system else step.cell.labels["system"],
            **_figures(step),
        }
        for step in series.steps
    ]
    basis = "throughput" if series.basis == "throughput" else "time"
    lead = f"By {basis}, {_MODES.get(series.mode, series.mode)}{mark}"
    return Table(title, rows, [wording.with_warnings(_knee(series), cells)], [lead])


def _figures(step: Step) -> Row:
    cell = step.cell
    unlike = step.differences and f"not like for like: {differ_text(step.differences)}"
    remarks = wording.sentences(cell.warnings) if cell.is_published else wording.remarks(cell).lines
    return {
        "batch": cell.labels["batch_size"],
        **wording.speed_columns(cell),
        "speed-up": wording.times(step.speedup),
        "efficiency": wording.quantity(step.efficiency, _whole_percent),
        "time speed-up": wording.times(step.time_speedup),
        "communication": wording.quantity(cell.figures.get("communication_share"), _whole_percent),
        "notes": remarks_of(wording.plain(cell.failure or ""), unlike, *remarks),
    }


def _knee(series: Series) -> str:
    if sum(step.speedup is not None for step in series.steps) < 2:
        return "Only one size has a figure, so nothing is known of what pays."
    devices = f"{series.knee.devices:,} device{'s' if series.knee.devices > 1 else ''}"
    if (beyond := series.beyond_knee) is None:
        return f"Still pays at {devices}, the largest size with a figure."
    return (
        f"Another device no longer pays beyond {devices}; the next size run is "
        f"{beyond.devices:,}{_DOUBTS[series.knee_is_clear]}."
    )
