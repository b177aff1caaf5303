"""Reads the default price table, users' quotes and their assumptions, all into one currency."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from suite.core.errors import Refusal
from suite.core.money import USD
from suite.core.paths import CONF_DIR
from suite.cost.assumptions import ASSUMPTIONS, Stated
from suite.cost.exchange import Exchange, exchange_of
from suite.cost.price_files import read_price_file
from suite.cost.prices import AMOUNTS, Edition, Prices, Quote
from suite.cost.terms import Terms
from suite.cost.values import read_figure
from suite.hardware.catalog import entries
from suite.tables.currencies import currency_in


def load_prices(
    paths: Sequence[str | Path] | None = None,
    *,
    spot: bool = False,
    currency: str | None = None,
    rates: Sequence[str] = (),
) -> Prices:
    """The default table, under the user's files: `paths`, or else the one in SUITE_PRICES."""
    return load_terms({}, paths, spot=spot, currency=currency, rates=rates).prices


def load_terms(
    typed: Mapping[str, str],
    paths: Sequence[str | Path] | None = None,
    *,
    spot: bool = False,
    currency: str | None = None,
    rates: Sequence[str] = (),
) -> Terms:
    """`typed` has the text of each assumption that was given as a flag.

    The default table is in dollars, so without a rate it is left out of another currency.
    """
    quotes: list[Quote] = []
    stated: dict[str, Stated] = {}
    for path in price_files(paths):
        more_quotes, more_stated = read_price_file(path)
        quotes += more_quotes
        stated |= more_stated
    marks = {n: currency_in(text) for n, text in typed.items() if ASSUMPTIONS[n].unit == "money"}
    used: list[str | None] = [quote.currency for quote in quotes if _amounts(quote)]
    used += [*(each.currency for each in stated.values()), *marks.values()]
    exchange = exchange_of(currency, used, rates)
    flags = {}
    for name, text in typed.items():
        code = marks.get(name) or exchange.currency
        value = read_figure(name, text, ASSUMPTIONS[name].flag, ".", code)
        flags[name] = exchange.convert(value, code)
    if "machine_cost" in flags and flags.keys() & {"card_cost", "host_cost"}:
        raise Refusal("--buy covers the cards and their host. Drop --card-price and --host-price.")
    if {"busy_kw", "host_kw"} <= flags.keys():
        raise Refusal("--busy-kw covers the whole machine, host included. Drop --host-kw.")
    quotes += default_quotes() if exchange.knows(USD) else []
    assumptions = {n: exchange.convert(each.value, each.currency) for n, each in stated.items()}
    converted = tuple(_converted(quote, exchange) for quote in quotes)
    return Terms(Prices(converted, _editions(), assumptions, spot, exchange), flags)


def price_files(paths: Sequence[str | Path] | None = None) -> list[Path]:
    """Those named, or else the one in SUITE_PRICES."""
    named = paths or [os.environ.get("SUITE_PRICES", "")]
    return [Path(os.path.expanduser(path)) for path in named if path]


def default_quotes() -> list[Quote]:
    """In US dollars."""
    return read_price_file(CONF_DIR / "prices.yaml", is_default=True)[0]


def _amounts(quote: Quote) -> dict[str, float]:
    return {name: amount for name in AMOUNTS if (amount := getattr(quote, name)) is not None}


def _converted(quote: Quote, exchange: Exchange) -> Quote:
    if quote.currency == exchange.currency or not (amounts := _amounts(quote)):
        return quote
    changes: dict[str, Any] = {
        name: exchange.convert(amount, quote.currency) for name, amount in amounts.items()
    }
    source = f"{quote.source}, converted from {quote.currency}"
    return replace(quote, **changes, currency=exchange.currency, source=source)


def _editions() -> tuple[Edition, ...]:
    return tuple(
        Edition(entry.id, variant.name, variant.pattern)
        for entry in entries().values()
        for variant in entry.variants
    )
