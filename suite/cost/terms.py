"""The value of each assumption for one machine, and where it came from.

A flag wins over the user's quote, that over the price file's assumptions, and those over what was
measured, the default table and the defaults.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from suite.analysis.cells import Cell
from suite.analysis.rent import HourlyPrice
from suite.core.errors import Refusal
from suite.core.money import USD, public_name
from suite.core.result import Result
from suite.cost.assumptions import ASSUMPTIONS, NEAR_DOLLAR
from suite.cost.prices import Prices, Quote

_OF_ONE_MACHINE = ("machine_cost", "card_cost", "busy_kw", "idle_kw", "cost_per_hour")
_QUOTED = ("machine_cost", "card_cost", "host_cost", "busy_kw", "idle_kw", "host_kw")
_PARTS = ("card_cost", "host_cost")
_PURCHASE = ("machine_cost", "card_cost")
NEEDED_TO_RUN = ("busy_kw", "cost_per_kwh")
_FROM_FILE = "your price file"
DEFAULT = "default"


@dataclass(frozen=True)
class Setting:
    """An assumption's value, in its unit, and where it came from."""

    value: float
    source: str
    is_from_run: bool = False
    is_guess: bool = False  # a default price or an assumed power, on which no verdict may rest


Settings = dict[str, Setting]


@dataclass(frozen=True)
class Terms:
    """The user's prices, and the assumptions given as flags."""

    prices: Prices = field(default_factory=Prices)
    flags: dict[str, float] = field(default_factory=dict)

    @property
    def currency(self) -> str:
        """The ISO code of every amount."""
        return self.prices.currency

    @property
    def describe_a_machine(self) -> bool:
        """Whether a case can be judged without any run."""
        given = {*self.flags, *self.prices.assumptions}
        return {"cost_per_hour", "busy_kw"} <= given and not given.isdisjoint(_PURCHASE)

    def of_a_rented_machine(self) -> "Terms":
        """Without the purchase and the power that were stated for the machine to buy."""
        stated = {n: value for n, value in self.prices.assumptions.items() if n not in _QUOTED}
        flags = {n: value for n, value in self.flags.items() if n not in _QUOTED}
        return Terms(replace(self.prices, assumptions=stated), flags)

    def check_fit(self, cells: Sequence[Cell]) -> None:
        """One machine's price must not be spread over several."""
        machines = {(c.first.hw, c.labels["system"], c.first.devices) for c in cells if c.ranked}
        for name in _OF_ONE_MACHINE:
            if len(machines) > 1 and (name in self.flags or name in self.prices.assumptions):
                in_file = f"The assumption {public_name(name, self.currency)}"
                given = ASSUMPTIONS[name].flag if name in self.flags else in_file
                raise Refusal(
                    f"{given} describes one machine, and the runs come from {len(machines)}. Choose "
                    "one with a filter such as hw=a100, or give each a quote in a --prices file."
                )

    def hourly(self, result: Result | None) -> HourlyPrice | None:
        """The rent of a run's devices; without a run, the rent that was stated."""
        price = self.prices.hourly(result) if result else None
        stated = self._stated(self.prices.assumptions, _FROM_FILE)
        if price and not price.is_default:
            stated.pop("cost_per_hour", None)
            if price.billing_minimum_s:
                stated.pop("billing_minimum_s", None)
        stated |= self._stated(self.flags)
        if rent := stated.get("cost_per_hour"):
            price = HourlyPrice(rent.value, rent.source, currency=self.currency)
        if price and (minimum := stated.get("billing_minimum_s")):
            price = replace(price, billing_minimum_s=minimum.value)
        return price

    def settings(self, cell: Cell | None) -> Settings:
        """Every assumption that is known for the cell's machine."""
        result = cell.first if cell else None
        found = self._defaults()
        for layer in (
            self._quoted(result, is_default=True),
            _metered(cell) if cell else {},
            self._stated(self.prices.assumptions, _FROM_FILE),
            self._quoted(result, is_default=False),
            self._stated(self.flags),
        ):
            if "machine_cost" in layer:
                layer = {n: s for n, s in layer.items() if n not in _PARTS}
                found = {n: s for n, s in found.items() if n not in _PARTS}
            elif layer.keys() & _PARTS:
                found.pop("machine_cost", None)
            found |= layer
        if result and result.hw == "cpu" and "machine_cost" not in found and "host_cost" in found:
            found.setdefault("card_cost", Setting(0, "a processor needs no card"))
        return _with_host_power(with_rent(found, self.hourly(result)), result)

    def _defaults(self) -> Settings:
        """The placeholder for electricity is in dollars, and would be absurd in yen or rupees."""
        values = {n: a.default for n, a in ASSUMPTIONS.items() if a.default is not None}
        del values["max_utilisation"]  # only a decision has one, and `machines.py` settles it
        if self.prices.exchange.knows(USD):
            values["cost_per_kwh"] = self.prices.exchange.convert(values["cost_per_kwh"], USD)
        elif self.currency not in NEAR_DOLLAR:
            del values["cost_per_kwh"]
        return self._stated(values, DEFAULT)

    @staticmethod
    def _stated(values: dict[str, float], source: str | None = None) -> Settings:
        return {n: Setting(value, source or ASSUMPTIONS[n].flag) for n, value in values.items()}

    def _quoted(self, result: Result | None, *, is_default: bool) -> Settings:
        found: Settings = {}
        if result is None or result.devices is None:
            return found
        for name in _QUOTED:
            # A quote's cards, host and whole price compete as one: the closest quote sets them.
            rivals = _PURCHASE if name in _PURCHASE else (name,)
            offers = [
                Setting(value * _scale(name, quote, result), quote.citation, is_guess=is_default)
                for quote in self.prices.best(result, *rivals)
                if quote.is_default == is_default and (value := getattr(quote, name)) is not None
            ]
            if offers:
                found[name] = min(offers, key=lambda offer: offer.value)
        return found


