"""What a decision rests on. One table serves the flags, the price file and the report."""

import math
from dataclasses import dataclass

from suite.core.errors import Refusal
from suite.core.money import USD

_MOST_MONEY = 1e12
# A unit of these is worth about a dollar, so the same limits and placeholders make sense in them.
NEAR_DOLLAR = (USD, "EUR", "GBP", "CHF")
_WEAKEST_CURRENCY = 1e5  # units to the dollar
# Queues, upkeep and failures leave no machine busy all year.
HIGHEST_UTILISATION = 0.9


@dataclass(frozen=True)
class Assumption:
    """How one assumption is named, and the values that it may take."""

    flag: str
    label: str
    unit: str  # money, share, or a word to print after the number
    low: float
    high: float
    default: float | None = None


@dataclass(frozen=True)
class Stated:
    """An assumption as a price file gives it. Money without a currency is in the analysis's own."""

    value: float
    currency: str | None = None


# By their keys in a price file, where a currency's code stands for `cost`.
ASSUMPTIONS = {
    "machine_cost": Assumption("--buy", "purchase of cards and host", "money", 0, _MOST_MONEY),
    "card_cost": Assumption("--card-price", "purchase of one card", "money", 0, _MOST_MONEY),
    "host_cost": Assumption("--host-price", "purchase of the host", "money", 0, _MOST_MONEY),
    "years": Assumption("--years", "lifetime", "years", 0.1, 30, 3),
    "resale_share": Assumption("--resale", "resale value", "share", 0, 1, 0),
    "busy_kw": Assumption("--busy-kw", "busy power", "kW", 0, 100_000),
    "idle_kw": Assumption("--idle-kw", "idle power", "kW", 0, 100_000),
    "host_kw": Assumption("--host-kw", "host power beyond the meter", "kW", 0, 100_000),
    "pue": Assumption("--pue", "PUE", "", 1, 5, 1.25),
    "cost_per_kwh": Assumption("--electricity", "electricity per kWh", "money", 0, 5, 0.2),
    "upkeep_cost_per_year": Assumption("--upkeep", "upkeep per year", "money", 0, _MOST_MONEY, 0),
    "utilisation": Assumption("--utilisation", "utilisation", "share", 0.001, 1, 0.7),
    "max_utilisation": Assumption(
        "--max-utilisation", "highest utilisation", "share", 0.001, 1, HIGHEST_UTILISATION
    ),
    "cost_per_hour": Assumption("--rent", "rent per hour", "money", 1e-6, 1e7),
    "billing_minimum_s": Assumption("--billing-minimum", "billing minimum", "s", 0, 1e9),
    "rented_speed": Assumption("--rented-speed", "rented machine's speed", "x", 0.001, 1000, 1),
    "job_s": Assumption("--job-time", "length of one job", "s", 0.001, 1e9),
    "deadline_s": Assumption("--deadline", "deadline for one job", "s", 0.001, 1e9),
    "grid_g_per_kwh": Assumption("--grid", "grams of CO2 per kWh", "", 0, 5000),
}


def highest(name: str, currency: str | None) -> float:
    """The assumption's upper limit. That of money is wider in a currency that may be weak."""
    is_weak = ASSUMPTIONS[name].unit == "money" and currency not in NEAR_DOLLAR
    return ASSUMPTIONS[name].high * (_WEAKEST_CURRENCY if is_weak else 1)


def checked(name: str, value: float, where: str, currency: str | None = USD) -> float:
    """The value, or a refusal if it is out of bounds. `where` is the flag, or the file and line."""
    limits, high = ASSUMPTIONS[name], highest(name, currency)
    if math.isfinite(value) and limits.low <= value <= high:
        return value
    hint = " Write a share as 0.6 or 60%." if limits.unit == "share" else ""
    raise Refusal(
        f"{where}: the {limits.label} must lie between {limits.low:g} and {high:,.0f}, "
        f"not {value:g}.{hint}"
    )
