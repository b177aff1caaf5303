"""Means, trimmed means and ratios of separate trials, each with its 95% interval."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

CONFIDENCE = 0.95
ENDLESS = math.inf  # the time of a run that never met its target
_WIDEST_LINEAR_MARGIN = 0.5  # beyond it, Student's interval heads for 0, which no rate can be
_WIDEST_LOG_MARGIN = 20  # such an interval says nothing either way, and a wider one may overflow


@lru_cache(maxsize=256)
def _t_quantile(degrees_of_freedom: float) -> float:
    from scipy.special import stdtrit  # slow to import, and single runs never need it

    return float(stdtrit(degrees_of_freedom, (1 + CONFIDENCE) / 2))


@dataclass(frozen=True)
class Estimate:
    """A positive quantity. Without `relative_error`, its spread is unknown."""

    value: float
    n: int = 1  # the independent trials behind it; for a ratio, the fewest on any side
    relative_error: float | None = None  # the standard error over the value
    degrees_of_freedom: float = 0.0
    is_ratio: bool = False  # its interval is then symmetric on a log scale
    is_inverse: bool = False  # of a mean, whose interval it turns over
    ends: tuple[float, float] | None = None  # an interval that was worked out some other way

    @property
    def margin(self) -> float | None:
        """Half the interval's width, as a share of the value."""
        if self.relative_error is None:
            return None
        return _t_quantile(self.degrees_of_freedom) * self.relative_error

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% interval, or None when the spread is unknown."""
        if (margin := self.margin) is None:
            return self.ends
        if self.is_ratio or margin > _WIDEST_LINEAR_MARGIN:
            margin = min(margin, _WIDEST_LOG_MARGIN)
            return self.value * math.exp(-margin), self.value * math.exp(margin)
        if self.is_inverse:
            return self.value / (1 + margin), self.value / (1 - margin)
        return self.value * (1 - margin), self.value * (1 + margin)

    def times(self, factor: float) -> "Estimate":
        """By an exact factor, such as a price."""
        ends = self.ends and (self.ends[0] * factor, self.ends[1] * factor)
        return replace(self, value=self.value * factor, ends=ends)

    def into(self, amount: float) -> "Estimate":
        """`amount` over this, as a job's time follows from a rate. The ends follow likewise."""
        return replace(self, value=amount / self.value, is_inverse=not self.is_inverse)

    def indicative(self) -> "Estimate":
        """Without an interval: where a figure rests on a guess, the trials' spread is not its error."""
        return replace(self, relative_error=None, ends=None)

    def with_repeats(self, count: int) -> "Estimate":
        """What at least `count` trials would give, at the same spread."""
        if count <= self.n or self.relative_error is None:
            return self
        error = self.relative_error * math.sqrt(self.n / count)
        return replace(self, n=count, relative_error=error, degrees_of_freedom=count - 1)

    def side_of(self, threshold: float) -> int | None:
        """1 if clearly above, -1 if clearly below, 0 if neither, None if the spread is unknown."""
        if (interval := self.interval) is None:
            return None
        return int(interval[0] > threshold) - int(interval[1] < threshold)


def _average(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values)


def _squared_deviations(values: Sequence[float]) -> float:
    centre = _average(values)
    return math.fsum((value - centre) ** 2 for value in values)


def mean(values: Sequence[float]) -> Estimate | None:
    """With Student's t interval. None when there is no value."""
    if not (count := len(values)):
        return None
    value = _average(values)
    if count == 1 or value == 0:
        return Estimate(value, count)
    error = math.sqrt(_squared_deviations(values) / (count - 1) / count)
    return Estimate(value, count, error / value, count - 1)


def trimmed_mean(
    values: Sequence[float], ranked_by: Sequence[float] | None = None
) -> Estimate | None:
    """MLPerf's score: from three runs on, the mean without the fastest and the slowest.

    A miss is ENDLESS, so one is trimmed as the slowest, and a second leaves no figure. Energy is
    `ranked_by` time, so that it averages the runs that the time kept.
    """
    ordered = [value for _, value in sorted(zip(ranked_by or values, values, strict=True))]
    count = len(ordered)
    kept = ordered[1:-1] if count >= 3 else ordered
    if not kept or ENDLESS in kept:
        return None
    if count < 3 or not (value := _average(kept)):
        return mean(kept)
    finished = [each for each in ordered if each != ENDLESS]
    if len(finished) < 3:  # the middle run of three may as well have been the miss
        return Estimate(value, count)
    # Times bunch at evaluations, so the kept runs alone often show no spread where there is some.
    # The error comes from every run, widened by what trimming loses on normal samples.
    variance = _squared_deviations(finished) / (len(finished) - 1) / count
    error = math.sqrt(variance * (1 + 1 / (2 * count - 3)))
    estimate = Estimate(value, count, error / value, len(finished) - 1)
    if len(finished) == count:
        return estimate
    # A miss has no deviation to add. Tukey and McLaughlin's interval does not need one.
    winsorized = [kept[0], *kept, kept[-1]]
    error = math.sqrt(_squared_deviations(winsorized) / len(kept) / (len(kept) - 1))
    robust = Estimate(value, count, error / value, len(kept) - 1)
    return max(estimate, robust, key=lambda each: each.margin or 0.0)


def product(factors: Sequence[tuple[Estimate, float]]) -> Estimate:
    """Of independent estimates, each raised to a power; Welch's interval on the log scale."""
    value = math.prod(estimate.value**power for estimate, power in factors)
    count = min(estimate.n for estimate, _ in factors)
    variances = []
    for estimate, power in factors:
        if estimate.relative_error is None:
            return Estimate(value, count, is_ratio=True)
        variances.append(((power * estimate.relative_error) ** 2, estimate.degrees_of_freedom))
    whole = math.fsum(variance for variance, _ in variances)
    freedom = 1 / sum((variance / whole) ** 2 / df for variance, df in variances) if whole else 1.0
    return Estimate(value, count, math.sqrt(whole), freedom, is_ratio=True)


def total(estimates: Sequence[Estimate]) -> Estimate:
    """The sum of independent estimates, with Welch's interval."""
    if len(estimates) == 1:
        return estimates[0]
    value = math.fsum(estimate.value for estimate in estimates)
    # Each term moves the sum in proportion to its share of it.
    return replace(product([(each, each.value / value) for each in estimates]), value=value)


def ratio(numerator: Estimate | None, denominator: Estimate | None) -> Estimate | None:
    """None unless both are known and above 0."""
    if not (numerator and denominator and numerator.value > 0 and denominator.value > 0):
        return None
    quotient = product([(numerator, 1), (denominator, -1)])
    return replace(quotient, value=numerator.value / denominator.value)


def geometric_mean(
    estimates: Sequence[Estimate], weights: Sequence[float] | None = None
) -> Estimate:
    """Of independent estimates, weighted alike by default."""
    weights = weights or [1.0] * len(estimates)
    whole = math.fsum(weights)
    return product([(e, weight / whole) for e, weight in zip(estimates, weights, strict=True)])
