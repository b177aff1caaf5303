"""One figure of a quote or an assumption, whether it came from a cell or a flag."""

import re
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

from suite.core.errors import Refusal
from suite.core.money import USD
from suite.cost.assumptions import ASSUMPTIONS, checked
from suite.tables.durations import parse_duration
from suite.tables.numbers import parse_number

_SIGNS = {"US$": USD, "$": USD, "\u20ac": "EUR", "\u00a3": "GBP"}
_MARK = r"(?:US)?\$|[\u20ac\u00a3]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK"
_UNITS = {"money": _MARK, "share": "%", "kW": "kW", "years": "years?|y", "x": "x"}
_DATE_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"),
)


def currency_in(text: str) -> str | None:
    """The code of the currency that the text names, if it names one."""
    found = re.search(_MARK, text.upper())
    return _SIGNS.get(found[0], found[0]) if found else None


def read_figure(
    name: str, text: str, where: str, decimal: str | None = ".", currency: str = USD
) -> float:
    """`name` is a key of ASSUMPTIONS, which holds the figure's unit and limits."""
    unit, text = ASSUMPTIONS[name].unit, text.strip()
    if unit == "money" and (currency_in(text) or currency) != currency:
        raise Refusal(f"{where}: '{text[:60]}' is not in US dollars. Convert it.")
    try:
        if unit == "s":
            return checked(name, parse_duration(text, 1.0, decimal), where)
        mark = _UNITS.get(unit, "")
        digits = re.sub(rf"^(?:{mark})|(?:{mark})$", "", text, flags=re.IGNORECASE)
        value = parse_number(digits, decimal)
    except ValueError as error:
        raise Refusal(f"{where}: {error}.") from None
    return checked(name, value / 100 if unit == "share" and "%" in text else value, where, currency)


@lru_cache
def read_date(text: str) -> str:
    """ISO where only one reading is possible. A date is only shown, so any other stays as typed."""
    day = re.sub(r"[ T]\d{1,2}:\d\d.*", "", text)
    readings = set()
    for layout in _DATE_FORMATS:
        with suppress(ValueError):
            readings.add(datetime.strptime(day, layout).date().isoformat())
    return readings.pop() if len(readings) == 1 else text
