"""A column of timestamps, as Unix seconds."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time

from dateutil import parser

from suite.tables.numbers import NUMERAL, parse_number
from suite.tables.table import Row

_UNIX_S = (1e9, 1e10)  # the years 2001 to 2286
_YEARS = range(2000, 2200)
_CLOCK = re.compile(
    r"[T ,]+(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s?([ap]m)?\s?"
    r"(z|(?:utc|gmt)?(?:[-+]\d\d(?::?\d\d)?)?)$",
    re.IGNORECASE,
)
_YEAR_LAST = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2(\d{4}|\d\d)(?!\d)")
_EXAMPLE = "write Unix time, or a date and time such as 2025-03-31 14:05:09"


def unix_times(rows: Sequence[Row], texts: Sequence[str], title: str) -> list[float]:
    """Reads `texts` as Unix seconds. A time without a zone is local, unless `title` says UTC."""
    day_first = _day_first(texts, title)
    is_utc = bool(re.search("utc|gmt", title, re.IGNORECASE))
    days: dict[str, date] = {}
    times: list[float] = []
    for row, text in zip(rows, texts, strict=True):
        with row.reading():
            if re.fullmatch(NUMERAL, text):
                times.append(_unix_s(text))
                continue
            moment = _moment(text, day_first, days)
            moment = moment.replace(tzinfo=UTC) if is_utc and not moment.tzinfo else moment
            # When the clocks go back, an hour occurs twice. Take the time nearer the previous row.
            both = (moment.timestamp(), moment.replace(fold=1).timestamp())
            times.append(min(both, key=lambda t: abs(t - times[-1])) if times else both[0])
    return times


def _unix_s(text: str) -> float:
    if re.fullmatch(r"\d[.,]\d{0,8}e\+?\d+", text, re.IGNORECASE):
        raise ValueError(f"a spreadsheet has rounded the time to {text}; use the original file")
    value = parse_number(text)
    for per_second in (1, 1e3, 1e6, 1e9):
        if _UNIX_S[0] <= value / per_second < _UNIX_S[1]:
            return value / per_second
    raise ValueError(f"'{text}' is not a time of day on a date; {_EXAMPLE}")


def _day_first(texts: Sequence[str], title: str) -> bool | None:
    """Whether the day comes before the month. None if neither the title nor any date shows it."""
    if stated := re.search(r"(dd)\Wmm|mm\Wdd", title, re.IGNORECASE):
        return bool(stated[1])
    for found in filter(None, map(_YEAR_LAST.match, texts)):
        if found[2] == "." or max(int(found[1]), int(found[3])) > 12:
            return int(found[3]) <= 12
    return None


def _moment(text: str, day_first: bool | None, days: dict[str, date]) -> datetime:
    if not (clock := _CLOCK.search(text[:80])):
        with suppress(ValueError):
            # ISO 8601 without separators
            if "T" in text and (moment := datetime.fromisoformat(text)).year in _YEARS:
                return moment
        raise ValueError(f"'{text[:80]}' is not a date with a time of day; {_EXAMPLE}")
    if (day_text := text[: clock.start()]) not in days:
        days[day_text] = _day(day_text, day_first)
    hour = int(clock[1])
    if clock[4] and hour <= 12:
        hour = hour % 12 + (12 if clock[4].lower() == "pm" else 0)
    whole, _, fraction = (clock[3] or "0").replace(",", ".").partition(".")
    zone = clock[5] and (re.sub("[a-zA-Z]", "", clock[5]) or "Z")
    of_day = time.fromisoformat(f"{hour:02}:{clock[2]}:{whole:0>2}.{fraction or 0}{zone}")
    return datetime.combine(days[day_text], of_day)


def _day(text: str, day_first: bool | None) -> date:
    if len(days := possible_days(text, day_first)) > 1:
        raise ValueError(
            f"'{text}' could have the day or the month first; write dates as 2025-03-31, or "
            "add (dd/mm/yyyy) or (mm/dd/yyyy) to the column's name"
        )
    if not days:
        raise ValueError(f"'{text}' is not a date; {_EXAMPLE}")
    return days.pop()


def possible_days(text: str, day_first: bool | None = None) -> set[date]:
    """Each day that the text could name: two for 01/02/2025, and none for what is no whole date."""
    if re.match(r"\d{4}|\d\d?\.\d", text):  # the year first, or with points as in Germany
        day_first = "." in text[:3]
    orders = (True, False) if day_first is None else (day_first,)
    try:
        # A part that the text lacks is taken from the default, and is then out of range or differs.
        days = [
            {parser.parse(text[:60], default=default, dayfirst=order, ignoretz=True).date() for order in orders}
            for default in (datetime(1, 1, 1), datetime(1, 3, 2))
        ]  # fmt: skip
    except (ValueError, ArithmeticError):
        return set()
    return {day for day in days[0] if days[0] == days[1] and day.year in _YEARS}
