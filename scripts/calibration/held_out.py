"""Predicts every measurement from fits that did not see it, and sums up the errors."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from calibration.fitting import Fit, fit
from calibration.published import Measurement
from suite.preflight.rate import Anchor, correction
from suite.preflight.step import memory_gb

CASES = {
    "new_card": "A known model on a new card",
    "known_model": "A known model on a new chip",
    "one_run": "A new model on a new chip, from one run on another chip",
    "new_model": "A new model, on a card that is in the fit",
    "new_model_and_device": "A new model on a new chip",
}


class Outcome(NamedTuple):
    """One held-out prediction."""

    row: Measurement
    ratio: float  # the measured rate over the predicted one


@dataclass(frozen=True)
class Errors:
    """Of one case. An error is the distance from the measured figure, as a share of it."""

    predictions: int
    median: float
    ninetieth: float
    coverage: float  # of 80% ranges that were themselves set without the row's family and chip
    range: tuple[float, float]


def outcomes(rows: Sequence[Measurement]) -> dict[str, list[Outcome]]:
    """By case. A new model's whole family is left out of the fit, and so are a new chip's cards."""

    @cache
    def without(family: str | None, chip: str | None, card: str | None = None) -> Fit:
        kept = [row for row in rows if row.family != family and row.chip != chip]
        return fit([row for row in kept if row.hardware.name != card])

    def anchors(fitted: Fit, row: Measurement, left_out: str | None) -> Iterator[Anchor]:
        """The same program in the same precision on other cards, but none of the chip left out."""
        for other in rows:
            is_seen = other.chip != left_out and other.hardware.name != row.hardware.name
            same = (other.workload, other.step.precision) == (row.workload, row.step.precision)
            if same and is_seen and other.step.devices <= row.step.devices:
                yield Anchor(other.hardware.name, other.rate / fitted.rate(other))

    found = defaultdict(list)

    def note(case: str, row: Measurement, fitted: Fit, used: Sequence[Anchor] = ()) -> None:
        predicted = fitted.rate(row) * correction(used, row.hardware.name)
        found[case].append(Outcome(row, row.rate / predicted))

    for row in rows:
        new_device, new_both = without(None, row.chip), without(row.family, row.chip)
        new_card = without(None, None, row.hardware.name)
        if used := list(anchors(new_card, row, None)):
            note("new_card", row, new_card, used)
        if used := list(anchors(new_device, row, row.chip)):
            note("known_model", row, new_device, used)
        for anchor in anchors(new_both, row, row.chip):
            note("one_run", row, new_both, [anchor])
        note("new_model", row, without(row.family, None))
        note("new_model_and_device", row, new_both)
    return found


def _range(found: Sequence[Outcome]) -> tuple[float, float]:
    """It spans 85% of these errors, since a range holds fewer of the cases that it has not seen."""
    low, high = np.quantile([outcome.ratio for outcome in found], [0.075, 0.925])
    return round(float(low), 3), round(float(high), 3)


def errors_of(found: Sequence[Outcome]) -> Errors:
    """Sums up the outcomes of one case."""

    @cache
    def range_without(family: str, chip: str) -> tuple[float, float]:
        return _range([o for o in found if o.row.family != family and o.row.chip != chip])

    ranges = [range_without(outcome.row.family, outcome.row.chip) for outcome in found]
    covered = [low <= o.ratio <= high for o, (low, high) in zip(found, ranges, strict=True)]
    middle, ninetieth = np.quantile([abs(1 / outcome.ratio - 1) for outcome in found], [0.5, 0.9])
    return Errors(len(found), middle, ninetieth, float(np.mean(covered)), _range(found))


def memory_ratios(rows: Sequence[Measurement]) -> list[float]:
    """Predicted over published peak memory. Nothing in that prediction is fitted to these rows."""
    return [memory_gb(row.footprint, row.step) / row.memory_gb for row in rows if row.memory_gb]
