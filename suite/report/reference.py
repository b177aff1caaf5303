"""The table that vendors publish, one row a cell, and each system's configuration."""

from typing import Any

from suite.analysis.cells import Cell
from suite.analysis.compare import grouped
from suite.core.quality import Metric
from suite.core.units import number
from suite.cost.costs import Cost
from suite.cost.study import Study
from suite.hardware.describe import SUPERVISOR_LIBRARIES
from suite.report.costs import cell_notes
from suite.report.document import Grid
from suite.report.evidence import Evidence, system_key
from suite.report.names import Names, spelled
from suite.report.records import Record, estimate_fields

COLUMNS = ("Framework", "Model", "Devices", "Time to Train", "Accuracy", "Throughput", "Batch Size")
SYSTEM_COLUMNS = ("System", "Device", "Nodes", "CPU", "Memory", "OS", "Driver", "Software")


def configurations(study: Study, evidence: Evidence) -> dict[Cell, Record]:
    """A system is described by its newest run."""
    found: dict[Cell, Record] = {}
    for same in grouped(study.comparison.cells, system_key):
        ids = (run.run_id for cell in same for run in cell.results)
        described = next((evidence.systems[i] for i in ids if i in evidence.systems), {})
        found |= dict.fromkeys(same, _configuration(same[0], described))
    return found


def _pairs(values: Any, form: str, apart_from: tuple[str, ...] = ()) -> list[str]:
    items = values.items() if isinstance(values, dict) else ()
    return [form.format(key, value) for key, value in items if value and key not in apart_from]


def _configuration(cell: Cell, described: dict[str, Any]) -> Record:
    labels, observed = cell.labels, cell.first.observed
    device = [labels["device_name"] or labels["hw"]]
    if labels["hw"] != "cpu" and observed.get("device_memory_gb"):
        device.append(f"{number(observed['device_memory_gb'], 2)} GB")
    if observed.get("power_limit_w"):
        device.append(f"limit {number(observed['power_limit_w'])} W")
    cpu, cores, memory_gb = (described.get(name) for name in ("cpu", "usable_cores", "memory_gb"))
    software = _pairs(described.get("libraries"), "{} {}", SUPERVISOR_LIBRARIES)
    software += _pairs({"suite": described.get("suite_version")}, "{} {}")
    software += _pairs(
        {labels["framework"] or "framework": observed.get("framework_version")}, "{} {}"
    )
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
    return {
        **{
            n: cell.labels[n]
            for n in ("hw", "precision", "dataset", "protocol", "target", "recipe")
        },
        "source": cell.first.source,
        "origin": cell.first.origin,
        "runs": len(cell.ranked),
        "notes": cell_notes(cell) or None,
        "throughput_unit": cell.throughput_unit,
        **estimate_fields("rate", cell.figures.get("throughput")),
        "time_basis": cell.time_basis,
        **estimate_fields("time_s", training.get("time_s")),
        **estimate_fields("energy_to_accuracy_kwh", training.get("energy_kwh")),
        **estimate_fields("samples_per_joule", cell.figures.get("samples_per_joule")),
        "energy_label": cell.energy_label,
        **estimate_fields("rent_usd", training.get("rent_usd")),
        **estimate_fields("own_usd", training.get("own_usd")),
        "usd_per_hour": cost.hourly and cost.hourly.usd_per_hour,
        "price_source": cost.hourly and cost.hourly.source,
        "run_ids": " ".join(result.run_id for result in cell.results),
        "algorithm": cell.labels["algorithm"],
    }


def reference_records(study: Study, evidence: Evidence) -> list[Record]:
    systems = configurations(study, evidence)
    return [
        _headline(cell) | systems[cell] | _details(cell, cost)
        for cost in study.costs
        if (cell := cost.cell)
    ]


def _text(value: object) -> str | None:
    return None if value is None else str(value)


def reference_grid(study: Study, names: Names) -> Grid:
    rows = []
    for cell in (cost.cell for cost in study.costs if cost.cell):
        row = _headline(cell)
        if row["Throughput"] is not None:
            row["Throughput"] = f"{number(row['Throughput'])} {cell.throughput_unit}"
        labels = ("precision", "dataset", "algorithm", *(["recipe"] if cell.is_published else []))
        rest = (names.machine(cell), spelled(cell, labels), cell_notes(cell))
        rows.append([_text(value) for value in (*row.values(), *rest)])
    note = (
        "Time to Train is the time to the target, unless noted. Throughput and Batch Size are over "
        "all devices."
    )
    return Grid("", (*COLUMNS, "System", "Settings", "Notes"), rows, note)


def systems_grid(study: Study, evidence: Evidence, names: Names) -> Grid:
    systems = configurations(study, evidence)
    rows = dict.fromkeys(
        (names.machine(cell), *map(_text, systems[cell].values()))
        for cost in study.costs
        if (cell := cost.cell) and cell.ranked
    )
    note = "Each system is described as its newest run found it."
    return Grid("System configuration", ("Name here", *SYSTEM_COLUMNS), list(rows), note).trimmed()
