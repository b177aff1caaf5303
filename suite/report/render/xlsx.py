"""The decision, the comparison and the assumptions as a workbook with real numbers."""

import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from suite.core.errors import Refusal
from suite.core.text import printable
from suite.report.formats import Report
from suite.report.names import Names
from suite.report.records import Record
from suite.report.tables.sheets import assumption_rows, comparison_rows, option_rows

ENDINGS = ("xlsx",)
IS_FILE = True
_WIDEST_COLUMN, _NARROWEST_COLUMN = 45, 13  # in characters
_TEXT_COLUMNS, _TEXT_CHARS, _LINE_POINTS = 7, 90, 15
_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")  # Excel reads _x0041_ as the letter A


def render(report: Report, path: Path | None) -> bytes:
    """No cell holds a formula, whatever a label looks like."""
    if path is None:
        raise Refusal("A workbook cannot be printed. Name a file, such as -o report.xlsx.")
    from openpyxl import Workbook

    study, document = report.study, report.document
    names = Names(study.comparison.cells, study.comparison.by)
    book = Workbook()
    first = book.worksheets[0]
    first.title = "Decision"
    _add_text(first, [document.recommendation], is_bold=True)
    _add_text(first, [document.explanation])
    _add_table(first, option_rows(study.decision, names))
    _add_text(first, ["", *document.findings, *document.caveats, report.command])
    for title, rows in (
        ("Comparison", comparison_rows(study, names)),
        ("Assumptions", assumption_rows(study, names)),
    ):
        sheet = book.create_sheet(title)
        _add_table(sheet, rows)
        sheet.freeze_panes = "C2"
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def _add_row(sheet: Any, values: Iterable[object], *, is_bold: bool = False) -> int:
    """Gives the row's number."""
    from openpyxl.cell import Cell
    from openpyxl.styles import Alignment, Font

    cells = []
    for value in values:
        cell = Cell(sheet)
        if isinstance(value, str):
            cell.value = _ESCAPE.sub("_x005F_", printable(value))
            cell.data_type, cell.quotePrefix = "s", True  # text now, and still after an edit
        else:
            cell.value = value
            if isinstance(value, float) and value >= 1:
                cell.number_format = "#,##0" if value >= 100 else "0.00"
        cell.font, cell.alignment = Font(bold=is_bold), Alignment(vertical="top", wrap_text=True)
        cells.append(cell)
    sheet.append(cells)
    return int(cells[0].row)


def _add_text(sheet: Any, lines: Iterable[str], *, is_bold: bool = False) -> None:
    for line in lines:
        row = _add_row(sheet, [line or None], is_bold=is_bold)
        sheet.merge_cells(start_row=row, end_row=row, start_column=1, end_column=_TEXT_COLUMNS)
        sheet.row_dimensions[row].height = _LINE_POINTS * (1 + len(line) // _TEXT_CHARS)


def _add_table(sheet: Any, rows: Sequence[Record]) -> None:
    """Without the columns that are empty in every row."""
    from openpyxl.utils import get_column_letter

    names = dict.fromkeys(name for row in rows for name in row)
    if not (header := [n for n in names if any(row.get(n) not in (None, "") for row in rows)]):
        return
    _add_row(sheet, header, is_bold=True)
    for row in rows:
        _add_row(sheet, (None if row.get(name) == "" else row.get(name) for name in header))
    for number, name in enumerate(header, 1):
        longest = max(len(row[name]) + 2 if isinstance(row.get(name), str) else 0 for row in rows)
        width = min(_WIDEST_COLUMN, max(_NARROWEST_COLUMN, longest))
        sheet.column_dimensions[get_column_letter(number)].width = width
