"""The one currency of an analysis, and the user's rates into it. No rate is ever looked up."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from suite.core.errors import Refusal
from suite.core.money import USD
from suite.tables.currencies import currency_in
from suite.tables.numbers import parse_number

_RATE = re.compile(r"\s*(?:1\s*)?([a-z]{3})\s*=\s*([\d.,]+)\s*([a-z]{3})\s*", re.IGNORECASE)
_WIDEST_RATE = 1e9


@dataclass(frozen=True)
class Rate:
    """One unit of `base` costs `amount` of `quoted`."""

    base: str
    amount: float
    quoted: str

    def __str__(self) -> str:
        return f"1 {self.base} = {self.amount:.10g} {self.quoted}"


@dataclass(frozen=True)
class Exchange:
    """`worth` has the value in `currency` of one unit of each other currency with a rate."""

    currency: str = USD
    rates: tuple[Rate, ...] = ()
    worth: dict[str, float] = field(default_factory=dict)

    def knows(self, currency: str) -> bool:
        """Whether amounts in that currency can be converted."""
        return currency == self.currency or currency in self.worth

    def convert(self, amount: float, currency: str | None) -> float:
        """An amount that names no currency is in the analysis's own."""
        if currency is None or currency == self.currency:
            return amount
        if currency not in self.worth:
            raise Refusal(
                f"Some prices are in {currency}, and the results are to be in {self.currency}. "
                f"Give the rate: {self.wanted_flag(currency)}"
            )
        return amount * self.worth[currency]

    def wanted_flag(self, currency: str) -> str:
        """The option that would give the missing rate."""
        return f"--exchange '1 {currency} = RATE {self.currency}'"


def exchange_of(wanted: str | None, used: Iterable[str | None], texts: Sequence[str]) -> Exchange:
    """In the `wanted` currency, or else in the first that the user's prices name."""
    currency = next(filter(None, used), USD) if wanted is None else _code(wanted, "--currency")
    rates = tuple(map(_rate, texts))
    worth, left = {currency: 1.0}, list(rates)
    while left:
        rate = next((r for r in left if r.base in worth or r.quoted in worth), None)
        if rate is None:
            raise Refusal(
                f"The rate {left[0]} does not lead to {currency}, the currency of the results. "
                f"Add a rate to {currency}, or choose another with --currency."
            )
        if rate.base in worth and rate.quoted in worth:
            raise Refusal(f"The rate {rate} repeats or contradicts what is known. Leave it out.")
        if rate.base in worth:
            worth[rate.quoted] = worth[rate.base] / rate.amount
        else:
            worth[rate.base] = worth[rate.quoted] * rate.amount
        left.remove(rate)
    return Exchange(currency, rates, worth)


def _code(text: str, flag: str) -> str:
    if not (code := currency_in(text.strip().upper())):
        raise Refusal(f"{flag}: '{text[:60]}' is no currency. Write its code, such as EUR.")
    return code


def _rate(text: str) -> Rate:
    found = _RATE.fullmatch(text)
    try:
        amount = parse_number(found[2], None if "," in found[2] else ".") if found else math.nan
    except ValueError as error:
        raise Refusal(f"--exchange: {error}.") from None
    if not (found and 1 / _WIDEST_RATE <= amount <= _WIDEST_RATE):
        raise Refusal(f"--exchange: '{text[:60]}' is no rate. Write it as in EUR=1.08USD.")
    return Rate(_code(found[1], "--exchange"), amount, _code(found[3], "--exchange"))
