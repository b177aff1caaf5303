"""Lengths of time, read by their units: 19h-20m, 1h50, 15h 1min, 2.5 days, 1:02:03."""

import re

from suite.tables.numbers import NUMERAL, parse_number

SECONDS_PER_UNIT = {
    **dict.fromkeys(("d", "day", "days"), 86400.0),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600.0),
    **dict.fromkeys(("m", "mn", "min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
}
_NEXT_SMALLER_S = {86400.0: 3600.0, 3600.0: 60.0, 60.0: 1.0}
_PART = re.compile(rf"({NUMERAL})\s*([a-z]*)\.?(?:\s*(?:and|[-:,+])\s*|\s*)")
_CLOCK = re.compile(r"(\d{1,6}):([0-5]\d):([0-5]\d(?:[.,]\d+)?)")


def parse_duration(text: str, unit_s: float | None = None, decimal: str | None = ".") -> float:
    """The length in seconds. A bare number is in `unit_s`, and raises ValueError without that."""
    rest = text.strip().lower()
    if clock := _CLOCK.fullmatch(rest):
        return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
    problem = ValueError(f"'{text[:60]}' is not a length of time, such as 1h 50min")
    total_s, previous_s = 0.0, None
    while rest:
        if not (part := _PART.match(rest)):
            raise problem
        value, rest = parse_number(part[1], decimal), rest[part.end() :]
        if part[2]:
            size_s = SECONDS_PER_UNIT.get(part[2])
        elif rest:  # a range such as 2-3h, or 1:50, which could be hours or minutes
            raise problem
        elif previous_s is None:
            size_s = unit_s
        else:  # the 50 of 1h50
            size_s = _NEXT_SMALLER_S.get(previous_s)
        if size_s is None or (previous_s and (size_s >= previous_s or value * size_s > previous_s)):
            raise problem
        total_s, previous_s = total_s + value * size_s, size_s
    if previous_s is None:
        raise problem
    return total_s