def values_of(settings: Settings, devices: int) -> dict[str, float]:
    """The plain values. Where the cards and the host both have a price, so has the machine."""
    values = {name: setting.value for name, setting in settings.items()}
    if "card_cost" in values and "host_cost" in values:
        values["machine_cost"] = values["card_cost"] * devices + values["host_cost"]
    return values


def needed_to_buy(values: dict[str, float]) -> list[str]:
    """The figures that buying needs. With one of a card's and a host's price, it needs the other."""
    parts = [name for name in _PARTS if name not in values]
    return [*(parts if len(parts) == 1 else ["machine_cost"]), *NEEDED_TO_RUN]


def with_rent(settings: Settings, price: HourlyPrice | None) -> Settings:
    """The settings with this rent and its billing minimum in place of their own."""
    found = {n: s for n, s in settings.items() if n not in ("cost_per_hour", "billing_minimum_s")}
    if price:
        found["cost_per_hour"] = Setting(
            price.cost_per_hour, price.source, is_guess=price.is_default
        )
        if price.billing_minimum_s:
            stated = settings.get("billing_minimum_s")
            is_stated = stated and stated.value == price.billing_minimum_s
            source = stated.source if stated and is_stated else price.source
            found["billing_minimum_s"] = Setting(price.billing_minimum_s, source)
    return found


def _scale(name: str, quote: Quote, result: Result) -> float:
    if name == "card_cost":
        return 1
    if name.startswith("host_") and not (quote.devices or quote.system):
        return result.nodes or 1
    return quote.scale(result.devices or 1)


def _metered(cell: Cell) -> Settings:
    scope = " or ".join(sorted(cell.energy_scopes)) or "scope not stated"
    found = {}
    for name, metric in (("busy_kw", "avg_power_w"), ("idle_kw", "idle_power_w")):
        if watts := cell.figures.get(metric):
            source = f"{cell.energy_label}, {scope}"
            found[name] = Setting(watts.value / 1000, source, True, not cell.can_decide("energy"))
    if "idle_kw" in found and "busy_kw" in found:  # a guessed idle figure can exceed the busy one
        found["idle_kw"] = min(found["idle_kw"], found["busy_kw"], key=lambda each: each.value)
    return found


def _with_host_power(settings: Settings, result: Result | None) -> Settings:
    """A meter inside the machine misses fans, disks and the power supply. A stated power has them."""
    found = dict(settings)
    host = found.pop("host_kw", Setting(0, "not given, which favours buying"))
    at_wall = result is not None and "wall" in result.observed.get("energy_method", {})
    for name in ("busy_kw", "idle_kw"):
        if name in found and found[name].is_from_run and not at_wall:
            source = found[name].source + ("; plus the host's power" if host.value else "")
            found[name] = replace(found[name], value=found[name].value + host.value, source=source)
            found["host_kw"] = host
    busy, idle = found.get("busy_kw"), found.get("idle_kw")
    if busy and (not idle or (idle.is_guess and not busy.is_guess)):
        found["idle_kw"] = Setting(
            busy.value, "not known, so taken as the busy power", is_guess=True
        )
    return found
