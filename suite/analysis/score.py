"""One figure for a mix of models: the weighted geometric mean of the speed-ups."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TypeVar

from suite.analysis.axes import by_key
from suite.analysis.cells import Cell
from suite.analysis.compare import Comparison, Contender, Group, contender_of
from suite.analysis.contrast import VERDICTS, Contrast
from suite.analysis.statistics import Estimate, geometric_mean
from suite.core.errors import Refusal, suggestion

_Work = TypeVar("_Work", int, str)


@dataclass(frozen=True)
class Score:
    """One contender against the baseline, over the whole mix."""

    contender: Contender
    speedup: Estimate | None  # None unless every model is covered: the easy ones would flatter it
    coverage: float  # the share of the mix's weight that has a fair ratio
    covered: dict[str, Estimate]  # the speed-up by model
    missing: dict[str, str]  # the cause by model
    failed_elsewhere: dict[str, str]  # covered models that failed at some other settings
    bases: list[str]  # the metrics that the speed-ups are of
    warnings: list[str]
    is_published: bool

    @property
    def verdict(self) -> str | None:
        """None without a score."""
        return VERDICTS[self.speedup.side_of(1)] if self.speedup else None


@dataclass(frozen=True)
class Scoreboard:
    """Every contender's score on one mix of models."""

    baseline: Contender
    mix: dict[str, float]  # adds up to 1
    scores: list[Score]  # the highest first


def parse_mix(text: str) -> dict[str, float]:
    """resnet50=3,resnet18=1. A model without a weight counts once."""
    mix: dict[str, float] = {}
    for part in text.split(","):
        found = re.fullmatch(r"\s*(\S.*?)\s*(?:[=:]\s*([^=:]*?)\s*%?\s*)?", part, re.DOTALL)
        try:
            if not found or found[1] in mix:
                raise ValueError(part)
            mix[found[1]] = 1.0 if found[2] is None else float(found[2])
        except ValueError:
            raise Refusal(
                f"Cannot read '{part}' in the mix. Name each model once, as in resnet50=3,resnet18=1."
            ) from None
    return _shares(mix)


def check_mix(mix: Mapping[str, float] | None, cells: Sequence[Cell]) -> None:
    """Refuses a model that no run has, and weights that make no mix."""
    models = {cell.model for cell in cells}
    if mix is not None:
        _shares(mix)
    if cells and (unknown := next((model for model in mix or () if model not in models), None)):
        raise Refusal(f"No matching run is of model '{unknown}'. {suggestion(unknown, models)}")


def _shares(mix: Mapping[str, float]) -> dict[str, float]:
    total = sum(mix.values())
    if not 0 < total < math.inf or min(mix.values()) < 0:
        raise Refusal("A mix needs finite weights, none below 0 and at least one above it.")
    return {model: weight / total for model, weight in mix.items() if weight}


def common_ground(
    tried: Iterable[set[_Work]], model_of: Callable[[_Work], str]
) -> frozenset[_Work]:
    """Of the work that each contender tried, what two of them share over the most models.

    Among equals, what the most contenders share. So a machine that ran other work changes nothing.
    """
    counts = Counter(map(frozenset, tried))
    shared = {one & other for one, other in combinations(counts, 2)}
    shared |= {work for work, count in counts.items() if count > 1}

    def breadth(work: frozenset[_Work]) -> tuple[object, ...]:
        models = sorted(set(map(model_of, work)))
        entrants = sum(count for own, count in counts.items() if work <= own)
        return len(models), entrants, len(work), models, sorted(work)

    return max(shared, key=breadth, default=frozenset())


