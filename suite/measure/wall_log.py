"""The CSV log of a meter at the wall socket."""

import math
import re
from itertools import pairwise
from pathlib import Path
from statistics import median

from suite.core.errors import Refusal
from suite.core.text import some
from suite.tables.moments import unix_times
from suite.tables.read import find_tables
from suite.tables.table import Row, Table, column_key, columns_note
from suite.tables.text import note_once, read_text

MAX_LOG_MB = 50
_WATTS_PER_UNIT = {"w": 1.0, "watt": 1.0, "watts": 1.0, "kw": 1e3, "kilowatts": 1e3}
_WATTS_PER_UNIT |= {"mw": 1e-3, "milliwatts": 1e-3}
_JOULES_PER_UNIT = {"wh": 3600.0, "kwh": 3.6e6, "j": 1.0, "joules": 1.0}
_NOT_DRAWN = {"apparent", "reactive", "factor", "va", "var", "max", "min", "peak", "limit"}
_NOT_DRAWN |= {"returned", "export", "exported"}
_TIME = re.compile(r"(^|_)(date|time|datetime|timestamp|unix|unixtime|epoch|ts|last_changed)(_|$)")
_PART = {"gpu", "cpu", "ram", "dram", "package", "pkg", "rapl", "board", "card"}
_WHOLE = {"wall", "plug", "pdu", "server", "machine", "node", "rig"}
_SERIES = {"outlet", "psu", "supply", "entity", "channel", "phase", "sensor", "device", "meter"}
_SERIES |= {"host", "port", "name", "field", "series", "plug"}
_NO_READING = ("unavailable", "error", "err", "offline")
# Outside these, a column that names no unit is more likely in kW or mW.
_LIKELY_W = (2, 20_000)
_MOST_W = 200_000  # more than a whole rack draws

Point = tuple[float, float]  # Unix seconds, watts
Reading = tuple[float, float, Row]


def read_wall_log(path: Path, during: tuple[float, float] = (0, 0)) -> list[Point]:
    """Points in time order, each with the mean power since the one before.

    A log of states has a row only when the power changes, so it gets a point for each second
    `during` these Unix times. A last line without a line end may be unfinished, and is ignored.
    """
    tables = find_tables(path, read_text(path, MAX_LOG_MB, whole_lines=True), _is_header)
    if not tables:
        raise Refusal(
            f"{path}, line 1: no header names a time and a power or energy column. Start the file "
            "with a line such as: timestamp,power_w"
        )
    # A logger that is restarted writes its header again.
    if not (points := sorted(point for table in tables for point in _points(table, during))):
        raise Refusal(
            f"{path}, line {tables[0].line}: no reading follows the header. Start the logger first."
        )
    if (watts := median(watts for _, watts in points)) > _MOST_W:
        raise tables[0].refusal(f"one machine cannot draw {watts / 1000:,.0f} kW. Check the unit.")
    return points


def _is_header(columns: list[str]) -> bool:
    has_time = any(_TIME.search(key) for key in columns)
    return has_time and bool(_power_columns(columns) or _energy_columns(columns))


def _holds_states(columns: list[str]) -> bool:
    """Whether it is the history that Home Assistant exports."""
    return {"entity_id", "last_changed"} <= set(columns)


def _words(key: str) -> set[str]:
    plain = key.replace("kilowatt_hours", "kwh").replace("watt_hours", "wh")
    return set(re.sub(r"(?<=[a-z])\d+", "", plain.replace("per_min", "per")).split("_"))


def _energy_columns(columns: list[str]) -> list[int]:
    return [
        index
        for index, words in enumerate(map(_words, columns))
        if words & set(_JOULES_PER_UNIT) and not words & _NOT_DRAWN
    ]


def _power_columns(columns: list[str]) -> list[int]:
    return [
        index
        for index, words in enumerate(map(_words, columns))
        if (words & {"power", "apower", *_WATTS_PER_UNIT} and not words & {*_NOT_DRAWN, *_JOULES_PER_UNIT})
        or (words == {"state"} and _holds_states(columns))
    ]  # fmt: skip


