"""Reads the default price table and users' quotes."""

import os
from collections.abc import Sequence
from pathlib import Path

from suite.core.paths import CONF_DIR
from suite.cost.price_files import read_price_file
from suite.cost.prices import Edition, Prices, Quote
from suite.hardware.catalog import entries


def load_prices(paths: Sequence[str | Path] | None = None, *, spot: bool = False) -> Prices:
    """The default table, under the user's files: `paths`, or else the one in SUITE_PRICES."""
    quotes: list[Quote] = []
    assumptions: dict[str, float] = {}
    for path in price_files(paths):
        more_quotes, more_assumptions = read_price_file(path)
        quotes += more_quotes
        assumptions |= more_assumptions
    return Prices((*quotes, *default_quotes()), _editions(), assumptions, spot)


def price_files(paths: Sequence[str | Path] | None = None) -> list[Path]:
    named = paths or [os.environ.get("SUITE_PRICES", "")]
    return [Path(os.path.expanduser(path)) for path in named if path]


def default_quotes() -> list[Quote]:
    return read_price_file(CONF_DIR / "prices.yaml", is_default=True)[0]


def _editions() -> tuple[Edition, ...]:
    return tuple(
        Edition(entry.id, variant.name, variant.pattern)
        for entry in entries().values()
        for variant in entry.variants
    )
