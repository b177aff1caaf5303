"""A cloud's catalog of instances as SkyPilot publishes it: vms.csv, in dollars an hour."""

import re
from collections import Counter
from pathlib import Path

from suite.core.errors import Refusal
from suite.cost.assumptions import checked
from suite.cost.prices import Quote
from suite.tables.read import find_tables
from suite.tables.table import Row, columns_note
from suite.tables.text import note_once

_NEEDED = {"instancetype", "acceleratorname", "acceleratorcount", "price"}
_USED = ("InstanceType", "AcceleratorName", "AcceleratorCount", "Price", "SpotPrice", "Region")
# SkyPilot adds the memory only to the larger edition's name, as in A100-80GB.
_SMALLER_EDITION = {"A100": "A100 40GB", "V100": "V100 16GB"}


def is_catalog(text: str) -> bool:
    """Whether the file starts with a catalog's header."""
    return set(re.findall("[a-z]+", text[:2000].lower())) >= _NEEDED


def read_catalog(path: Path, text: str) -> list[Quote]:
    """For each device and count, the instance and region that are cheapest on demand."""
    tables = find_tables(path, text, lambda keys: set(keys) >= _NEEDED)
    offers, left_out = [], Counter[str]()
    for row in (row for table in tables for row in table.rows):
        if reason := _why_unusable(row):
            left_out[reason] += 1
        else:
            offers.append(_quote(row))
    reasons = ", ".join(f"{n:,} {why}" for why, n in left_out.items())
    if not offers:
        raise Refusal(
            f"{path} prices no instance with accelerators. Its rows: {reasons or 'none'}."
        )
    cheapest: dict[object, Quote] = {}
    for offer in sorted(offers, key=lambda offer: offer.cost_per_hour or 0):
        cheapest.setdefault((offer.device, offer.devices), offer)
    note_once(columns_note(tables, _USED))
    note_once(
        f"{path.name}: of {len(offers):,} offers, the cheapest for each device and count is used."
        + (f" Rows passed over: {reasons}." if reasons else "")
    )
    return list(cheapest.values())


def _why_unusable(row: Row) -> str | None:
    if not row.text("acceleratorname") or not (count := row.number("acceleratorcount")):
        return "without an accelerator"
    if not row.text("instancetype"):  # as on Google Cloud
        return "that price accelerators without their host"
    if count < 1 or not count.is_integer():
        return "with a part of a device"
    return None if row.number("price", r"\$") else "without a price"


def _quote(row: Row) -> Quote:
    name, instance = str(row.text("acceleratorname")), str(row.text("instancetype"))
    device = _SMALLER_EDITION.get(name.upper(), name)
    # Only the instance's name tells a PCIe card from an SXM module.
    form = re.search(r"(?i)sxm|pcie", instance)
    if form and re.fullmatch(r"(?i)[AHV]100(-\d+GB)?", name):
        device += f" {form[0].upper()}"
    rent, spot = (row.number(column, r"\$") or None for column in ("price", "spotprice"))
    return Quote(
        device=device,
        devices=row.count("acceleratorcount"),
        cost_per_hour=rent and checked("cost_per_hour", rent, row.where),
        spot_cost_per_hour=spot and checked("cost_per_hour", spot, row.where),
        source=" ".join(filter(None, (row.table.path.name, instance, row.text("region")))),
    )