def _is_of_a_part(title: str, columns: list[str]) -> bool:
    """nvidia-smi calls a card's power `power.draw`, and amd-smi has a column `gpu`."""
    words = _words(column_key(title))
    return bool(words & _PART or "power.draw" in title or "gpu" in columns) and not words & _WHOLE


def _only(table: Table, candidates: list[int]) -> int:
    indexes = [i for i in candidates if not _is_of_a_part(table.header[i], table.columns)]
    if not indexes:
        raise table.refusal(
            f"'{table.header[candidates[0]]}' is the power of a card or another part, not of the "
            "whole machine. Leave out energy.wall_log, or add 'wall' to the name if it is the wall's."
        )
    totals = [index for index in indexes if "total" in _words(table.columns[index])]
    if len(indexes) > 1 and len(totals) != 1:
        titles = " and ".join(f"'{table.header[index]}'" for index in indexes[:2])
        raise table.refusal(
            f"{titles} could both be the machine's. Keep one, or add them up in a column with "
            "'total' in its name."
        )
    return (totals or indexes)[0]


def _points(table: Table, during: tuple[float, float]) -> list[Point]:
    powers = _power_columns(table.columns)
    column = _only(table, powers or _energy_columns(table.columns))
    units = _WATTS_PER_UNIT if powers else _JOULES_PER_UNIT
    rows = [row for row in table.rows if (row.text(column) or "err").lower() not in _NO_READING]
    name = table.columns[column]
    if rows and _holds_states(table.columns):
        name += f"_{column_key(rows[0].text('entity_id') or '')}"
        if not _power_columns([name]) or _is_of_a_part(name, []):
            raise rows[0].refusal(
                f"{rows[0].text('entity_id')} is not named as the machine's power. Export the "
                "plug's power sensor, or name the column wall_power_w."
            )
    unit = next((word for word in units if word in _words(name)), None)
    if rows and (below := column_key(rows[0].cells[column])) in units:  # a row of units
        unit, rows = below, rows[1:]
    amounts = [_amount(row, column, unit, units) for row in rows]
    if not rows:
        return []
    has_unit = unit or rows[0].cells[column][-1].isalpha()
    if not has_unit and not _LIKELY_W[0] <= median(amounts) <= _LIKELY_W[1]:
        raise table.refusal(
            f"'{table.header[column]}' names no unit, and {median(amounts):g} is unlikely in "
            "watts. Name it power_w, power_kw or power_mw."
        )
    clocks = _time_columns(table, rows[0])
    readings = list(zip(_times(rows, clocks), amounts, rows, strict=True))
    _check_is_one_series(table, readings, {column, *clocks}, is_power=bool(powers))
    if len(table.header) > len(clocks) + 1:
        note_once(columns_note([table], {table.header[index] for index in (column, *clocks)}))
    if _holds_states(table.columns):
        return _held(table.rows, readings, clocks, during)
    return [(time, watts) for time, watts, _ in readings] if powers else _rates(readings, column)


def _amount(row: Row, column: int, unit: str | None, units: dict[str, float]) -> float:
    suffix = re.search(r"[a-z]*$", row.cells[column][-20:].lower())
    own_unit = suffix[0] if suffix and suffix[0] in units else ""
    value = row.number(column, own_unit)
    if value is None or value < 0:
        raise row.refusal(f"{row.table.header[column]} must be a number of 0 or more.")
    return value * units[own_unit or unit or "w"]


def _time_columns(table: Table, first: Row) -> list[int]:
    indexes = [index for index, key in enumerate(table.columns) if _TIME.search(key)]
    clocks = [i for i in indexes if re.match(r"\d{1,2}:\d\d", first.cells[i])]
    whole = [i for i in indexes if i not in clocks and re.search(r"\d:\d\d|\d{10}", first.cells[i])]
    dates = [i for i in indexes if "date" in _words(table.columns[i]) and i not in clocks]
    return whole[:1] or (dates[:1] + clocks[:1]) or indexes[:1]


