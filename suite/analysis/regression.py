"""Whether the newest runs are slower than a reference, beyond a tolerance and beyond noise."""

import re
import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from suite.analysis.axes import LABELS, LEARNED_LATE, differing, free_labels
from suite.analysis.cells import TIMES, Cell, cells_of
from suite.analysis.contrast import Contrast, has_missed
from suite.analysis.statistics import Estimate
from suite.core.errors import Refusal
from suite.core.result import Result

DEFAULT_TOLERANCE = "5%"
FAILING = ("slower", "failed")
_SYSTEM = free_labels("hw") - {"hw"}
# A machine that had to fall back is being checked for just that, so it is no other setting.
_FALLBACKS = {"compile_fallback": "compile", "accumulated": "accumulate"}
_ROUNDING = 1e-9


@dataclass(frozen=True)
class CellCheck:
    reference: Cell
    candidate: Cell | None
    outcome: str  # ok, inconclusive, slower, failed, or not run
    metric: str | None = None
    speedup: Estimate | None = None  # over the reference
    cause: str | None = None


@dataclass(frozen=True)
class Check:
    tolerance: float
    findings: list[CellCheck]

    @property
    def passed(self) -> bool:
        return not any(finding.outcome in FAILING for finding in self.findings)

    def count(self, *outcomes: str) -> int:
        return sum(finding.outcome in outcomes for finding in self.findings)


def parse_tolerance(text: str) -> float:
    """5% or 0.05. A bare 5 is refused: it could be either."""
    if found := re.fullmatch(r"\s*(\d+(?:[.,]\d*)?|[.,]\d+)\s*(%?)\s*", text, re.ASCII):
        share = float(found[1].replace(",", ".")) / (100 if found[2] else 1)
        if share < 1:
            return share
    raise Refusal(f"'{text}' is no tolerance. Write a share below 100%, as in 5% or 0.05.")


def check(results: Sequence[Result], reference: Sequence[Result], tolerance: float) -> Check:
    """Refuses when nothing is comparable, since a gate must not pass for want of evidence."""
    usable = [
        cell
        for cell in cells_of(reference)
        if not cell.is_published and cell.figures.keys() & {"throughput", *TIMES}
    ]
    if not usable:
        raise Refusal(
            "The reference holds no measured run that can be ranked. Smoke runs, failed runs and "
            "published results cannot serve as one."
        )
    copies = set(map(_identity, reference))
    fresh = [r for r in results if r.source == "measured" and _identity(r) not in copies]
    candidates = [_newest(cell) for cell in cells_of(r for r in fresh if r.status != "running")]
    references = defaultdict(list)
    for cell in usable:
        references[_settings(cell)].append(cell)
    findings = [
        _judge(candidate, counterpart, tolerance)
        for candidate in candidates
        for counterpart in _counterparts(candidate, references[_settings(candidate)])
    ]
    if not findings:
        raise Refusal(f"Nothing was checked. {_why_not(candidates, usable)}")
    covered = {_settings(finding.reference) for finding in findings}
    absent = [CellCheck(cell, None, "not run") for cell in usable if _settings(cell) not in covered]
    return Check(tolerance, findings + absent)


def _identity(result: Result) -> tuple[object, ...]:
    """The same for a run and for its copy in a bundle, which may have another id."""
    return round(result.started_at, 3), result.model, result.seed, *sorted(result.metrics.items())


def _newest(cell: Cell) -> Cell:
    """Only the last command's trials: older, faster ones would hide a new driver's loss."""
    last = cell.results[-1]
    batch = (last.experiment, last.sweep_id)
    return Cell(cell.labels, [r for r in cell.results if (r.experiment, r.sweep_id) == batch])


def _settings(cell: Cell) -> tuple[object, ...]:
    return tuple(cell.labels[name] for name in LABELS if name not in LEARNED_LATE)


def _counterparts(candidate: Cell, references: list[Cell]) -> list[Cell]:
    """The same system if the reference has it, else the same device, else the same hw."""
    free = _SYSTEM | {label for code, label in _FALLBACKS.items() if code in candidate.warnings}
    alike = [cell for cell in references if not differing(candidate.labels, cell.labels, free)]
    for name in ("system", "device_name"):
        alike = [cell for cell in alike if cell.labels[name] == candidate.labels[name]] or alike
    return alike


def _judge(candidate: Cell, reference: Cell, tolerance: float) -> CellCheck:
    if candidate.failure or not candidate.results[-1].completed:
        cause = candidate.results[-1].why_unranked
        return CellCheck(reference, candidate, "failed", cause=cause)
    if has_missed(candidate) and not has_missed(reference):
        return CellCheck(reference, candidate, "failed", cause="missed the target")
    row = Contrast(candidate, reference)
    # One seed against another says more about the seeds than about the machine.
    same_seeds = {r.seed for r in candidate.ranked} == {r.seed for r in reference.ranked}
    findings = [
        CellCheck(reference, candidate, _outcome(speedup, tolerance), metric, speedup)
        for metric in ("throughput", TIMES[0])
        if (speedup := row.advantage(metric))
        and (
            speedup.interval
            or same_seeds
            or metric == "throughput"
            or not row.advantage("throughput")
        )
    ]
    if not findings:
        return CellCheck(reference, candidate, "failed", cause="no figure in common")
    return max(
        findings, key=lambda finding: ("ok", "inconclusive", "slower").index(finding.outcome)
    )


def _outcome(speedup: Estimate, tolerance: float) -> str:
    """With a single run there is no noise to allow for, and the tolerance decides alone."""
    if speedup.value >= 1 - tolerance - _ROUNDING:
        return "ok"
    return "inconclusive" if speedup.side_of(1) == 0 else "slower"


def _why_not(candidates: list[Cell], references: list[Cell]) -> str:
    wanted = references[0]
    # Under the reference's label, this machine's runs would be pooled with the reference's.
    words = [w for w in shlex.split(wanted.first.command or "") if not w.startswith("system=")]
    advice = f" Run: {shlex.join(words)}" if words else " Repeat its runs here."
    if not candidates:
        return f"The store has no matching runs besides the reference's own.{advice}"
    nearest = min((differing(c.labels, wanted.labels, _SYSTEM) for c in candidates), key=len)
    return (
        "No run has the settings of a reference run; the nearest to the first differs in "
        f"{', '.join(nearest)}.{advice}"
    )
