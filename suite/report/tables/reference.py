"""The table that vendors publish, one row a cell, and each system's configuration."""

from collections.abc import Container
from typing import Any

from suite.analysis.cells import TIMES, Cell
from suite.analysis.contrast import COMPARED
from suite.core.money import in_currency
from suite.core.quality import Metric
from suite.core.units import number
from suite.cost.costs import Cost
from suite.cost.study import Study
from suite.hardware.describe import SUPERVISOR_LIBRARIES
from suite.report import wording
from suite.report.document import Row, Table
from suite.report.names import Names, spelled
from suite.report.records import Record, estimate_fields
from suite.report.tables.costs import cell_notes, cost_remarks

COLUMNS = ("Framework", "Model", "Devices", "Time to Train", "Accuracy", "Throughput", "Batch Size")
SYSTEM_COLUMNS = ("System", "Device", "Nodes", "CPU", "Memory", "OS", "Driver", "Software")
_SETTINGS = ("hw", "precision", "dataset", "protocol", "target", "recipe")
# These have columns of their own, some under other names.
_PLACED = ("throughput", "cost_to_accuracy", "energy_to_accuracy_kwh", "samples_per_joule", *TIMES)


def _pairs(values: Any, form: str, apart_from: Container[str] = ()) -> list[str]:
    items = values.items() if isinstance(values, dict) else ()
    return [form.format(key, value) for key, value in items if value and key not in apart_from]


def _configuration(cell: Cell) -> Record:
    labels, observed = cell.labels, cell.first.observed
    described = observed.get("system_description", {})
    device = [labels["device_name"] or labels["hw"]]
    if labels["hw"] != "cpu" and observed.get("device_memory_gb"):
        device.append(f"{number(observed['device_memory_gb'], 2)} GB")
    if observed.get("power_limit_w"):
        device.append(f"limit {number(observed['power_limit_w'])} W")
    cpu, cores, memory_gb = (described.get(name) for name in ("cpu", "usable_cores", "memory_gb"))
    software = _pairs(described.get("libraries"), "{} {}", SUPERVISOR_LIBRARIES)
    software += _pairs({"suite": described.get("suite_version")}, "{} {}")
    framework = labels["framework"] or "framework"
    software += _pairs({framework: observed.get("framework_version")}, "{} {}")
    software += _pairs(observed.get("system_configuration"), "{}: {}")
    values = (
        labels["system"],
        ", ".join(filter(None, device)) or None,
        labels["nodes"],
        f"{cpu}, {cores} cores" if cpu and cores else cpu,
        memory_gb and f"{memory_gb} GB",
        described.get("os"),
        described.get("driver"),
        "; ".join(software) or None,
    )
    return dict(zip(SYSTEM_COLUMNS, values, strict=True))


def clock_time(seconds: float) -> str:
    """As vendors write it: 1h 50min."""
    if seconds < 60:
        return f"{number(seconds)}s"
    minutes, rest = divmod(round(seconds), 60)
    parts = zip((*divmod(minutes, 60), rest), ("h", "min", "s"), strict=True)
    return " ".join(f"{count}{unit}" for count, unit in parts if count)


def _headline(cell: Cell) -> Record:
    quality, rate = cell.figures.get("quality"), cell.figures.get("throughput")
    values = (
        *(cell.labels[name] for name in ("framework", "model", "devices")),
        cell.time and clock_time(cell.time.value),
        quality and Metric.of(cell.first.observed).short_text(quality.value, 2),
        rate and rate.value,
        cell.labels["batch_size"],
    )
    return dict(zip(COLUMNS, values, strict=True))


def _details(cell: Cell, cost: Cost) -> Record:
    training = vars(cost.training) if cost.training else {}
    record = {
        **{name: cell.labels[name] for name in _SETTINGS},
        "source": cell.first.source,
        "origin": cell.first.origin,
        "runs": len(cell.ranked),
        "notes": cell_notes(cell) or None,
        "throughput_unit": cell.throughput_unit,
        **estimate_fields("rate", cell.figures.get("throughput")),
        "time_basis": cell.time_basis,
        **estimate_fields("time_s", training.get("time_s")),
        **estimate_fields("energy_to_accuracy_kwh", cell.figures.get("energy_to_accuracy_kwh")),
        **estimate_fields("samples_per_joule", cell.figures.get("samples_per_joule")),
        "energy_label": cell.energy_label,
        **estimate_fields("rent_cost", training.get("rent_cost")),
        **estimate_fields("own_cost", training.get("own_cost")),
        "cost_per_hour": cost.hourly and cost.hourly.cost_per_hour,
        "price_source": cost.hourly and cost.hourly.source,
        "run_ids": " ".join(result.run_id for result in cell.results),
        "algorithm": cell.labels["algorithm"],
    }
    for name in COMPARED:
        if name not in _PLACED:
            record |= estimate_fields(name, cell.figures.get(name))
    return record


def reference_records(study: Study) -> list[Record]:
    """The vendors' columns, the system's, and then every figure as a plain number."""
    pairs = ((cost.cell, cost) for cost in study.costs if cost.cell)
    return [
        _headline(cell) | _configuration(cell) | in_currency(_details(cell, cost), cost.currency)
        for cell, cost in pairs
    ]


def reference_table(study: Study, names: Names) -> Table:
    """The vendors' columns, for people."""
    rows: list[Row] = [
        {
            **_headline(cell),
            "Throughput": wording.figure(cell, "tokens_per_s", is_labelled=False)
            or wording.figure(cell, "throughput", is_labelled=False),
            "System": names.machine(cell),
            "Settings": spelled(
                cell, ["precision", "dataset", "algorithm"] + ["recipe"] * cell.is_published
            ),
            "Notes": cost_remarks(cell),
        }
        for cost in study.costs
        if (cell := cost.cell)
    ]
    note = (
        "Time to Train is the time to the target, unless noted. Throughput and Batch Size are over "
        "all devices."
    )
    return Table("", rows, [note], keeps_columns=True)


def systems_table(study: Study, names: Names) -> Table:
    """One row for each configuration that ranked runs found."""
    cells = (cost.cell for cost in study.costs if cost.cell and cost.cell.ranked)
    rows = ({**_configuration(cell), "System": names.machine(cell)} for cell in cells)
    return Table("System configuration", list({str(row): row for row in rows}.values()))
