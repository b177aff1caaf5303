"""A plan's tables and its JSON. Each says that its figures are predicted."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, fields
from functools import partial
from typing import Any

from suite.analysis.axes import by_key
from suite.analysis.statistics import Estimate
from suite.core.money import USD, in_currency, money_text
from suite.core.text import some
from suite.core.units import duration, number
from suite.preflight.estimate import Check, Plan, PlannedCell, Range
from suite.preflight.prediction import FROM_OWN_RUNS, FROM_PEAKS, FROM_PUBLISHED
from suite.report.document import Block, Command, Quantity, Row, Table, Value

_LABELS = {
    **dict.fromkeys(("model", "method", "dataset", "framework", "algorithm", "precision"), "{}"),
    "protocol": "protocol {}",
    "batch_size": "batch {}",
    "devices": "{} devices",
    "repeats": "{} repeats",
}
_BASES = {
    FROM_PUBLISHED: "Rates are calibrated on published runs of other PyTorch programs; one run of your own sharpens them.",
    FROM_OWN_RUNS: "Rates are anchored on your own runs of the model.",
    FROM_PEAKS: "A CPU has no calibration. Its range is a rough one, from peaks that were timed just now.",
}
_LIMITS = "These are predictions, not measurements. They assume that the loader keeps up, "
_LIMITS_OF_JOB = _LIMITS + (
    "and leave out start-up and evaluation. Hours and cost are as uncertain as the rate, so "
    "similar costs are a tie."
)
_LIMITS_OF_TRIAL = _LIMITS + "and take a full run to its recipe's end; its target may come sooner."


def plan_blocks(plan: Plan) -> list[Block]:
    """The cells, the user's runs, what the figures rest on, and what to measure."""
    blocks: list[Block] = [*_cell_tables(plan), check_table(plan.checks)]
    blocks += [*unused_runs(plan.checks), *_prices(plan.cells)]
    if not plan.job:
        time = _span(plan.total("time_s"), duration)
        rent = _span(plan.total("rent"), partial(_money, currency=plan.currency))
        blocks.append(f"In all, on one variant of each device: time {time}; rent {rent}.")
    bases = dict.fromkeys(cell.runnable.rate_basis or "" for cell in plan.cells)
    limits = _LIMITS_OF_JOB if plan.job else _LIMITS_OF_TRIAL
    blocks.append(" ".join([limits, *filter(None, map(_BASES.get, bases))]))
    if chosen := plan.shortlist:
        devices = "; ".join(f"{device} ({why})" for device, why in chosen.devices.items())
        blocks.append(
            f"Worth renting for an hour: {devices}. Measure them with this sweep, on a cluster, or on "
            "each machine with only its own hw:"
        )
        blocks.append(Command(chosen.command))
    return blocks


def _cell_tables(plan: Plan) -> Iterator[Table]:
    """One for each cell, with a row for each device. On a single device, one for all the cells."""
    first = plan.cells[0]
    shared = set(_overrides(first)).intersection(*map(_overrides, plan.cells))

    def swept(cell: PlannedCell) -> tuple[str, ...]:
        return tuple(word for word in _overrides(cell) if word not in shared)

    by_overrides = by_key(plan.cells, swept)
    labels = [name for name in _LABELS if not (plan.job and name in ("protocol", "repeats"))]
    if len(by_overrides) > 1 and len(set(map(_device, plan.cells))) == 1:
        labels = [name for name in labels if len({getattr(c, name) for c in plan.cells}) == 1]
        title = f"{', '.join(_words(first, labels))} on {_device(first)}"
        heading = ", ".join(word.partition("=")[0] for word in swept(first)) or "cell"

        def values(cell: PlannedCell) -> str:
            return ", ".join(word.partition("=")[2] for word in swept(cell))

        yield _table(plan, title, plan.cells, heading, values)
        return
    for overrides, cells in by_overrides.items():
        others = [word for word in overrides if word.partition("=")[0] not in _LABELS]
        yield _table(plan, ", ".join(_words(cells[0], labels) + others), cells, "device", _device)


def _overrides(cell: PlannedCell) -> list[str]:
    return [word for word in shlex.split(cell.command) if "=" in word and word[:3] != "hw="]


