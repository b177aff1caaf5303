"""What stands under any table of cells: its prices, its warnings, and the runs that it leaves out."""

from collections.abc import Sequence

from suite.analysis.axes import grouped
from suite.analysis.cells import Cell
from suite.analysis.evidence import Exclusion
from suite.core.money import money_text
from suite.core.warnings import WARNINGS
from suite.report.document import Table, listing
from suite.report.names import Names


def price_notes(cells: Sequence[Cell]) -> list[Table | str]:
    """The rent behind each money figure, and the machines that have none."""
    ranked, name = [cell for cell in cells if cell.ranked], Names(cells).machine
    prices = {
        (name(cell), f"{money_text(price.cost_per_hour, price.currency)} an hour ({price.source})")
        for cell in ranked
        if (price := cell.price)
    }
    unpriced = sorted({name(cell) for cell in ranked if not (cell.price or cell.is_published)})
    return [
        listing("Money is rent at these prices", ("machine", "price"), sorted(prices)),
        f"No hourly price for {', '.join(unpriced)}. Give one with --prices FILE." * bool(unpriced),
    ]


def run_notes(cells: Sequence[Cell], names: Names | None = None) -> list[Table]:
    """The warnings on the runs that count, then each run that does not, with its replacement."""
    cells = list(dict.fromkeys(cells))
    names = names or Names(cells)
    warnings = (warning for cell in cells for run in cell.ranked for warning in run.warnings)
    flagged, left_out = [], []
    for same in grouped(warnings, lambda warning: warning.code):
        count, text = len(same), same[0].message
        if count > 1 and (known := WARNINGS.get(same[0].code)):
            text = f"{known.sentence} In one of them: {text}"
        flagged.append((f"{count} run{'s' * (count > 1)}", text))
    for cell in cells:
        for each in cell.left_out:
            run = f"{each.result.run_id[:8]} {cell.model} on {names.machine(cell)}".strip()
            left_out.append((run, _reason(each)))
    return [
        listing("Warnings on the runs that count", ("on", "warning"), flagged),
        listing("Not ranked", ("run", "reason"), left_out),
    ]


def _reason(exclusion: Exclusion) -> str:
    why = exclusion.why.replace("out_of_memory", "out of memory", 1).removesuffix(".")
    return f"{why}. To replace it: {exclusion.command}" if exclusion.command else f"{why}."
