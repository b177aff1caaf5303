"""All that a comparison knows of money: the rent of a run's devices. `cost/` finds it."""

from dataclasses import dataclass
from typing import Protocol

from suite.core.money import USD
from suite.core.result import Result

SECONDS_PER_HOUR = 3600


@dataclass(frozen=True)
class HourlyPrice:
    """The rent of all the devices of one run. A price from the default table is only indicative."""

    cost_per_hour: float
    source: str
    billing_minimum_s: float = 0.0
    is_spot: bool = False
    is_default: bool = False
    currency: str = USD

    def billed(self, seconds: float) -> float:
        """What one job of that length is billed."""
        return self.cost_per_hour * max(seconds, self.billing_minimum_s) / SECONDS_PER_HOUR


class Rents(Protocol):
    """A source of prices."""

    @property
    def currency(self) -> str:
        """The ISO code of every price."""

    def hourly(self, result: Result) -> HourlyPrice | None:
        """What renting the devices of this run costs; None without a price."""