def _device(cell: PlannedCell) -> str:
    return cell.device or cell.hw


def _words(cell: PlannedCell, names: Sequence[str]) -> list[str]:
    values = {name: getattr(cell, name) for name in names}
    return [
        _LABELS[name].format(value)
        for name, value in values.items()
        if value is not None and (value != 1 or name == "batch_size")
    ]


def _table(
    plan: Plan,
    title: str,
    cells: Sequence[PlannedCell],
    heading: str,
    name_of: Callable[[PlannedCell], str],
) -> Table:
    if job := plan.job:
        title = f"Predicted for {job.amount:,.0f} {job.unit}: {title}"
        cells = sorted(cells, key=_cheapest_first)
    else:
        title = f"Predicted for {title}"
    in_tokens = job.unit == "tokens" if job else all(c.tokens_per_s for c in cells if c.throughput)
    rows = [{heading: name_of(cell), **_row(plan, cell, in_tokens)} for cell in cells]
    return Table(title, rows, list(_notes(cells, name_of)))


def _cheapest_first(cell: PlannedCell) -> tuple[object, ...]:
    ran = cell.runnable
    has = (cell.valid, ran.job_time_s, not cell.changed, ran.job_cost)
    return (*(not each for each in has), ran.job_cost or 0, ran.job_time_s or 0)


def _row(plan: Plan, cell: PlannedCell, in_tokens: bool) -> Row:
    ran = cell.runnable
    point, rates = (ran.predicted_throughput, ran.throughput)
    if in_tokens:
        point, rates = (ran.predicted_tokens_per_s, ran.tokens_per_s)
    needed_gb, span = ran.split_memory_gb or ran.memory_gb, rates and _span(rates, _rounded)
    row: Row = {
        "fits": _fit(cell),
        "GB": Quantity(Estimate(needed_gb), partial(number, digits=2)) if needed_gb else None,
        "tokens/s" if in_tokens else "samples/s": _rate(point) or span,
        "80% range": span if point else None,
    }
    if not plan.job:
        time = ran.time_s and _span(ran.time_s, duration)
        return row | {"time (estimate)": time, "rent": time and _rent(ran.rent, plan.currency)}
    if not ran.job_time_s:
        time = ran.job_time_range_s and _span(ran.job_time_range_s, _hours)
        return row | {"hours": time, "cost": time and _rent(ran.job_cost_range, plan.currency)}
    money = partial(_money, currency=plan.currency)
    cost = Quantity(Estimate(ran.job_cost), money) if ran.job_cost else "no price"
    return row | {"hours": Quantity(Estimate(ran.job_time_s / 3600), _rounded), "cost": cost}


def _fit(cell: PlannedCell) -> str:
    ran = cell.runnable
    if not cell.valid:
        return "not valid"
    if cell.fits is None:
        return "unknown"
    if ran.devices > cell.devices or "fsdp" in (cell.change or ""):
        return f"on {ran.devices} devices"
    if ran.method != cell.method:
        return f"with {ran.method}"
    if ran.activation_checkpointing:
        return "checkpointed"
    if cell.change:
        return f"in {ran.accumulate} parts"
    return "likely" if cell.fits else "unlikely"


def _rounded(value: float) -> str:
    """A prediction has two digits at most."""
    return number(float(f"{value:.2g}"), 2)


def _money(amount: float, currency: str) -> str:
    text = money_text(float(f"{amount:.2g}"), currency)
    return text.removesuffix("0") if amount < 0.1 else text.removesuffix(".00" * (amount >= 10))


def _hours(seconds: float) -> str:
    return _rounded(seconds / 3600)


def _rate(point: float | None) -> Value:
    return Quantity(Estimate(point), _rounded) if point else None


def _span(values: Range | None, write: Callable[[float], str]) -> str:
    """A unit that both ends have is written once."""
    if not values:
        return "unknown"
    low, high = map(write, values)
    digits, _, unit = low.partition(" ")
    return f"{digits if unit.isalpha() and high.endswith(f' {unit}') else low} to {high}"


def _rent(costs: Range | None, currency: str) -> str:
    return _span(costs, partial(_money, currency=currency)) if costs else "no price"


