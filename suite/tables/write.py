"""CSV that a spreadsheet opens without running anything."""

import csv
import io
import math
from collections.abc import Iterable, Sequence

from suite.core.text import printable


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """The rows as CSV. Numbers stay numbers, None is empty, and text never becomes a formula."""
    text = io.StringIO()
    plain = csv.writer(text, lineterminator="\n")
    # A spreadsheet set to split at semicolons would start a new cell inside such text.
    quoting = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    for row in (header, *rows):
        cells = [_cell(value) for value in row]
        is_splittable = any(isinstance(c, str) and ";" in c for c in cells)
        (quoting if is_splittable else plain).writerow(cells)
    return text.getvalue()


def _cell(value: object) -> object:
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return value
    text = printable(value, keep_newlines=True)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
