"""Whether the newest runs are shown to be as fast as a reference, within a tolerance."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from suite.analysis.axes import by_key, differing, free_labels, grouped
from suite.analysis.cells import TIMES, Cell, cells_of, known_early
from suite.analysis.contrast import Contrast
from suite.analysis.evidence import command_without
from suite.analysis.statistics import Estimate, ratio
from suite.core.errors import Refusal
from suite.core.result import Result

DEFAULT_TOLERANCE = "5%"
FAILING = ("slower", "failed")
_SYSTEM = free_labels("hw") - {"hw"}
# A machine that had to fall back is being checked for just that, so it is no other setting.
_FALLBACKS = {"compile_fallback": "compile", "accumulated": "accumulate"}
_ROUNDING = 1e-9
_FEWEST_REPEATS, _MOST_REPEATS = 3, 100


@dataclass(frozen=True)
class CellCheck:
    """One cell of the reference, and how the checked machine did on it."""

    reference: Cell
    candidate: Cell | None
    outcome: str  # ok, inconclusive, slower, failed, or not run
    metric: str | None = None
    speedup: Estimate | None = None  # over the reference
    cause: str | None = None  # what failed, or what a pass still needs


@dataclass(frozen=True)
class Check:
    """`tolerance` is the share of the reference's speed that may be lost."""

    tolerance: float
    findings: list[CellCheck]

    @property
    def passed(self) -> bool:
        """A pass must be shown: missing, crashed or too noisy is not one."""
        return self.count("ok") == len(self.findings)

    def count(self, *outcomes: str) -> int:
        """How many findings have one of these outcomes."""
        return sum(finding.outcome in outcomes for finding in self.findings)


def parse_tolerance(text: str) -> float:
    """5% or 0.05. A bare 5 is refused: it could be either."""
    if found := re.fullmatch(r"\s*(\d+(?:[.,]\d*)?|[.,]\d+)\s*(%?)\s*", text, re.ASCII):
        share = float(found[1].replace(",", ".")) / (100 if found[2] else 1)
        if share < 1:
            return share
    raise Refusal(f"'{text}' is no tolerance. Write a share below 100%, as in 5% or 0.05.")


def check(results: Sequence[Result], reference: Sequence[Result], tolerance: float) -> Check:
    """Refuses when nothing is comparable."""
    wanted = [
        cell
        for cell in cells_of(reference)
        if not cell.is_published and (cell.speed or (cell.failure and _was_disturbed(cell)))
    ]
    if not wanted:
        raise Refusal(
            "The reference holds no measured run that can be ranked. Smoke runs, size=debug, failed "
            "runs and published results cannot serve as one."
        )
    copies = set(map(_identity, reference))
    fresh = [r for r in results if r.source == "measured" and _identity(r) not in copies]
    candidates = _newest(cells_of(r for r in fresh if r.status != "running"))
    by_settings = by_key(wanted, lambda cell: known_early(cell.labels))
    findings = [
        _judge(cell, counterpart, tolerance)
        for cell in candidates
        for counterpart in _counterparts(cell, by_settings.get(known_early(cell.labels), []))
    ]
    if not findings:
        raise Refusal(f"Nothing was checked. {_why_not(candidates, wanted)}")
    absent = [
        CellCheck(cell, None, "not run", cause=f"No run here has its settings.{_advice(cell)}")
        for cell in wanted
        if all(differing(cell.labels, each.reference.labels, _SYSTEM) for each in findings)
    ]
    return Check(tolerance, findings + absent)


def _was_disturbed(cell: Cell) -> bool:
    return any(each.cause == "contended" for each in cell.left_out)


def _identity(result: Result) -> tuple[object, ...]:
    """The same for a run and for its copy in a bundle, which may have another id."""
    return round(result.started_at, 3), result.model, result.seed, *sorted(result.metrics.items())


def _newest(cells: list[Cell]) -> list[Cell]:
    """Only the last software and the last command count: older, faster runs would hide a loss."""
    found = []
    for same in grouped(cells, lambda c: tuple(v for n, v in c.labels.items() if n != "software")):
        cell = max(same, key=lambda each: each.results[-1].started_at)
        last = (cell.counted or cell.results)[-1]
        batch = (last.experiment, last.sweep_id)
        found.append(
            Cell(cell.labels, [r for r in cell.results if (r.experiment, r.sweep_id) == batch])
        )
    return found


