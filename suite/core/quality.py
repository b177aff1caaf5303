"""A task's quality metric: which way is better, and how it is written."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from suite.core.units import number, percent


@dataclass(frozen=True)
class Metric:
    """The default is an image classifier's top-1 accuracy."""

    name: str = "top-1"
    lower_is_better: bool = False
    is_share: bool = True  # runs from 0 to 1, and is shown as a percentage

    @classmethod
    def of(cls, observed: Mapping[str, Any]) -> "Metric":
        """Of a stored result. One that names no metric is an image classifier's."""
        stated = observed.get("quality_metric", {})
        try:
            return cls(**stated)
        except TypeError:  # a publisher's result holds just a name
            return cls(str(stated))

    def reaches(self, quality: float | None, goal: float) -> bool:
        """Whether `quality` is at least as good as `goal`. An unknown one is not."""
        if quality is None:
            return False
        return quality <= goal if self.lower_is_better else quality >= goal

    def best(self, qualities: Iterable[float | None]) -> float | None:
        """The best of those that are known; None if none is."""
        known = [quality for quality in qualities if quality is not None]
        return (min if self.lower_is_better else max)(known, default=None)

    def value_text(self, quality: float | None, decimals: int = 1) -> str:
        """The figure alone, as in 75.9%."""
        return percent(quality, decimals) if self.is_share else number(quality, decimals + 2)

    def text(self, quality: float | None, decimals: int = 1) -> str:
        """The figure and the metric's name, as in 75.9% top-1."""
        return f"{self.value_text(quality, decimals)} {self.name}"

    def short_text(self, quality: float | None, decimals: int = 1) -> str:
        """For a column that several tasks share. Only top-1 goes without its name."""
        return (self.value_text if self == Metric() else self.text)(quality, decimals)
