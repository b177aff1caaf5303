"""Numbers with their units, as people read them."""

import math

JOULES_PER_KWH = 3.6e6
# Memory is counted in binary gigabytes, as device names count it.
BYTES_PER_GB = 2**30
UNKNOWN = "unknown"


def number(value: float | None, digits: int = 3) -> str:
    """At least `digits` significant digits, with thousands separators and no exponent."""
    if value is None:
        return UNKNOWN
    if value == 0 or not math.isfinite(value):
        return f"{value:g}"
    rounded = float(f"{value:.{digits}g}")
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(rounded))))}f}"


def duration(seconds: float | None) -> str:
    """In seconds, minutes, hours or days."""
    if seconds is None:
        return UNKNOWN
    for unit, size, below in (("s", 1, 600), ("min", 60, 3 * 3600), ("h", 3600, 4 * 86400)):
        if seconds < below:
            return f"{number(seconds / size)} {unit}"
    return f"{number(seconds / 86400)} days"


def energy(kwh: float | None) -> str:
    """In Wh or kWh."""
    if kwh is None:
        return UNKNOWN
    return f"{number(kwh)} kWh" if kwh >= 1 else f"{number(kwh * 1000)} Wh"


def mass(kg: float) -> str:
    """In grams, kilograms or tonnes."""
    unit, size = ("t", 1000) if kg >= 1000 else ("kg", 1) if kg >= 1 else ("g", 0.001)
    return f"{number(kg / size)} {unit}"


def percent(share: float | None, decimals: int = 1) -> str:
    """A share from 0 to 1, as a percentage."""
    return UNKNOWN if share is None else f"{share:.{decimals}%}"
