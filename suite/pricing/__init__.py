"""Reads the default price table and users' quotes."""

import os
from collections.abc import Sequence
from pathlib import Path

import yaml

from suite.analysis.prices import Edition, Prices, Quote
from suite.core.paths import CONF_DIR
from suite.pricing.files import read_price_file


def load_prices(paths: Sequence[str | Path] | None = None, *, spot: bool = False) -> Prices:
    """The default table, under the user's files: `paths`, or else the one in SUITE_PRICES."""
    paths = paths or [path for path in [os.environ.get("SUITE_PRICES")] if path]
    quotes: list[Quote] = []
    assumptions: dict[str, float] = {}
    for path in paths:
        more_quotes, more_assumptions = read_price_file(Path(path).expanduser())
        quotes += more_quotes
        assumptions |= more_assumptions
    return Prices((*quotes, *default_quotes()), _editions(), assumptions, spot)


def default_quotes() -> list[Quote]:
    return read_price_file(CONF_DIR / "prices.yaml", is_default=True)[0]


def _editions() -> tuple[Edition, ...]:
    files = sorted((CONF_DIR / "hw").glob("*.yaml"))
    return tuple(
        Edition(entry["id"], variant["name"], variant["pattern"])
        for entry in (yaml.load(path.read_bytes(), yaml.CSafeLoader) for path in files)
        for variant in entry.get("variants", [])
    )
