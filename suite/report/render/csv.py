"""The report's reference table, with plain numbers for a spreadsheet."""

from pathlib import Path

from suite.report.formats import Report
from suite.report.tables.reference import reference_records
from suite.tables.write import csv_text

ENDINGS = ("csv",)


def render(report: Report, _path: Path | None) -> str:
    """One row a cell."""
    rows = reference_records(report.study)
    return csv_text(list(rows[0]), [list(row.values()) for row in rows])
