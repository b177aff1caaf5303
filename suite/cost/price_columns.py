"""Which field of a quote each column of a price table gives, whatever people have called it."""

import re
from difflib import get_close_matches
from functools import lru_cache

from suite.core.money import USD, public_name
from suite.cost.prices import AMOUNTS
from suite.tables.currencies import currency_in, split_currency
from suite.tables.table import Table, column_key
from suite.tables.units import DEVICE_WORDS, units_in

NAMES = ("system", "device", "hw")
FIGURES = (*AMOUNTS, "billing_minimum_s", "busy_kw", "idle_kw", "host_kw")
FIELDS = (*NAMES, "devices", *FIGURES, "currency", "date", "source")
# A price that is rent only if its cells, or a column of units, give a period.
PRICE = "price"

_OTHER_NAMES = {
    "device": rf"{DEVICE_WORDS}(?<!s)(_(name|type|model))?|hardware",
    "devices": rf"((num|number|no)_(of_)?)?{DEVICE_WORDS}(_(count|qty|quantity|per_(node|server|instance)))?",
    "source": r"cloud|provider|vendor|supplier|reseller|shop",
    "period": r"unit|per|period|billing(_period|_unit)?|price_unit",
    "quantity": r"qty|quantity|count",
    **{f"{part}_kw": rf"{part}(_power)?_(kw|w|watts)" for part in ("busy", "idle", "host")},
}
_MONEY = {"price", "prices", "pricing", "cost", "rent", "rental", "rate"}
_MACHINE = {"machine", "server", "system", "purchase", "buy"}
_HOUR = {"hour", "hr", "h"}
_SPOT = {"spot", "preemptible"}
_PART = {"host", "card", "gpu", "device", "instance", "node"}
_FILLER = {"per", "in", "on", "demand", "list", "total", "net", "excl", "vat"}
# A price with any other word in its title, such as storage or reserved, is of something else.
_OF_A_PRICE = _MONEY | _MACHINE | _HOUR | _SPOT | _PART | _FILLER


def our_name(title: str) -> str:
    """The key as the code has it: `EUR per hour` is cost_per_hour."""
    key = column_key(title)
    code = currency_in(key.replace("_", " "))
    return re.sub(rf"(?<![a-z]){code.lower()}(?![a-z])", "cost", key) if code else key


@lru_cache(maxsize=4096)
def field_of(title: str) -> str | None:
    """None for a column that is not read."""
    if (key := our_name(title)) in FIELDS:
        return key
    code, rest = split_currency(title.replace("_", " "))
    units = units_in(rest)
    words = set(column_key(units.rest).split("_")) - {""}
    is_rent = bool(units.period_s or words & _HOUR)
    if not (code or words & _MONEY or is_rent):
        return next((name for name, form in _OTHER_NAMES.items() if re.fullmatch(form, key)), None)
    if not words <= _OF_A_PRICE:
        return None
    if words & _SPOT:
        return "spot_cost_per_hour"
    if is_rent:
        return "cost_per_hour"
    if words & _MACHINE or "host" in words:
        return "host_cost" if "host" in words else "machine_cost"
    return "card_cost" if "card" in words else PRICE


def is_header(keys: list[str]) -> bool:
    """A header names the machine and gives a figure. Its titles all start with a letter."""
    fields = {field_of(key) for key in keys if key[:1].isalpha()}
    return bool(fields & {*NAMES, "devices"} and fields & {*FIGURES, PRICE})


def columns_of(table: Table) -> dict[int, str]:
    """The field of each column that is read, by its position."""
    fields = {index: field_of(title) for index, title in enumerate(table.header)}
    ours = {index for index in fields if our_name(table.header[index]) in FIELDS}
    # Other columns are the user's own notes, but a misspelt one would drop a figure unseen.
    absent = [public_name(name, USD) for name in FIELDS if name not in fields.values()]
    for key in (table.columns[index] for index, field in fields.items() if not field):
        if near := get_close_matches(key, absent, 1, 0.8):
            raise table.refusal(f"there is no column '{key}'. Did you mean '{near[0]}'?")

    def rank(index: int) -> tuple[bool, bool, bool]:
        units = units_in(table.header[index])
        return index in ours, not units.per_device, units.period_s == 3600

    chosen: dict[tuple[str, str | None], int] = {}
    for index in sorted(fields, key=rank, reverse=True):
        if field := fields[index]:
            code = currency_in(table.header[index].replace("_", " ")) if index in ours else None
            taken = [i for (name, _), i in chosen.items() if name == field]
            best = chosen.get((field, code), taken[0] if taken and index not in ours else None)
            if best is None:
                chosen[field, code] = index
            elif rank(best) == rank(index) and (field in FIGURES or index in ours):
                raise table.refusal(
                    f"'{table.header[best]}' and '{table.header[index]}' give the same figure. "
                    "Remove one."
                )
    has_price = any(field in AMOUNTS for field, _ in chosen)
    return {i: field for (field, _), i in chosen.items() if not (field == PRICE and has_price)}
