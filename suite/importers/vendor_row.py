"""Puts a row's cells under their columns. Copying from a web page drops the empty ones."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, permutations

from suite.importers.vendor_cells import Column, Values
from suite.tables.numbers import NUMERAL, is_missing
from suite.tables.table import Row

FIGURES = ("time", "quality", "throughput", "batch")
_MAX_MOVABLE_COLUMNS = 12


def read_row(row: Row, columns: list[Column]) -> tuple[Values, str | None]:
    """The row's values, and a remark for the user if a cell was moved or left out."""
    # Only a file with commas between its cells is sure not to write 9.000 for nine thousand.
    doubted = "" if row.table.separator == "," else "."
    values: Values = {}
    remark = None
    for index, (column, cell) in enumerate(zip(columns, row.cells, strict=True)):
        decimal = row.table.decimal(cell, index, doubted * (column.role == "throughput"))
        try:
            values |= _known(column.read(cell, decimal))
        except ValueError:
            if decimal and (moved := _rearranged(row, columns)) is not None:
                return moved, "cells were out of place, and were read by their units"
            if column.role == "time" and re.fullmatch(NUMERAL, cell):
                remark = "a time has no unit, so left out; add one, such as (min), to its title"
                continue
            with row.reading(index):
                raise
    return values, remark


def _known(values: Values) -> Values:
    return {name: value for name, value in values.items() if value not in (None, {})}


def _rearranged(row: Row, columns: list[Column]) -> Values | None:
    for arrangements in (_shifted(row.cells, columns), _swapped(row.cells, columns)):
        readings: list[Values] = []
        for cells in arrangements:
            if (values := _reading(row, columns, cells)) is not None and values not in readings:
                readings.append(values)
        if len(readings) > 1:
            raise row.refusal(
                "the cells do not fit their columns, and could be meant in more than one way. "
                "Write N/A in each empty cell."
            )
        if readings:
            return readings[0]
    return None


def _reading(row: Row, columns: list[Column], cells: Sequence[str]) -> Values | None:
    values: Values = {}
    for column, cell in zip(columns, cells, strict=True):
        # A column of free text takes anything, so a figure must not be parked in one.
        is_moved_figure = cell[:1].isdigit() and cell != row.cells[columns.index(column)]
        if is_moved_figure and column.role not in (*FIGURES, "device", "nodes", "scaling"):
            return None
        try:
            values |= _known(column.read(cell, row.table.decimal(cell)))
        except ValueError:
            return None
    return values


def _shifted(cells: list[str], columns: list[Column]) -> Iterator[list[str]]:
    """Every way to put back the empty cells that the row's end has collected."""
    first = min(index for index, column in enumerate(columns) if column.role in FIGURES)
    filled = cells[first : max(index for index, cell in enumerate(cells) if cell) + 1]
    if len(cells) - first <= _MAX_MOVABLE_COLUMNS:
        for places in combinations(range(first, len(cells)), len(filled)):
            placed = dict(zip(places, filled, strict=True))
            yield cells[:first] + [placed.get(index, "") for index in range(first, len(cells))]


def _swapped(cells: list[str], columns: list[Column]) -> Iterator[list[str]]:
    """A cell with a unit may stand under any figure's column; a bare number stays where it is."""
    places = [
        index
        for index, column in enumerate(columns)
        if column.role in FIGURES
        and (is_missing(cells[index]) or re.search("[a-z%]", cells[index]))
    ]
    for order in permutations(places):
        placed = dict(zip(order, places, strict=True))
        yield [cells[placed.get(index, index)] for index in range(len(cells))]
