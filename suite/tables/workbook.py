"""The sheets of an Excel workbook, each as the text of a CSV file."""

import csv
import io
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

from suite.core.errors import Refusal
from suite.tables.currencies import currency_in
from suite.tables.text import MAX_TEXT_MB, first_bytes

SUFFIXES = (".xlsx", ".xlsm")
_MAX_CELLS = 1_000_000


def read_sheets(path: Path) -> dict[Path, str]:
    """The visible sheets as CSV text, under names such as `quotes.xlsx [Cloud]`.

    A formula gives its saved value.
    """
    import openpyxl  # slow to import

    most = MAX_TEXT_MB * 2**20
    data = io.BytesIO(first_bytes(path, most))
    try:
        if sum(member.file_size for member in zipfile.ZipFile(data).infolist()) > most:
            raise Refusal(f"{path} unpacks to over {MAX_TEXT_MB} MB, a workbook's limit. Split it.")
        with warnings.catch_warnings(action="ignore"):  # of styles and features that it drops
            book = openpyxl.load_workbook(data, read_only=True, data_only=True)
            shown = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
            return {Path(f"{path} [{sheet.title}]"): _as_csv(path, sheet) for sheet in shown}
    except Refusal:
        raise
    except Exception as error:  # the zip and XML parsers raise many unrelated types
        raise Refusal(
            f"{path} cannot be read as a workbook ({error}). Save it again without a password, "
            "or as CSV."
        ) from None


def _as_csv(path: Path, sheet: Any) -> str:
    sheet.reset_dimensions()  # some programs state them wrongly
    text, cells = io.StringIO(), 0
    writer = csv.writer(text, lineterminator="\n")
    for row in sheet.iter_rows():
        if (cells := cells + len(row) + 1) > _MAX_CELLS:
            raise Refusal(f"{path} has over {_MAX_CELLS:,} cells in a sheet, the limit. Split it.")
        writer.writerow(map(_text, row))
    return text.getvalue()


def _text(cell: Any) -> str:
    if isinstance(cell.value, bool) or not isinstance(cell.value, int | float):
        return "" if cell.value is None else " ".join(str(cell.value).split())
    # A fourth decimal shows that the point of 1.006 is no thousands separator.
    digits = re.sub(r"(\.\d{3})$", r"\g<1>0", f"{cell.value:.15g}")
    # A currency may stand only in the cell's format, as in #,##0 [$€-407].
    layout = re.sub(r"\[\$([^]-]*)[^]]*]|\[[^]]*]|_.", r" \1 ", cell.number_format or "")
    return f"{digits} {'$' if (code := currency_in(layout)) == 'USD' else code or ''}".strip()
