"""What a column's title, or the text beside a number, says about that number."""

import re
from dataclasses import dataclass
from functools import lru_cache

from suite.tables.durations import SECONDS_PER_UNIT
from suite.tables.numbers import NUMERAL

DEVICE_WORDS = r"(?:[ghitx]pu|card|device|accelerator|chip)s?"
_MONTH_S = 730 * 3600.0  # a twelfth of a year, as clouds count it
_PERIODS_S = {
    **{name: seconds for name, seconds in SECONDS_PER_UNIT.items() if name != "m"},
    **dict.fromkeys(("mo", "month", "monthly"), _MONTH_S),
    **dict.fromkeys(("yr", "year", "yearly", "annual"), 12 * _MONTH_S),
    **{"ms": 1e-3, "hourly": 3600.0, "daily": 86400.0, "week": 604800.0, "weekly": 604800.0},
}
_PER = r"(?:/|\bper\b|\ban?\b)"
_PER_DEVICE = re.compile(rf"(?i){_PER}[ -]?{DEVICE_WORDS}\b|\b{DEVICE_WORDS}[ -](?=h(ou)?rs?\b)")
_PERIOD = re.compile(
    rf"(?i)(?:{_PER}[ -]*+|\b(?=hourly|daily|weekly|monthly|yearly|annual))({'|'.join(_PERIODS_S)})\b"
)
# A lone small m is minutes, so only before what is counted does it mean millions.
_MULTIPLIER = re.compile(
    r"(?i)(?<![/a-z\d.-])(?:in )?(?:(k|thousands?|x ?1,?000|1?,?'?000s|10\^3)\b|(?:(?-i:M)|mio|millions?)\b"
    r"|(?:(k)|m ?)(?=tok|img|image|sample|seq|usd|eur))"
)
_REMARKS = re.compile(
    rf"(?:\s?\(?(?:\u00b1|\+/?-) ?{NUMERAL}%?\)?)|[*\u2020\u2021]+$|\[\^?\d\]$|<sup>\w{{1,3}}</sup>"
)


@dataclass(frozen=True)
class Units:
    """The parts of a unit such as `k images/s per GPU`. A part that is not stated is None."""

    multiplier: float | None
    period_s: float | None
    per_device: bool
    counted: str | None  # the word before the period
    rest: str  # the text without the multiplier, the period and `per GPU`


@lru_cache(maxsize=4096)
def units_in(text: str) -> Units:
    """The units that a title states, or a cell from which the number has been removed."""
    text, per_device = _PER_DEVICE.subn(" /", text.replace("_", " "))
    multiplier = period_s = counted = None
    if found := _MULTIPLIER.search(text):
        multiplier, text = 1e3 if found[1] or found[2] else 1e6, text.replace(found[0], " ", 1)
    if found := _PERIOD.search(text):
        period_s, before = _PERIODS_S[found[1].lower()], text[: found.start()].rstrip(" /")
        counted = re.split(r"[^a-z]", before.lower())[-1] or None
        text = f"{before} {text[found.end() :]}"
    return Units(multiplier, period_s, bool(per_device), counted, text.strip(" /").lower())


def without_remarks(cell: str) -> str:
    """The cell without a spread, as in 1250 ± 12, and without a footnote's mark."""
    return _REMARKS.sub("", cell).strip()


def count_and_name(cell: str) -> tuple[str | None, str | None]:
    """The two parts of a cell of devices: `8`, `8 GPUs`, `H100`, `8x H100`, `H100 x8` or `H100:8`."""
    if found := re.fullmatch(rf"(?i)(-?{NUMERAL})[- ]?(?:x|{DEVICE_WORDS})?", cell):
        return found[1], None
    if found := re.fullmatch(r"(\d+)(?: ?[xX\u00d7*] ?| (?=[A-Za-z]+ ?\d))(.+)", cell):
        return found[1], found[2]
    if found := re.fullmatch(r"(.+?)(?: [xX\u00d7*] ?|:)(\d{1,3})", cell):
        return found[2], found[1]
    return None, cell