def _notes(cells: Sequence[PlannedCell], name_of: Callable[[PlannedCell], str]) -> Iterator[str]:
    """Each cause once, with the rows that it concerns."""
    causes: dict[str, list[str]] = {}
    for cell in cells:
        ran, name = cell.runnable, name_of(cell)
        if reason := cell.reason:
            cause = f"Not valid: {reason}"
            if cell.device and reason.startswith(cell.device):
                cause = f"Not valid for {{names}}: the device{reason.removeprefix(cell.device)}"
            causes.setdefault(cause, []).append(name)
        if cell.changed:
            causes.setdefault(f"For {{names}}, add: {cell.change}", []).append(name)
        if ran.why_no_rate:
            causes.setdefault(f"No rate for {{names}}: {ran.why_no_rate}.", []).append(name)
    yield from (cause.replace("{names}", some(names)) for cause, names in causes.items())
    if any(
        cell.runnable.split_memory_gb or cell.runnable.activation_checkpointing for cell in cells
    ):
        yield (
            "Unless you set them, a trial that does not fit splits its batch by gradient "
            "accumulation, and then turns on activation checkpointing."
        )


def _prices(cells: Sequence[PlannedCell]) -> Iterator[str]:
    sources = {cell.device: source for cell in cells if (source := cell.runnable.price_source)}
    default = [device for device, source in sources.items() if source.startswith("default table")]
    if quoted := [f"{device}, {text}" for device, text in sources.items() if device not in default]:
        yield f"Prices: {'; '.join(quoted)}."
    if default:
        yield (
            f"{'The other' if quoted else 'The'} prices come from the default table, which mixes "
            "providers and years, so they are only indicative; --json names each source. Give your "
            "own with --prices."
        )


def check_table(checks: Sequence[Check]) -> Table:
    """How far off the predictions were, for runs that have since been measured."""
    rows: list[Row] = []
    for check in (each for each in checks if not each.why_unused):
        scale, rates = check.tokens_per_sample or 1, check.predicted_range
        point = check.predicted_throughput and check.predicted_throughput * scale
        unit = " tokens/s" if check.tokens_per_sample else " samples/s"
        is_inside = rates and rates[0] <= check.measured_throughput <= rates[1]
        error = f"{check.error:+.0%}, " if check.error is not None else ""
        rows.append(
            {
                "model, precision, batch": f"{check.model}, {check.precision}, {check.batch_size}",
                "device": check.device,
                "measured": Quantity(Estimate(check.measured_throughput * scale), unit=unit),
                "predicted": _rate(point),
                "range": rates and _span((rates[0] * scale, rates[1] * scale), _rounded),
                "off by": rates and f"{error}{'in' if is_inside else 'out of'} range",
            }
        )
    return Table("How far off the prediction was, before it knew of these runs", rows)


def unused_runs(checks: Sequence[Check]) -> list[str]:
    """Why some of the user's runs of the model anchor nothing."""
    unused = (check for check in checks if check.why_unused)
    texts = (f"Your run of {c.model} on {c.device} is not used: {c.why_unused}." for c in unused)
    return list(dict.fromkeys(texts))


def plan_json(plan: Plan) -> dict[str, Any]:
    """Cells stay records, for `cell_json` to turn into data as each is written."""
    return {
        "basis": "estimate",
        "currency": plan.currency,
        "job": plan.job and asdict(plan.job),
        "cells": plan.cells,
        "time_s": plan.total("time_s"),
        **_rent_json(plan.total("rent"), plan.currency),
        "your_runs": [asdict(check) | {"error": check.error} for check in plan.checks],
        "shortlist": plan.shortlist and asdict(plan.shortlist),
    }


def cell_json(cell: PlannedCell, currency: str) -> dict[str, Any]:
    """With its money named after the currency."""
    values = {field.name: getattr(cell, field.name) for field in fields(cell)}
    rent = values.pop("rent")
    return in_currency(values, currency) | _rent_json(rent, currency)


def _rent_json(rent: Range | None, currency: str) -> dict[str, Range | None]:
    return {f"cost_{USD.lower()}": None} | {f"cost_{currency.lower()}": rent}
