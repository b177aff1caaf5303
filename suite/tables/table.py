"""A table that knows where each of its rows came from."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from suite.core.errors import Refusal
from suite.core.text import some
from suite.tables.numbers import decimal_marks, is_missing, parse_number

MAX_CELL_CHARS = 2000
_OPEN_TO_DOUBT = re.compile(r"(?<![\d.,])[1-9]\d{0,2}[.,]\d{3}(?!\d)")


def column_key(title: str) -> str:
    """'USD per hour', 'usd-per-hour' and ' USD_PER_HOUR ' are all usd_per_hour."""
    return "_".join(re.findall(r"[^\W_]+", title.lower()))


@dataclass
class Table:
    """A header and the rows under it, all as text."""

    path: Path
    line: int  # of the header, from 1
    header: list[str]
    separator: str  # | for Markdown
    rows: list["Row"] = field(default_factory=list)
    headings: Sequence[str] = ()  # the titles above it, the nearest last
    prose_lines: list[int] = field(default_factory=list)  # footnotes and the like among its rows
    _marks: dict[int | None, set[str]] = field(default_factory=dict, repr=False)

    @cached_property
    def columns(self) -> list[str]:
        """The header's titles as column keys."""
        return [column_key(title) for title in self.header]

    def refusal(self, problem: str) -> Refusal:
        """An error that names the file and the header's line."""
        return Refusal(f"{self.path}, line {self.line}: {problem}")

    def index(self, column: str | int) -> int | None:
        """A column's position; None if it is absent. Refuses a name that two columns have."""
        if isinstance(column, int):
            return column
        key = column if column in self.columns else column_key(column)
        if self.columns.count(key) > 1:
            raise self.refusal(f"two columns are named '{column}'. Remove one.")
        return self.columns.index(key) if key in self.columns else None

    def decimal(self, text: str, index: int | None = None, doubted: str = "") -> str | None:
        """How to read a 1,234 or 1.234 in `text`: as its column does, else as the table does.

        Where neither shows it, the point is the decimal mark. But if the text has one of the
        `doubted` marks, or the separator hints at a decimal comma, the answer is None.
        """
        if not _OPEN_TO_DOUBT.search(text):
            return "."
        for scope in (index, None):
            if scope not in self._marks:
                span = slice(None) if scope is None else slice(scope, scope + 1)
                self._marks[scope] = decimal_marks(c for row in self.rows for c in row.cells[span])
            if marks := self._marks[scope]:
                return next(iter(marks)) if len(marks) == 1 else None
        # Semicolons are the separator of the countries that write decimal commas.
        doubted += {";": ".,", "\t": ","}.get(self.separator, "")
        return None if any(mark in text for mark in doubted) else "."


@dataclass
class Row:
    """One row of a table. Its methods take a column by name, in any spelling, or by position."""

    table: Table = field(repr=False, compare=False)
    line: int
    cells: list[str]

    @property
    def where(self) -> str:
        """Its file and line, for a message."""
        return f"{self.table.path}, line {self.line}"

    def refusal(self, problem: str) -> Refusal:
        """An error that names the file and this row's line."""
        return Refusal(f"{self.where}: {problem}")

    @contextmanager
    def reading(self, column: str | int | None = None) -> Iterator[None]:
        """Turns a parser's ValueError into a Refusal that names the place."""
        try:
            yield
        except ValueError as error:
            title = self.table.header[column] if isinstance(column, int) else column
            raise self.refusal(f"{f'in {title}, ' if title else ''}{error}.") from None

    def fill_merged(self, above: "Row", labels: int) -> None:
        """Copies leading empty cells, among the first `labels` columns, from the row above.

        A spreadsheet saves a merged cell in its first row only.
        """
        first = next((index for index, cell in enumerate(self.cells[:labels]) if cell), 0)
        self.cells[:first] = above.cells[:first]

    def text(self, column: str | int) -> str | None:
        """A cell's text. None if the column is absent, or the cell is empty or N/A."""
        index = self.table.index(column)
        cell = self.cells[index] if index is not None and index < len(self.cells) else ""
        if len(cell) > MAX_CELL_CHARS:
            raise self.refusal(f"a cell has over {MAX_CELL_CHARS:,} characters. Shorten it.")
        return None if is_missing(cell) else cell

    def number(self, column: str | int, unit: str = "") -> float | None:
        """A cell's number. `unit` is a pattern, such as r'\\$|USD', allowed before or after it."""
        if (text := self.text(column)) is None:
            return None
        if unit:
            text = re.sub(rf"^(?:{unit})|(?:{unit})$", "", text, flags=re.IGNORECASE)
        with self.reading(column):
            return parse_number(text, self.table.decimal(text, self.table.index(column)))

    def count(self, column: str | int) -> int | None:
        """Like `number`, for a whole number of 0 or more."""
        value = self.number(column)
        with self.reading(column):
            if value is not None and not (value.is_integer() and 0 <= value < 2**53):
                raise ValueError(f"'{self.text(column)}' is not a whole number")
        return None if value is None else int(value)


def columns_note(tables: Sequence[Table], used: Collection[str]) -> str:
    """Tells which columns of one file were read, given their titles, and which were not."""
    titles = dict.fromkeys(title for table in tables for title in table.header if title)
    read, unread = ([f"'{t}'" for t in titles if (t in used) == is_in] for is_in in (True, False))
    rest = f"; not used: {some(unread)}" if unread else ""
    return f"{tables[0].path.name}: columns used: {some(read)}{rest}."
