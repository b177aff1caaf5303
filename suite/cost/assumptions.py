"""What a buy-or-rent verdict rests on. One table serves the flags, the price file and the report."""

import math
from dataclasses import dataclass

from suite.core.errors import Refusal

_MOST_USD = 1e12


@dataclass(frozen=True)
class Assumption:
    flag: str
    label: str
    unit: str  # usd, share, or a word to print after the number
    low: float
    high: float
    default: float | None = None


# By their keys in a price file.
ASSUMPTIONS = {
    "machine_usd": Assumption("--buy", "purchase of cards and host", "usd", 0, _MOST_USD),
    "card_usd": Assumption("--card-price", "purchase of one card", "usd", 0, _MOST_USD),
    "host_usd": Assumption("--host-price", "purchase of the host", "usd", 0, _MOST_USD),
    "years": Assumption("--years", "lifetime", "years", 0.1, 30, 3),
    "resale_share": Assumption("--resale", "resale value", "share", 0, 1, 0),
    "busy_kw": Assumption("--busy-kw", "busy power", "kW", 0, 100_000),
    "idle_kw": Assumption("--idle-kw", "idle power", "kW", 0, 100_000),
    "host_kw": Assumption("--host-kw", "host power beyond the meter", "kW", 0, 100_000),
    "pue": Assumption("--pue", "PUE", "", 1, 5, 1.25),
    "usd_per_kwh": Assumption("--electricity", "electricity per kWh", "usd", 0, 5, 0.2),
    "upkeep_usd_per_year": Assumption("--upkeep", "upkeep per year", "usd", 0, _MOST_USD, 0),
    "utilisation": Assumption("--utilisation", "utilisation", "share", 0.001, 1, 0.7),
    "usd_per_hour": Assumption("--rent", "rent per hour", "usd", 1e-6, 1e7),
    "billing_minimum_s": Assumption("--billing-minimum", "billing minimum", "s", 0, 1e9),
    "rented_speed": Assumption("--rented-speed", "rented machine's speed", "x", 0.001, 1000, 1),
    "job_s": Assumption("--job-time", "length of one job", "s", 0.001, 1e9),
}


def checked(name: str, value: float, where: str) -> float:
    """`where` is the flag, or the file and line."""
    limits = ASSUMPTIONS[name]
    if math.isfinite(value) and limits.low <= value <= limits.high:
        return value
    hint = " Write a share as 0.6 or 60%." if limits.unit == "share" else ""
    raise Refusal(
        f"{where}: the {limits.label} must lie between {limits.low:g} and {limits.high:,.0f}, "
        f"not {value:g}.{hint}"
    )
