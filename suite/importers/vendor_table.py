"""A vendor's table in Markdown or CSV: model, devices, time to train, accuracy, throughput, ..."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field

from suite.core.errors import Refusal
from suite.importers.names import device_in, framework_name, hw_of, model_and_variant, precision_in
from suite.importers.published import PublishedResult, published
from suite.importers.vendor_cells import Column, Values, role_of
from suite.importers.vendor_row import FIGURES, read_row
from suite.tables.table import Row, Table, column_key

PUBLISHER = "Published table"
_CONFIGURATION = re.compile(r"^\W*system configurations?\W*$", re.IGNORECASE)
_MAX_CONFIGURATION_LINES = 100
_DEVICE_KEYS = ("hpu", "gpu", "tpu", "accelerator", "device")


@dataclass
class _Page:
    """What stands round the tables."""

    footnotes: dict[str, list[tuple[int, str]]] = field(default_factory=dict)  # by their stars
    configuration: dict[str, str] = field(default_factory=dict)
    configuration_lines: set[int] = field(default_factory=set)


def is_header(columns: list[str]) -> bool:
    roles = {role_of(key) for key in columns}
    return bool(roles & {"throughput", "time"} and roles & {"model", "device", "setup"})


def read_tables(tables: list[Table], text: str) -> list[PublishedResult]:
    page = _page(text)
    findings: list[PublishedResult] = []
    moved_lines, empty_lines = [], []
    for table in tables:
        columns = _columns(table)
        for row in table.rows:
            is_prose = not any(row.cells[1:]) or row.cells[0].startswith("* ")
            if is_prose or row.line in page.configuration_lines:
                continue
            values, was_moved = read_row(row, columns)
            phases = {*values.get("throughput", ()), *values.get("time", ())}
            for phase in sorted(phases - {None}) or phases:
                findings.append(_finding(row, columns, values, phase, page))
            moved_lines += [row.line] * was_moved
            empty_lines += [row.line] * (not phases)
    remarks = {
        "cells were out of place, and were read by their units": moved_lines,
        "neither a time nor a throughput, so left out": empty_lines,
    }
    for remark, lines in remarks.items():
        if lines and findings:
            places = ", ".join(map(str, lines[:20])) + (" and more" if lines[20:] else "")
            findings[0].notes.append(f"{tables[0].path.name}, line {places}: {remark}.")
    return findings


def _columns(table: Table) -> list[Column]:
    columns = [Column(role_of(column_key(title)), title) for title in table.header]
    for role in (*FIGURES, "model"):
        if len(titles := [column.title for column in columns if column.role == role]) > 1:
            raise Refusal(
                f"{table.path}, line {table.line}: '{titles[0]}' and '{titles[1]}' both give the "
                f"{role}. Keep one; give each precision its own rows."
            )
    return columns


def _page(text: str) -> _Page:
    page, is_in_configuration = _Page(), False
    for number, raw in enumerate(text.split("\n"), 1):
        line = raw.strip(' \t,;"')
        if _CONFIGURATION.match(line):
            is_in_configuration = True
        elif is_in_configuration and (
            item := re.match(r"\W*(\w[\w ]{0,40})\W{0,2}:\W*(\w.*)", line)
        ):
            if len(page.configuration) < _MAX_CONFIGURATION_LINES:  # each result repeats them
                page.configuration.setdefault(item[1], item[2][:500])
            page.configuration_lines.add(number)
        elif line:
            is_in_configuration = False
            if note := re.match(r"(\*+) +(\w.*)", line):
                page.footnotes.setdefault(note[1], []).append((number, note[2][:500]))
    return page


def _footnote(row: Row, page: _Page) -> str | None:
    """The nearest below the row."""
    below: list[tuple[int, str]] = []
    for stars in {cell[len(cell.rstrip("*")) :] for cell in row.cells}:
        notes = page.footnotes.get(stars, [])
        below += notes[(first := bisect_left(notes, (row.line + 1, ""))) : first + 1]
    return min(below)[1] if below else None


def _finding(
    row: Row, columns: list[Column], values: Values, phase: int | None, page: _Page
) -> PublishedResult:
    titles = " ".join(column.title for column in columns if column.role)
    name = values.get("model", "").rstrip("* ")
    if not column_key(name) and any(column.role == "model" for column in columns):
        raise row.refusal("the row names no model.")
    model, variant = model_and_variant(name)
    framework_text = values.get("framework", "").rstrip("* ")
    framework = "keras" if "keras" in variant else framework_name(framework_text)
    variant = [word for word in variant if word != "keras"] + [f"phase {phase}"] * bool(phase)

    described = {key.lower(): text for key, text in page.configuration.items()}
    of_page = next((described[key] for key in _DEVICE_KEYS if key in described), None)
    device_name = values.get("device_name") or of_page
    devices = values.get("devices")
    rate, times = values.get("throughput", {}).get(phase), values.get("time", {})
    batches = values.get("batch", {})
    batch = batches.get(phase, batches.get(None))
    batch_title = next((c for c in columns if c.role in ("batch", "setup")), Column(None, ""))
    # Habana gives the batch of one card, and does not always say so.
    is_habana = (
        re.search(r"\bhpu|gaudi", titles.lower()) and "global" not in batch_title.title.lower()
    )
    precision = values.get("precision", "")

    result = published(
        PUBLISHER,
        row.table.path.name,
        name=f"{name} phase {phase}" if phase else name,
        model=model,
        dataset=column_key(values.get("dataset", "")) or None,
        recipe=" ".join(variant) or None,
        framework=framework,
        precision=precision_in(precision or f"{titles} {name}") or column_key(precision) or None,
        batch_size=batch,
        hw=hw_of(device_name) if device_name else device_in(titles),
        system=values.get("system")
        or re.split(r" with |,", described.get("system", ""))[0]
        or None,
        devices=devices,
        nodes=values.get("nodes"),
        metrics={
            "throughput": rate and rate.value,
            "time_to_train_s": times.get(phase),
            "quality": values.get("quality"),
        },
        observed={
            "device_name": device_name,
            "framework_version": framework_text,
            "throughput_unit": rate and rate.unit,
            "published_quality": values.get("published_quality"),
            "published_batch_size": batch,
            "published_scaling_percent": values.get("scaling"),
            "all_phases_time_to_train_s": times.get(None) if phase else None,
            "footnote": _footnote(row, page),
            "system_configuration": page.configuration,
        },
    )
    stated = {key: values.get(key) for key in ("devices", "nodes", "quality")}
    words = [column_key(values.get(k, "")) for k in ("model", "framework", "device_name", "system")]
    figures = (rate and rate.value, times.get(phase), batch)
    return PublishedResult(
        result,
        ("table", words, stated, result.dataset, result.precision, phase, figures),
        guessed=tuple(
            k for k, v in {"hw": "device_name", "system": "system"}.items() if v not in values
        ),
        per_device={
            *(["batch_size"] if batch and (is_habana or batch_title.is_per_device) else []),
            *(["throughput"] if rate and rate.per_device else []),
        },
    )
