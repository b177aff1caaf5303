"""The currency that a title or a cell names."""

import re
from functools import cache

_SIGNS = {"\u20ac": "EUR", "\u00a3": "GBP", "\u20b9": "INR", "\u20a9": "KRW", "US$": "USD"}
_SIGNS |= {"C$": "CAD", "CA$": "CAD", "A$": "AUD", "AU$": "AUD", "NZ$": "NZD", "S$": "SGD"}
_SIGNS |= {"HK$": "HKD", "R$": "BRL", "EURO": "EUR", "EUROS": "EUR", "RMB": "CNY"}
# Several currencies share these. A lone $ is the US dollar; the others need a code beside them.
_SHARED = {
    "$": ("USD", "CAD", "AUD", "NZD", "SGD", "HKD", "TWD", "MXN"),
    "\u00a5": ("JPY", "CNY"),
    "KR": ("SEK", "NOK", "DKK", "ISK"),
}
_MARK = re.compile(r"(?i)[a-z]{0,2}(?<![a-z]{3})\$|[\u20ac\u00a3\u20b9\u20a9\u00a5]|[a-z]+")
_ALSO_WORDS = ("ALL", "AMD", "TOP", "CUP")


@cache
def _codes() -> frozenset[str]:
    import pycountry  # slow to import

    return frozenset(currency.alpha_3 for currency in pycountry.currencies)


def split_currency(text: str, stated: str | None = None) -> tuple[str | None, str]:
    """The ISO code that the text names, and the text without it. `stated` settles a shared sign."""
    for found in _MARK.finditer(text):
        mark, rest = found[0].upper(), f"{text[: found.start()]} {text[found.end() :]}"
        if mark[1:] in ("$", "USD", "EUR") and mark[0] in "KM":  # thousands or millions
            mark, rest = mark[1:], f"{rest} {mark[0]}"
        if stated in _SHARED.get(mark, ()) or mark == "$":
            return stated if stated in _SHARED[mark] else "USD", rest
        is_code = len(mark) == 3 and (mark not in _ALSO_WORDS or not rest.strip())
        if mark in _SIGNS or mark == "USD" or (is_code and mark in _codes()):
            return _SIGNS.get(mark, mark), rest
    return None, text


def currency_in(text: str) -> str | None:
    """The ISO code of the currency that the text names, if it names one."""
    return split_currency(text)[0]
