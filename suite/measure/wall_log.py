"""The CSV log of a meter at the wall socket."""

import re
from itertools import pairwise
from pathlib import Path
from statistics import median

from suite.core.errors import Refusal
from suite.tables.moments import unix_times
from suite.tables.read import find_tables
from suite.tables.table import Row, Table, column_key
from suite.tables.text import read_text

MAX_LOG_MB = 50
_WATTS_PER_UNIT = {"w": 1.0, "watt": 1.0, "watts": 1.0, "kw": 1e3, "kilowatts": 1e3}
_WATTS_PER_UNIT |= {"mw": 1e-3, "milliwatts": 1e-3}
_JOULES_PER_UNIT = {"wh": 3600.0, "kwh": 3.6e6}
_NOT_REAL_POWER = {"apparent", "reactive", "factor", "va", "var", "max", "min", "peak", "limit"}
_TIME = re.compile(r"(^|_)(date|time|datetime|timestamp|unix|unixtime|epoch|ts|last_changed)(_|$)")
_NO_READING = ("unavailable", "error", "err")
# Outside these, a column that names no unit is more likely in kW or mW.
_LIKELY_W = (2, 20_000)

Reading = tuple[float, float, Row]


def read_wall_log(path: Path) -> list[tuple[float, float]]:
    """(Unix seconds, watts) in time order.

    From an energy counter, each point has the mean power since the one before. A last line without
    a line end may still be being written, and is ignored.
    """
    tables = find_tables(path, read_text(path, MAX_LOG_MB, whole_lines=True), _is_header)
    if not tables:
        raise Refusal(
            f"{path}, line 1: no header names a time and a power or energy column. Start the file "
            "with a line such as: timestamp,power_w"
        )
    # A logger that is restarted writes its header again.
    if not (points := sorted(point for table in tables for point in _points(table))):
        raise Refusal(
            f"{path}, line {tables[0].line}: no reading follows the header. Start the logger first."
        )
    return points


def _is_header(columns: list[str]) -> bool:
    has_time = any(_TIME.search(key) for key in columns)
    return has_time and bool(_power_columns(columns) or _energy_columns(columns))


def _words(key: str) -> set[str]:
    return set(key.replace("watt_hours", "wh").replace("kilowh", "kwh").split("_"))


def _energy_columns(columns: list[str]) -> list[int]:
    return [i for i, key in enumerate(columns) if _words(key) & set(_JOULES_PER_UNIT)]


def _power_columns(columns: list[str]) -> list[int]:
    return [
        index
        for index, words in enumerate(map(_words, columns))
        if words & {"power", "apower", *_WATTS_PER_UNIT}
        and not words & {*_NOT_REAL_POWER, *_JOULES_PER_UNIT}
    ]


def _only(table: Table, indexes: list[int]) -> int:
    totals = [index for index in indexes if "total" in _words(table.columns[index])]
    if len(indexes) > 1 and len(totals) != 1:
        titles = " and ".join(f"'{table.header[index]}'" for index in indexes[:2])
        raise Refusal(
            f"{table.path}, line {table.line}: {titles} could both be the machine's. Keep one, or "
            "add 'total' to its name."
        )
    return (totals or indexes)[0]


def _points(table: Table) -> list[tuple[float, float]]:
    powers = _power_columns(table.columns)
    column = _only(table, powers or _energy_columns(table.columns))
    units = _WATTS_PER_UNIT if powers else _JOULES_PER_UNIT
    unit = next((word for word in units if word in _words(table.columns[column])), None)
    rows = [row for row in table.rows if (row.text(column) or "err").lower() not in _NO_READING]
    if rows and (below := column_key(rows[0].cells[column])) in units:  # a row of units
        unit, rows = below, rows[1:]
    amounts = [_amount(row, column, unit, units) for row in rows]
    if not rows:
        return []
    has_unit = unit or rows[0].cells[column][-1].isalpha()
    if not has_unit and not _LIKELY_W[0] <= median(amounts) <= _LIKELY_W[1]:
        raise Refusal(
            f"{table.path}, line {table.line}: '{table.header[column]}' names no unit, and "
            f"{median(amounts):g} is unlikely in watts. Name it power_w, power_kw or power_mw."
        )
    readings = list(zip(_times(table, rows), amounts, rows, strict=True))
    return [(time, watts) for time, watts, _ in readings] if powers else _rates(readings)


def _amount(row: Row, column: int, unit: str | None, units: dict[str, float]) -> float:
    suffix = re.search(r"[a-z]*$", row.cells[column][-20:].lower())
    own_unit = suffix[0] if suffix and suffix[0] in units else ""
    value = row.number(column, own_unit)
    if value is None or value < 0:
        raise row.refusal(f"{row.table.header[column]} must be a number of 0 or more.")
    return value * units[own_unit or unit or "w"]


def _times(table: Table, rows: list[Row]) -> list[float]:
    indexes = [index for index, key in enumerate(table.columns) if _TIME.search(key)]
    first = rows[0].cells
    clocks = [i for i in indexes if re.match(r"\d{1,2}:\d\d", first[i])]
    whole = [i for i in indexes if i not in clocks and re.search(r"\d:\d\d|\d{10}", first[i])]
    dates = [i for i in indexes if "date" in _words(table.columns[i]) and i not in clocks]
    used = whole[:1] or (dates[:1] + clocks[:1]) or indexes[:1]
    texts = [" ".join(row.cells[index] for index in used) for row in rows]
    return unix_times(rows, texts, " ".join(table.header[index] for index in used))


def _rates(readings: list[Reading]) -> list[tuple[float, float]]:
    # Of readings that share a timestamp, the highest is the last.
    by_time = {reading[0]: reading for reading in sorted(readings, key=lambda r: r[:2])}
    points = []
    for (start, before_j, _), (end, after_j, row) in pairwise(by_time.values()):
        if after_j < before_j:
            raise row.refusal(
                "the energy counter falls. It must be cumulative; if it was reset, start a new log."
            )
        points.append((end, (after_j - before_j) / (end - start)))
    return [(min(by_time), points[0][1]), *points] if points else []
