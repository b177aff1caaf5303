"""A plan in the terminal."""

from collections.abc import Callable

from suite.core.text import printable
from suite.core.units import duration, number
from suite.preflight.estimate import Plan, PlannedCell, Range
from suite.report.table import table

_HEADER = (
    *("model", "dataset", "framework", "device", "precision", "protocol", "batch", "runs"),
    *("memory (estimate)", "fits", "time (estimate)", "rent, USD (estimate)"),
)
_LIMITS = (
    "These are estimates from each network's FLOPs and tensors, not measurements. They assume that the loader "
    "keeps up, and take a full run to its recipe's end; its target may come sooner."
)


def _span(values: Range | None, show: Callable[[float], str]) -> str:
    return f"{show(values[0])} to {show(values[1])}" if values else "unknown"


def _dollars(usd: float) -> str:
    return number(usd, 2)


def _row(cell: PlannedCell) -> list[object]:
    labels = [
        cell.model,
        cell.dataset,
        f"{cell.framework} ({cell.algorithm.partition('/')[0]})"
        if cell.algorithm
        else cell.framework,
        cell.device or cell.hw,
        cell.precision,
        cell.protocol,
    ]
    row: list[object] = [*labels, cell.batch_size or "auto", cell.repeats]
    if not cell.valid:
        return [*row, None, "not valid", None, None]
    return [
        *row,
        f"{number(cell.memory_gb, 2)} of {number(cell.device_memory_gb, 2)} GB"
        if cell.memory_gb
        else "unknown",
        {True: "likely", False: "unlikely", None: "unknown"}[cell.fits],
        _span(cell.time_s, duration),
        _span(cell.cost_usd, _dollars) if cell.cost_usd else "no price",
    ]


def plan_text(plan: Plan) -> str:
    notes = [f"Not valid: {cell.reason}" for cell in plan.cells if cell.reason]
    notes += [
        f"Price of {cell.device}: {cell.price_source}" for cell in plan.cells if cell.price_source
    ]
    if any(cell.fits is False for cell in plan.cells):
        notes.append(
            "A batch that does not fit is split by gradient accumulation, unless you set accumulate."
        )
    if any(cell.algorithm for cell in plan.cells):
        notes.append(
            "A sampled or hashed softmax has no estimate. Time it with protocol=throughput."
        )
    total = (
        f"In all, on one variant of each device: time {_span(plan.time_s, duration)}; "
        f"rent in USD {_span(plan.cost_usd, _dollars)}."
    )
    lines = [table(_HEADER, [_row(cell) for cell in plan.cells]), "", total]
    return "\n".join([*lines, *map(printable, dict.fromkeys(notes)), _LIMITS])
