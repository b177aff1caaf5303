"""One figure of a quote or an assumption, whether it came from a cell or a flag."""

import re
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

from suite.core.errors import Refusal
from suite.cost.assumptions import ASSUMPTIONS, checked
from suite.tables.durations import parse_duration
from suite.tables.numbers import parse_number

_DOLLARS = r"(?:US)?\$|USD"
_UNITS = {"usd": _DOLLARS, "share": "%", "kW": "kW", "years": "years?|y", "x": "x"}
_DATE_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"),
)


def read_figure(name: str, text: str, where: str, decimal: str | None = ".") -> float:
    """`name` is a key of ASSUMPTIONS, which holds the figure's unit and limits."""
    unit, text = ASSUMPTIONS[name].unit, text.strip()
    if unit == "usd" and re.search(r"[\u20ac\u00a3\u00a5]|EUR|GBP", text, re.IGNORECASE):
        raise Refusal(f"{where}: '{text[:60]}' is not in US dollars. Convert it.")
    try:
        if unit == "s":
            return checked(name, parse_duration(text, 1.0, decimal), where)
        mark = _UNITS.get(unit, "")
        digits = re.sub(rf"^(?:{mark})|(?:{mark})$", "", text, flags=re.IGNORECASE)
        value = parse_number(digits, decimal)
    except ValueError as error:
        raise Refusal(f"{where}: {error}.") from None
    return checked(name, value / 100 if unit == "share" and "%" in text else value, where)


@lru_cache
def read_date(text: str) -> str:
    """ISO where only one reading is possible. A date is only shown, so any other stays as typed."""
    day = re.sub(r"[ T]\d{1,2}:\d\d.*", "", text)
    readings = set()
    for layout in _DATE_FORMATS:
        with suppress(ValueError):
            readings.add(datetime.strptime(day, layout).date().isoformat())
    return readings.pop() if len(readings) == 1 else text
