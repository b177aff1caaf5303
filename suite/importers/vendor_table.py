"""A vendor's table in Markdown or CSV: model, devices, time to train, accuracy, throughput, ..."""

import re
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

from suite.core.result import COMPARISON_KEY, Result
from suite.core.text import note, some
from suite.importers.names import (
    device_in,
    framework_name,
    hw_of,
    model_and_variant,
    precision_in,
    sole_device_in,
)
from suite.importers.published import PublishedResult, published
from suite.importers.vendor_cells import Column, Values, role_of
from suite.importers.vendor_columns import OPTION, cases_of, is_inference
from suite.importers.vendor_row import read_row
from suite.tables.table import Row, Table, column_key, columns_note

PUBLISHER = "Published table"
_CONFIGURATION = re.compile(r"^\W*system configurations?\W*$", re.IGNORECASE)
_MAX_CONFIGURATION_LINES = 100
_DEVICE_KEYS = ("hpu", "gpu", "tpu", "accelerator", "device")
# Words of a heading or a file's name that tell one way of training from another.
_VARIANT = re.compile(r"pre-?training|fine-?tuning|(?:base|large) model|nchw|nhwc|dynamo")


@dataclass
class _Page:
    """What stands round the tables."""

    footnotes: dict[str, list[tuple[int, str]]] = field(default_factory=dict)  # by their stars
    configuration: dict[str, str] = field(default_factory=dict)
    configuration_lines: set[int] = field(default_factory=set)


def is_header(columns: list[str]) -> bool:
    """Whether the columns give a time or a throughput, and a model or a setup that it is for."""
    roles = {role_of(key) for key in columns}
    return bool(
        roles & {"throughput", "time"} and roles & {"model", "device", "setup", "nodes", "grid"}
    )


def read_tables(tables: list[Table], text: str) -> list[PublishedResult] | None:
    """The results; None if no row gives a figure, and an empty list if all tables are of inference."""
    page, name = _page(text), tables[0].path.name
    if skipped := [str(table.line) for table in tables if is_inference(table)]:
        note(f"{name}, line {some(skipped)}: passed over, as it is inference and not training.")
    tables = [table for table in tables if not is_inference(table)]
    findings: list[PublishedResult] = []
    remarks: dict[str | None, list[str]] = defaultdict(list)  # lines, by what is said of them
    used, seen = set[str](), set[object]()
    for table in tables:
        cases, results = cases_of(table), list[PublishedResult]()
        used |= {column.title for columns in cases for column in columns if column.role}
        for row in _rows(table, page):
            before = len(results)
            for columns in cases:
                values, remark = read_row(row, columns)
                phases = {*values.get("throughput", ()), *values.get("time", ())}
                for phase in sorted(phases - {None}) or phases:
                    results.append(_finding(row, columns, values, phase, page))
                remarks[remark].append(str(row.line))
            if len(results) == before:
                remarks["neither a time nor a throughput, so left out"].append(str(row.line))
        # Tables that differ only in the prose round them must not pool as repeats of each other.
        labels = {_labels(finding.result) for finding in results}
        for result in (finding.result for finding in results if labels & seen):
            result.recipe = f"{result.recipe or ''} line {table.line}".strip()
        seen |= labels
        findings += results
    if findings:
        findings[0].notes.append(columns_note(tables, used))
        findings[0].notes += [
            f"{name}, line {some(dict.fromkeys(lines))}: {remark}."
            for remark, lines in remarks.items()
            if remark
        ]
    return findings or (None if tables else [])


def _labels(result: Result) -> object:
    return *(getattr(result, name) for name in COMPARISON_KEY), *result.metrics


