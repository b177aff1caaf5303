"""One figure of a quote or an assumption, whether it came from a cell or a flag."""

import re
from functools import lru_cache

from suite.core.errors import Refusal
from suite.core.money import USD
from suite.cost.assumptions import ASSUMPTIONS, checked
from suite.tables.currencies import split_currency
from suite.tables.durations import parse_duration
from suite.tables.moments import possible_days
from suite.tables.numbers import NUMERAL, parse_number
from suite.tables.units import units_in, without_remarks

# The words that may stand beside a number of each unit, with how many of each make one.
_WORDS = {
    "money": {"kwh": 1.0, "per kwh": 1.0},
    "share": {"%": 100.0},
    "kW": {"kw": 1.0, "w": 1e3, "watt": 1e3, "watts": 1e3},
    "years": {"y": 1.0, "year": 1.0, "years": 1.0},
    "x": {"x": 1.0},
}
_PERIODS_S = {"cost_per_hour": 3600, "upkeep_cost_per_year": 8760 * 3600}


def read_figure(
    name: str,
    text: str,
    where: str,
    decimal: str | None = ".",
    currency: str = USD,
    title: str = "",
) -> float:
    """`name` is a key of ASSUMPTIONS, which holds the figure's unit and limits.

    The text may state its own units, as in $21k, 1200/month or 700 W. Those of its column's `title`
    count where it does not.
    """
    unit, text = ASSUMPTIONS[name].unit, without_remarks(text)
    try:
        if unit == "s":
            return checked(name, parse_duration(text, 1.0, decimal), where)
        if not (found := re.fullmatch(rf"(\D*?)([-+\u2212]?{NUMERAL})(\D*)", text[:200])):
            raise ValueError(f"'{text[:60]}' is not a number")
        beside, words = f"{found[1]} {found[3]}", _WORDS.get(unit, {})
        if unit == "money":
            code, beside = split_currency(beside, currency)
            if code not in (None, currency):
                raise ValueError(f"'{text[:60]}' is not in {currency}. Name it after its currency")
        cell, column = units_in(beside), units_in(split_currency(title)[1])
        if cell.rest not in ("", *words) or (cell.period_s and name not in _PERIODS_S):
            raise ValueError(f"'{text[:60]}' is not a number for the {ASSUMPTIONS[name].label}")
        value = parse_number(found[2], decimal) * (cell.multiplier or column.multiplier or 1)
    except ValueError as error:
        raise Refusal(f"{where}: {error}.") from None
    if period_s := name in _PERIODS_S and (cell.period_s or column.period_s):
        value *= _PERIODS_S[name] / period_s
    in_title = next((word for word in re.findall(r"\w+", column.rest) if word in words), "")
    return checked(name, value / words.get(cell.rest or in_title, 1), where, currency)


@lru_cache
def read_date(text: str) -> str:
    """ISO where only one reading is possible. A date is only shown, so any other stays as typed."""
    days = possible_days(re.sub(r"[ T]\d{1,2}:\d\d.*", "", text))
    return days.pop().isoformat() if len(days) == 1 else text
