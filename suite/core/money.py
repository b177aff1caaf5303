"""Amounts of money in any currency, as people read them and as programs name them.

Inside the code, a name with the word `cost` holds an amount in the one currency of the analysis.
Users see the currency's code in its place: `machine_cost` is `machine_usd`, or `machine_eur`.
"""

import re
from collections.abc import Mapping
from typing import Any

from suite.core.units import number

USD = "USD"
_SIGNS = {USD: "$", "EUR": "\u20ac", "GBP": "\u00a3"}
_COST = re.compile(r"(?<![a-z])cost(?![a-z])")


def money_text(amount: float, currency: str) -> str:
    """As in $2.30 or CHF 26,280: to the cent where that is telling."""
    digits = f"{amount:,.2f}" if 0.1 <= amount < 1000 else number(amount)
    return _SIGNS.get(currency, f"{currency} ") + digits


def public_name(name: str, currency: str) -> str:
    """The name that users read and write. One that holds no money stays as it is."""
    return _COST.sub(currency.lower(), name)


def in_currency(record: Mapping[str, Any], currency: str) -> dict[str, Any]:
    """The record under public names. Its `usd` keys are always there, and hold only dollars."""
    named: dict[str, Any] = {}
    for name, value in record.items():
        named[public_name(name, USD)] = None
        named[public_name(name, currency)] = value
    return named