def scoreboard(
    comparison: Comparison, view: str = "equal", mix: Mapping[str, float] | None = None
) -> Scoreboard | None:
    """By default the models that contenders have in common weigh alike. None when there is nobody to score."""
    cells, axis = comparison.cells, comparison.by
    if mix is not None:
        if axis == "model":
            raise Refusal("A mix scores several models together. Compare by another axis, like hw.")
        check_mix(mix, cells)
    bases = [cell for cell in cells if comparison.is_baseline(cell) and cell.ranked]
    if axis == "model" or not bases:
        return None
    # Published results are scored only among themselves.
    is_published = all(cell.is_published for cell in bases)
    pool = [cell for cell in cells if cell.is_published == is_published]
    at_baseline = _models([cell for cell in bases if cell.is_published == is_published], axis)
    baseline = max(at_baseline, key=lambda contender: len(at_baseline[contender]))
    tried = _models([cell for cell in pool if cell.is_tried], axis)
    common = common_ground(tried.values(), str) or {cell.model for cell in bases}
    in_order = (cell.model for cell in cells if cell.model in common)
    shares = _shares(dict.fromkeys(in_order, 1.0) if mix is None else mix)

    groups = by_key(comparison.view(view), lambda group: group.rows[0].cell.model)
    rows = {model: _common_rows(groups.get(model, []), axis, baseline, view) for model in shares}
    every = (row for model in shares for group in groups.get(model, []) for row in group.rows)
    worst = {
        (row.cell.model, contender_of(row.cell, axis)): row
        for row in sorted(every, key=_has_failed)
    }
    contenders = dict.fromkeys(contender_of(cell, axis) for cell in pool)
    # A trial that never found its device has no system, and is no machine of its own.
    known = {contender[0] for contender in contenders if None not in contender[1:]}
    scores = [
        _score(contender, shares, rows, worst)
        for contender in contenders
        if contender != baseline and not (None in contender[1:] and contender[0] in known)
    ]
    scores.sort(key=lambda score: (-score.speedup.value if score.speedup else 0, -score.coverage))
    return Scoreboard(baseline, shares, scores) if scores else None


def _models(cells: list[Cell], axis: str) -> dict[Contender, set[str]]:
    """The models that each contender has among these cells."""
    contenders = by_key(cells, lambda cell: contender_of(cell, axis))
    return {contender: {cell.model for cell in own} for contender, own in contenders.items()}


def _common_rows(
    groups: list[Group], axis: str, baseline: Contender, view: str
) -> dict[Contender, list[Contrast]]:
    """One model's ratios, from the settings that most contenders ran, so all are scored alike."""
    usable = [
        {
            contender_of(row.cell, axis): row
            for row in group.rows
            if row.speedup and group.is_fair(row) and (view == "best" or row.like_for_like)
        }
        for group in groups
        if contender_of(group.rows[0].cell, axis) == baseline
    ]
    widest = max(usable, key=len, default={})
    common = [rows for rows in usable if rows.keys() == widest.keys()]
    return {contender: [rows[contender] for rows in common] for contender in widest}


def _has_failed(row: Contrast) -> bool:
    return bool(row.cell.counted) and not (row.cell.is_finished or row.cell.is_capped)


def _cause(row: Contrast | None) -> str:
    if row is None:
        return "not run"
    if row.is_baseline and row.cell.ranked:
        return "no baseline"
    return (row.mismatch or "other settings than the rest") if row.speedup else row.verdict


def _score(
    contender: Contender,
    shares: dict[str, float],
    rows: dict[str, dict[Contender, list[Contrast]]],
    worst: dict[tuple[str, Contender], Contrast],
) -> Score:
    own = {model: rows[model][contender] for model in shares if contender in rows[model]}
    covered = {
        model: geometric_mean([row.speedup for row in used if row.speedup])
        for model, used in own.items()
    }
    missing = {
        model: _cause(worst.get((model, contender)) or worst.get((model, (contender[0], None))))
        for model in shares
        if model not in covered
    }
    used = [row for each in own.values() for row in each]
    sides = [cell for row in used for cell in (row.cell, row.baseline) if cell]
    return Score(
        contender,
        None if missing else geometric_mean(list(covered.values()), list(shares.values())),
        math.fsum(shares[model] for model in covered) if missing else 1.0,
        covered,
        missing,
        {m: row.verdict for m in covered if _has_failed(row := worst[m, contender])},
        sorted({row.basis for row in used}),
        sorted({code for cell in sides for code in cell.warnings}),
        any(cell.is_published for cell in sides),
    )