def _counterparts(candidate: Cell, references: list[Cell]) -> list[Cell]:
    """The same system if the reference has it, else the same device, else the same hw."""
    free = _SYSTEM | {label for code, label in _FALLBACKS.items() if code in candidate.warnings}
    alike = [cell for cell in references if not differing(candidate.labels, cell.labels, free)]
    for name in ("system", "device_name"):
        alike = [cell for cell in alike if cell.labels[name] == candidate.labels[name]] or alike
    return [cell for cell in alike if cell.ranked] or alike


def _judge(candidate: Cell, reference: Cell, tolerance: float) -> CellCheck:
    def finding(outcome: str, cause: str) -> CellCheck:
        return CellCheck(reference, candidate, outcome, cause=cause)

    if lost := [each for each in candidate.left_out if not (each.is_void or each.is_replaced)]:
        count = f"{len(lost)} of {len(lost) + len(candidate.ranked)} runs gave no figure"
        return finding("failed", f"{count}; the last: {lost[-1].why}")
    for cell, whose in ((reference, "of the reference"), (candidate, "here")):
        if cell.failure:
            return finding("inconclusive", f"No run {whose} counts ({cell.failure}). Run it again.")
    if candidate.miss and not reference.miss:
        return finding("inconclusive" if candidate.is_capped else "failed", candidate.miss)
    row = Contrast(candidate, reference)
    findings = [
        _measured(row, reference, metric, speedup, 1 - tolerance - _ROUNDING)
        for metric in ("throughput", TIMES[0])
        if (speedup := row.advantage(metric))
    ]
    if not findings:
        return finding("failed", "no figure in common")
    return max(findings, key=lambda each: ("ok", "inconclusive", "slower").index(each.outcome))


def _measured(
    row: Contrast, reference: Cell, metric: str, speedup: Estimate, least: float
) -> CellCheck:
    side = speedup.side_of(least)
    if side == 1:
        return CellCheck(reference, row.cell, "ok", metric, speedup)
    # One seed's time against another's says more about the seeds than about the machine.
    seeds = [{result.seed for result in cell.ranked} for cell in (row.cell, reference)]
    is_telling = side is None and (metric == "throughput" or seeds[0] == seeds[1])
    if side == -1 or (is_telling and speedup.value < least):
        return CellCheck(reference, row.cell, "slower", metric, speedup)
    cause = _repeats_needed(row.cell.figures[metric], reference.figures[metric], speedup, least)
    return CellCheck(reference, row.cell, "inconclusive", metric, speedup, cause)


def _repeats_needed(ours: Estimate, theirs: Estimate, speedup: Estimate, least: float) -> str:
    """How many repeats would put the interval on one side of the limit, if the spread stays."""
    gap = abs(math.log(speedup.value / least)) if least > 0 else math.inf
    for count in range(_FEWEST_REPEATS, _MOST_REPEATS + 1):
        grown = ratio(ours.with_repeats(count), theirs.with_repeats(count))
        more = [
            f"{count - side.n} more {where}"
            for side, where in ((ours, "here"), (theirs, "of the reference"))
            if count > side.n
        ]
        if more and grown and (grown.margin or 0) < gap:
            state = "Too noisy to tell" if speedup.interval else "The spread is unknown"
            return f"{state}. It needs about repeats={count}: {' and '.join(more)}."
    return f"So close to the limit that {_MOST_REPEATS} repeats would not tell."


def _advice(reference: Cell) -> str:
    # Under the reference's label, this machine's runs would be taken for the reference's.
    command = command_without(reference.first, "system=")
    return f" Run: {command}" if command else " Repeat its runs here."


def _why_not(candidates: list[Cell], references: list[Cell]) -> str:
    wanted = references[0]
    if not candidates:
        return f"The store has no matching runs besides the reference's own.{_advice(wanted)}"
    nearest = min((differing(c.labels, wanted.labels, _SYSTEM) for c in candidates), key=len)
    return (
        "No run has the settings of a reference run; the nearest to the first differs in "
        f"{', '.join(nearest)}.{_advice(wanted)}"
    )