def _times(rows: list[Row], columns: list[int]) -> list[float]:
    texts = [" ".join(row.cells[index] for index in columns) for row in rows]
    return unix_times(rows, texts, " ".join(rows[0].table.header[index] for index in columns))


def _check_is_one_series(
    table: Table, readings: list[Reading], used: set[int], *, is_power: bool
) -> None:
    """Two power supplies would read as one that draws their mean."""
    way_out = "Keep only the machine's rows; if it has several supplies, log their sum."
    for index in sorted(set(range(len(table.header))) - used):
        cells = [row.cells[index] for _, _, row in readings]
        names = dict.fromkeys(filter(None, cells))
        words = _words(table.columns[index]) - {"id", "no", "number"}
        takes_turns = len(cells) >= 4 * len(names) and cells[len(names) :] == cells[: -len(names)]
        if len(names) > 1 and ((words and words <= _SERIES) or takes_turns):
            raise table.refusal(
                f"'{table.header[index]}' shows several series ({some(names)}). {way_out}"
            )
    if is_power and 2 * len({time for time, _, _ in readings}) <= len({r[:2] for r in readings}):
        raise table.refusal(
            f"each time has several readings. {way_out} A fast logger must write fractions of a second."
        )


def _held(
    rows: list[Row], readings: list[Reading], clocks: list[int], during: tuple[float, float]
) -> list[Point]:
    """A state holds until the next row, even if that row only says that the meter is away."""
    changes = sorted(set(_times([row for row in rows if row.cells[clocks[0]]], clocks)))
    ends = dict(pairwise(changes))
    points: dict[float, float] = {}
    for start, watts, _ in sorted(readings, key=lambda reading: reading[0]):
        end = ends.get(start, start)
        seconds = range(math.ceil(max(start, during[0] - 1)), math.ceil(min(end, during[1] + 2)))
        for time in (start, *seconds, end):
            points.setdefault(time, watts)
    return list(points.items())


def _rates(readings: list[Reading], column: int) -> list[Point]:
    """From a column of energy, which is either a counter or the amount of each interval."""
    # Of readings that share a timestamp, the highest is the last.
    series = list({r[0]: r for r in sorted(readings, key=lambda r: r[:2])}.values())
    if len(series) < 2:
        return []
    steps = [(before[0], after[0], before[1], after[1]) for before, after in pairwise(series)]
    step_s = median(end - start for start, end, _, _ in steps)
    if _holds_amounts(series, column, step_s):
        # After missing rows, an amount still covers only the usual interval.
        rates = [(b, j / (b - a if b - a < 1.5 * step_s else step_s)) for a, b, _, j in steps]
        first_s, first_w = series[0][0], series[0][1] / step_s
        return [(first_s - step_s, first_w), (first_s, first_w), *rates]
    rates = [(end, (after - before) / (end - start)) for start, end, before, after in steps]
    return [(series[0][0], rates[0][1]), *rates]


def _holds_amounts(series: list[Reading], column: int, step_s: float) -> bool:
    table, joules = series[0][2].table, [amount for _, amount, _ in series]
    words = _words(table.columns[column])
    if words & {"per", "interval", "delta"}:
        return True
    is_counter = words & {"total", "cumulative", "counter"}
    could_be = not is_counter and _LIKELY_W[0] <= median(joules) / step_s <= _LIKELY_W[1]
    if falls := [index for index in range(1, len(joules)) if joules[index] < joules[index - 1]]:
        # A counter falls seldom, and then to about zero.
        is_reset = len(falls) == 1 and joules[falls[0]] <= joules[falls[0] - 1] / 2
        if could_be and not is_reset and len(falls) > len(joules) / 10:
            return True
        raise series[falls[0]][2].refusal(
            "the energy counter falls. If it was reset, start a new log. If the column is no "
            "counter, add 'per interval' to its name."
        )
    if could_be and len(set(joules)) < 10 and joules[-1] < 1.25 * joules[0]:
        raise table.refusal(
            f"'{table.header[column]}' could be a counter, or the energy of each interval. Add "
            "'cumulative' or 'per interval' to its name."
        )
    return False
