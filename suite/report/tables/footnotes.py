"""What stands under any table of cells: its prices, its warnings, and the runs that it leaves out."""

from collections.abc import Sequence

from suite.analysis.axes import grouped, text_of
from suite.analysis.cells import Cell
from suite.core.units import number
from suite.report.document import Table, listing


def price_notes(cells: Sequence[Cell]) -> list[Table | str]:
    """The rent behind each money figure, and the machines that have none."""
    ranked = [cell for cell in cells if cell.ranked]
    prices = set()
    for same in grouped(ranked, _priced_name):
        is_shared = len({cell.price for cell in same}) > 1  # by systems with quotes of their own
        for cell in same:
            if price := cell.price:
                name = _priced_name(cell) + f" [{cell.labels['system']}]" * is_shared
                prices.add(
                    (name, f"{number(price.cost_per_hour)} {price.currency}/h ({price.source})")
                )
    unpriced = sorted({_priced_name(c) for c in ranked if not (c.price or c.is_published)})
    return [
        listing("Money is rent at these prices", ("device", "price"), sorted(prices)),
        f"No hourly price for {', '.join(unpriced)}. Give one with --prices FILE." * bool(unpriced),
    ]


def _priced_name(cell: Cell) -> str:
    devices, name = cell.labels["devices"], text_of(cell.labels["device_name"] or cell.labels["hw"])
    return name if devices in (1, None) else f"{devices} x {name}"


def run_notes(cells: Sequence[Cell]) -> list[Table]:
    """The warnings on the runs that count, then each run that does not, with its replacement."""
    cells = list(dict.fromkeys(cells))
    warnings = (warning for cell in cells for run in cell.ranked for warning in run.warnings)
    flagged = [
        (same[0].code, f"On {len(same)} run{'s' * (len(same) > 1)}, such as: {same[0].message}")
        for same in grouped(warnings, lambda warning: warning.code)
    ]
    left_out = [
        (
            f"{each.result.run_id[:8]} {each.result.name}".strip(),
            f"{each.why.removesuffix('.')}."
            + f" To replace it: {each.command}" * bool(each.command),
        )
        for cell in cells
        for each in cell.left_out
    ]
    return [
        listing("Warnings on the runs that count", ("warning", "message"), sorted(flagged)),
        listing("Not ranked", ("run", "reason"), left_out),
    ]
