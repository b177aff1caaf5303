"""A ratio from interleaved measurements, with its spread and its goal."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from scipy import stats


@dataclass(frozen=True)
class Ratio:
    name: str
    pairs: Sequence[float]  # one ratio per interleaved pair
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""

    @property
    def value(self) -> float:
        return statistics.geometric_mean(self.pairs)

    @property
    def interval(self) -> tuple[float, float] | None:
        """95%, over the pairs."""
        if (count := len(self.pairs)) < 2:
            return None
        error = statistics.stdev(map(math.log, self.pairs)) / math.sqrt(count)
        factor = math.exp(stats.t.ppf(0.975, count - 1) * error)
        return self.value / factor, self.value * factor

    def _meets_goal(self, value: float) -> bool:
        return (self.at_least or 0) <= value <= (self.at_most or math.inf)

    @property
    def verdict(self) -> str:
        if self.at_least is None and self.at_most is None:
            return ""
        met = self._meets_goal(self.value)
        is_clear = all(self._meets_goal(end) == met for end in self.interval or ())
        return ("met" if met else "MISSED") + ("" if is_clear else ", within noise")

    def __str__(self) -> str:
        spread = "{:.4g} to {:.4g}".format(*self.interval) if self.interval else "spread unknown"
        bounds = ((">=", self.at_least), ("<=", self.at_most))
        goal = " and ".join(f"{sign} {bound:g}" for sign, bound in bounds if bound is not None)
        parts = [
            f"{self.name}: {self.value:.4g} ({spread}, n={len(self.pairs)})",
            goal and f"goal {goal}: {self.verdict}",
            self.detail,
        ]
        return "; ".join(filter(None, parts))
