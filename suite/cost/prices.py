"""Quotes, and which of them prices a result. Prices never enter a stored result."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from suite.analysis.rent import HourlyPrice
from suite.core.money import USD
from suite.core.result import Result
from suite.cost.exchange import Exchange

# The figures of a quote that are money.
AMOUNTS = ("cost_per_hour", "spot_cost_per_hour", "machine_cost", "card_cost", "host_cost")

# Makers, architectures and the like, which tell no card from another.
_FILLER = {"nvidia", "geforce", "tesla", "amd", "radeon", "instinct", "intel", "google", "cloud"}
_FILLER |= {"gpu", "tensor", "core", "hopper", "blackwell", "edition", "generation", "oam", "dlc"}
# A quote may leave these out of a name. Any other word, such as Ti or NVL, makes another card.
_EDITION = re.compile(r"\d+gb|sxm|pcie|gen\d|hbm\w*|server|workstation")


@dataclass(frozen=True)
class Quote:
    """One row of a price table. It names a system, a device or an hw."""

    system: str | None = None
    device: str | None = None
    hw: str | None = None
    devices: int | None = None  # how many the figures cover: else one, or a system as it ran
    cost_per_hour: float | None = None
    spot_cost_per_hour: float | None = None
    billing_minimum_s: float | None = None
    machine_cost: float | None = None  # cards and host together
    card_cost: float | None = None
    host_cost: float | None = None
    busy_kw: float | None = None  # of the whole machine
    idle_kw: float | None = None
    host_kw: float | None = None
    date: str | None = None
    source: str = ""
    is_default: bool = False
    currency: str = USD  # the ISO code of all its amounts

    @property
    def citation(self) -> str:
        """Whose price it is, with its source and date."""
        table = "default table" if self.is_default else "your quote"
        return f"{table}: {self.source}, {self.date or 'undated'}"

    def scale(self, devices: int) -> float:
        """From the quoted figures to a run on so many devices."""
        return devices / (self.devices or (devices if self.system else 1))


@dataclass(frozen=True)
class Edition:
    """A variant in conf/hw."""

    hw: str
    name: str
    pattern: str


@dataclass(frozen=True)
class Prices:
    """Quotes and a price file's assumptions, all in the currency of `exchange`."""

    quotes: tuple[Quote, ...] = ()
    editions: tuple[Edition, ...] = ()
    assumptions: dict[str, float] = field(default_factory=dict)
    spot: bool = False  # use a spot price wherever the winning quote has one
    exchange: Exchange = field(default_factory=Exchange)
    _matches: dict[tuple[str | None, ...], list[tuple[tuple[int, ...], Quote]]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    @property
    def currency(self) -> str:
        """The ISO code of every amount."""
        return self.exchange.currency

    def hourly(self, result: Result) -> HourlyPrice | None:
        """What renting the devices of this run costs; None without a price."""
        rents = ("cost_per_hour", "spot_cost_per_hour") if self.spot else ("cost_per_hour",)
        if result.devices is None:
            return None
        offers = [self._hourly(quote, result.devices) for quote in self.best(result, *rents)]
        return min(offers, key=lambda offer: offer.cost_per_hour, default=None)

    def best(self, result: Result, *figures: str) -> list[Quote]:
        """The quotes that give one of `figures` and fit best: the user's first, then the closest."""
        key = (result.system, result.observed.get("device_name"), result.hw)
        if key not in self._matches:
            self._matches[key] = list(self._ranked(*key))
        found = [
            (rank, quote)
            for rank, quote in self._matches[key]
            if any(getattr(quote, name) is not None for name in figures)
        ]
        top = max((rank for rank, _ in found), default=None)
        closest = [quote for rank, quote in found if rank == top]
        # A cloud's price for one card is seldom an eighth of its price for eight.
        return [quote for quote in closest if quote.scale(result.devices or 1) == 1] or closest

    def unused(self, results: Sequence[Result]) -> list[Quote]:
        """The user's quotes that fit none of the results, as a misspelt one does."""
        machines = {(r.system, r.observed.get("device_name"), r.hw) for r in results}
        used = {quote for machine in machines for _, quote in self._ranked(*machine)}
        return [quote for quote in self.quotes if not quote.is_default and quote not in used]

    def _ranked(
        self, system: str | None, device_name: str | None, hw: str | None
    ) -> Iterator[tuple[tuple[int, ...], Quote]]:
        device = self._words(device_name or hw or "")
        for quote in self.quotes:
            is_users = not quote.is_default
            if quote.hw and _plain_words(quote.hw) != _plain_words(hw or ""):
                continue
            quoted = self._words(quote.device or "")
            if quoted and not (quoted <= device and all(map(_EDITION.fullmatch, device - quoted))):
                continue
            if quote.system and quote.system.casefold() != (system or "").casefold():
                continue
            yield (is_users, bool(quote.system), len(quoted)), quote

    def _words(self, name: str) -> frozenset[str]:
        """The same for a driver's name, a variant's, and the ways people spell them."""
        words = _plain_words(name)
        if "mig" in words:  # a slice is not the card
            return words
        known = (e.name for e in self.editions if re.search(e.pattern, name, re.IGNORECASE))
        return _plain_words(next(known, name))

    def _hourly(self, quote: Quote, devices: int) -> HourlyPrice:
        is_spot = self.spot and quote.spot_cost_per_hour is not None
        amount = quote.spot_cost_per_hour if is_spot else quote.cost_per_hour
        assert amount is not None
        return HourlyPrice(
            amount * quote.scale(devices),
            quote.citation + (", spot" if is_spot else ""),
            quote.billing_minimum_s or 0.0,
            is_spot,
            quote.is_default,
            self.currency,
        )


@lru_cache(maxsize=4096)
def _plain_words(name: str) -> frozenset[str]:
    text = re.sub(r"(\d)[\s_]*gi?b|\b(\d+)g\b", r"\1\2gb", name.casefold())
    text = re.sub(r"sxm\d|[hd]gx", "sxm", text).replace("pci-e", "pcie")
    text = re.sub(r"(rtx|gtx|pro|tpu)(?=[a-z]*\d)|\((?:r|tm)\)", r"\1 ", text)
    return frozenset(re.findall(r"[^\W_]+", text)) - _FILLER


@dataclass(frozen=True)
class CostRange:
    """The least and the most that a planned run would be billed, and the quotes behind them."""

    low: float
    high: float
    source: str


def cost_range(
    prices: Prices,
    hw: str,
    variant: str | None,
    low_s: float,
    high_s: float,
    *,
    devices: int = 1,
    system: str | None = None,
) -> CostRange | None:
    """The rent of a planned run. Without a variant, the range spans every priced one."""
    names = [variant] if variant else [hw, *(e.name for e in prices.editions if e.hw == hw)]
    planned = [
        Result("", "ok", hw=hw, system=system, devices=devices, observed={"device_name": name})
        for name in names
    ]
    if not (offers := [offer for offer in map(prices.hourly, planned) if offer]):
        return None
    cheapest = min(offers, key=lambda offer: offer.billed(low_s))
    dearest = max(offers, key=lambda offer: offer.billed(high_s))
    sources = dict.fromkeys((cheapest.source, dearest.source))
    return CostRange(cheapest.billed(low_s), dearest.billed(high_s), "; ".join(sources))