def _rows(table: Table, page: _Page) -> list[Row]:
    rows = [
        row
        for row in table.rows
        if any(row.cells[1:])
        and not row.cells[0].startswith("* ")
        and row.line not in page.configuration_lines
    ]
    labels = min(i for i, key in enumerate(table.columns) if role_of(key) in ("throughput", "time"))
    for above, row in pairwise(rows):
        row.fill_merged(above, labels)
    return rows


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
            if found := re.match(r"(\*+) +(\w.*)", line):
                page.footnotes.setdefault(found[1], []).append((number, found[2][:500]))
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
    titles = " ".join(column.title for column in columns if column.role not in (None, "variant"))
    name = values.get("model", "").rstrip("* ")
    if not column_key(name) and any(column.role == "model" for column in columns):
        raise row.refusal("the row names no model.")
    model, variant = model_and_variant(name)
    framework_text = values.get("framework", "").rstrip("* ")
    framework = "keras" if "keras" in variant else framework_name(framework_text)
    headings = [row.table.path.stem, *row.table.headings]
    figures_titles = " ".join(c.title for c in columns if c.role in ("throughput", "time"))
    variant = [word for word in variant if word != "keras"] + [f"phase {phase}"] * bool(phase)
    variant += dict.fromkeys(_VARIANT.findall(" ".join(headings).lower()))
    variant += dict.fromkeys(OPTION.findall(figures_titles.lower()))
    variant += [f"{key[8:]}={cell}" for key, cell in values.items() if key.startswith("variant ")]

    described = {key.lower(): text for key, text in page.configuration.items()}
    of_page = next((described[key] for key in _DEVICE_KEYS if key in described), None)
    device_name = values.get("device_name") or of_page
    stated_hw = hw_of(device_name) if device_name else device_in(titles)
    heading = next(filter(sole_device_in, reversed(headings)), "") if not stated_hw else ""
    machine = re.search(r"[^:]*\(\d+x ([^)]+)\)", heading)  # DGX-1 (8x V100 16GB)
    devices = values.get("devices") or values.get("per_node", 0) * values.get("nodes", 0) or None
    devices = devices and devices * values.get("servers", 1)
    rate, times = values.get("throughput", {}).get(phase), values.get("time", {})
    batches = values.get("batch", {})
    batch = batches.get(phase, batches.get(None))
    batch_title = next((c for c in columns if c.role in ("batch", "setup")), Column(None, ""))
    # Habana gives the batch of one card, and does not always say so.
    is_habana = (
        re.search(r"\bhpu|gaudi", titles.lower()) and "global" not in batch_title.title.lower()
    )
    cell = values.get("precision", "")
    precision = precision_in(cell) or column_key(cell) or precision_in(figures_titles)
    precision = precision or precision_in(f"{titles} {name}")
    # Publishers disagree on whether a batch includes the steps that are accumulated.
    is_whole_batch = "variant accumulation" not in values or re.search(
        "(?i)global|accumulated", batch_title.title
    )

    result = published(
        PUBLISHER,
        row.table.path.name,
        name=f"{name} phase {phase}" if phase else name,
        model=model,
        dataset=column_key(values.get("dataset", "")) or None,
        recipe=" ".join(variant) or None,
        framework=framework,
        precision=precision or next(filter(None, map(precision_in, reversed(headings))), None),
        batch_size=batch if is_whole_batch else None,
        hw=stated_hw or device_in(heading),
        system=values.get("system")
        or re.split(r" with |,", described.get("system", ""))[0]
        or (machine and machine[0].strip()),
        devices=devices,
        nodes=values.get("nodes", values.get("servers")),
        metrics={
            "throughput": rate and rate.value,
            "time_to_train_s": times.get(phase),
            "quality": values.get("quality"),
        },
        observed={
            "device_name": device_name or (machine and machine[1]),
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
    figures = (rate and rate.stated, times.get(phase), batch)
    return PublishedResult(
        result,
        ("table", words, stated, result.dataset, precision, phase, figures),
        guessed=(
            *(k for k, v in {"hw": "device_name", "system": "system"}.items() if v not in values),
            *["precision"] * (not precision),
        ),
        per_device={
            *(["batch_size"] if batch and (is_habana or batch_title.is_per_device) else []),
            *(["throughput"] if rate and rate.per_device else []),
        },
    )
