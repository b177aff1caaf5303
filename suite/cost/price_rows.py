"""A row of a price table as quotes. A figure that is ambiguous or absurd is refused."""

import re
from collections import defaultdict
from typing import Any

from suite.core.money import USD, public_name
from suite.cost.assumptions import ASSUMPTIONS, NEAR_DOLLAR
from suite.cost.price_columns import FIGURES, NAMES, PRICE, our_name
from suite.cost.prices import AMOUNTS, Quote
from suite.cost.values import read_date, read_figure
from suite.tables.currencies import currency_in, split_currency
from suite.tables.numbers import parse_number
from suite.tables.table import Row
from suite.tables.units import count_and_name, units_in

# For one device with its share of a host. Several times what the dearest and hungriest need.
_MOST_RENT, _MOST_KW = 100, 20
_LEAST_PURCHASE = 50
_DEVICES_OF_A_SYSTEM = 10  # for those limits, where a system's quote gives no count
_NO_PRICE = re.compile(r"(?i)contact|request|quote|call|ask|sold out|available|custom|soon|\bpoa\b")


def quotes_in(row: Row, columns: dict[int, str], is_default: bool = False) -> list[Quote]:
    """One for each currency in the row, and none if the row has no figure."""
    cells = {index: text for index in columns if (text := row.text(index))}
    texts = {columns[index]: text for index, text in cells.items()}
    figures = {
        index: text
        for index, text in cells.items()
        if columns[index] in (*FIGURES, PRICE) and (re.search(r"\d", text) or not _NO_PRICE.search(text))
    }  # fmt: skip
    if not figures:
        return []
    labels = _machine(row, columns, cells)
    if row.table.separator == ",":
        _check_no_number_is_split(row, columns, figures)
    if texts.get("quantity", "1") not in ("1", "1.0"):
        raise row.refusal(
            "a quantity could count devices or machines, at a price for one or for all. Name the "
            "column devices if the prices cover that many devices, or else remove it."
        )
    by_currency: dict[str | None, dict[str, Any]] = defaultdict(dict)
    for index, text in figures.items():
        title = row.table.header[index]
        if period := columns[index] in (PRICE, "cost_per_hour") and texts.get("period"):
            title = f"{title} per {re.sub(r'(?i)^per ', '', period)}"
        field = _kind_of_price(row, title, text) if columns[index] == PRICE else columns[index]
        code = _currency(row, title, text, texts.get("currency")) if field in AMOUNTS else None
        by_currency[code][field] = _figure(row, index, title, field, code, labels)
    moneyless = by_currency.pop(None, {})
    labels["date"] = read_date(texts["date"]) if "date" in texts else None
    labels["source"] = texts.get("source", row.table.path.name)
    return [
        Quote(**labels, **amounts, **moneyless, currency=code or USD, is_default=is_default)
        for code, amounts in (by_currency or {None: {}}).items()
    ]


def _machine(row: Row, columns: dict[int, str], cells: dict[int, str]) -> dict[str, Any]:
    """The names and the count of devices. A cell such as 8x H100 gives both."""
    names, aside, counts = {}, dict[str, str](), set()
    for index, text in cells.items():
        field, is_ours = columns[index], our_name(row.table.header[index]) in NAMES
        if field == "system":
            names[field] = text
        elif field in ("device", "hw", "devices"):
            count, name = count_and_name(text)
            if field != "devices" and not name and (is_ours or len(text) == 4):  # such as 4090
                count, name = None, text
            with row.reading(index):
                if count or (field == "devices" and not re.search(r"\d", text)):
                    counts.add(parse_number(count or text, None))
            if name:
                (names if is_ours else aside)["hw" if field == "hw" else "device"] = name
    if not (names := names or aside):
        raise row.refusal("the quote names no system, device or hw. Give one.")
    if len(counts) > 1:
        raise row.refusal("the row gives two different numbers of devices. Correct one.")
    devices = min(counts, default=None)
    if devices is not None and not (1 <= devices < 1e9 and devices == int(devices)):
        raise row.refusal(f"a quote covers one whole device or more, not {devices:g}.")
    return {**names, "devices": devices and int(devices)}


def _check_no_number_is_split(row: Row, columns: dict[int, str], figures: dict[int, str]) -> None:
    for index, text in figures.items():
        following = "".join(row.cells[index + 1 : index + 2])
        is_text = columns.get(index + 1) in ("source", "date", "currency")
        if is_text and re.fullmatch(r"\D*\d{1,3},\d{2,3}(\.\d+)?", f"{text},{following}"):
            raise row.refusal(
                f"the comma in {text},{following} has split a number. Put quotes round it."
            )


def _kind_of_price(row: Row, title: str, text: str) -> str:
    if units_in(f"{title} {text}").period_s:
        return "cost_per_hour"
    raise row.table.refusal(
        f"'{title}' could be a rent or a purchase. Name it usd_per_hour, machine_usd or card_usd, "
        "with your own currency for usd."
    )


def _currency(row: Row, title: str, text: str, cell: str | None) -> str:
    stated = currency_in(cell) if cell else None
    of_title = split_currency(title.replace("_", " "), stated)[0]
    if cell and not stated:
        raise row.refusal(f"'{cell}' is not a currency. Write its code, such as EUR.")
    if stated and of_title and stated != of_title:
        raise row.refusal(f"'{title}' is in {of_title}, and the currency is {stated}. Correct one.")
    if not (code := of_title or stated or currency_in(text)):
        raise row.refusal(f"'{title}' names no currency. Add its code, as in '{title} (USD)'.")
    return code


def _figure(
    row: Row, index: int, title: str, field: str, code: str | None, labels: dict[str, Any]
) -> float:
    name, text = field.removeprefix("spot_"), row.cells[index]
    units, column = units_in(re.sub(r"[\d.,]", " ", text)), units_in(title)
    # Small figures have decimals and large ones have thousands, so each doubts the other's mark.
    is_hourly = name == "cost_per_hour" and (units.period_s or column.period_s or 0) <= 3600
    is_small = is_hourly or (name.endswith("kw") and "kw" in f"{title} {text}".lower())
    decimal = row.table.decimal(text, index, "," if is_small else ".")
    where = f"{row.where}, {row.table.header[index]}"
    value = read_figure(name, text, where, decimal, code or USD, title)
    if (units.per_device or column.per_device) and name != "card_cost":
        if "system" in labels and not labels["devices"]:
            raise row.refusal(f"'{title}' is for one device, so the system needs a column devices.")
        value *= labels["devices"] or 1

    covered = labels["devices"] or (_DEVICES_OF_A_SYSTEM if "system" in labels else 1)
    most = _MOST_KW if name.endswith("kw") else _MOST_RENT
    is_limited = name.endswith("kw") or (name == "cost_per_hour" and code in NEAR_DOLLAR)
    label = f"{value:,g} {code or 'kW'} cannot be the {ASSUMPTIONS[name].label}"
    if is_limited and value > most * covered:
        raise row.refusal(f"{label}. Check the unit, or give the number of devices that it covers.")
    if name in ("machine_cost", "card_cost") and 0 < value < _LEAST_PURCHASE:
        hint = public_name("cost_per_hour", code or USD)
        raise row.refusal(f"{label}. Write it in full, or name it {hint} if it is a rent.")
    return value
