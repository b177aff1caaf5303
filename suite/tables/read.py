"""Finds the tables in a CSV, TSV or Markdown file."""

import csv
import html
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from pathlib import Path

from suite.core.errors import Refusal
from suite.tables.table import MAX_CELL_CHARS, Row, Table, column_key
from suite.tables.text import as_typed, read_text

MAX_COLUMNS = 500
MAX_SEPARATORS_IN_LINE = 20_000  # a sheet has up to 16,384 columns
_HEADER_WITHIN_ROWS = 100
_SEPARATORS = ",;\t|"
_RULE = re.compile(r"[\s|:-]*")
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)
_MARKUP = re.compile(r"[<&\\\[*_`]")
_SUM = re.compile(r"(?i)((grand |sub-? ?)?totals?|sum|average)( ?[(:].*| (price|cost|[ei]\wcl).*)?")
_SENTENCE = re.compile(r"[*\u2020]+ .*|\D\S*( \S+){2,}")

# Tells whether a row is a header. It gets the row's cells as column keys, such as ["hw", "price"].
IsHeader = Callable[[list[str]], bool]
Record = tuple[int, list[str]]


def read_table(path: Path, required: Sequence[str]) -> Table:
    """The rows under the first header that has all the `required` columns."""
    text, keys = read_text(path), {column_key(name) for name in required}
    tables = find_tables(path, text, lambda columns: keys <= set(columns))
    if not tables:
        raise Refusal(
            f"{path} has no header row with the columns {', '.join(required)}. Add or rename them."
        )
    for other in tables[1:]:
        if other.columns != tables[0].columns:
            raise Refusal(f"{path}, line {other.line}: a second table starts. Keep one to a file.")
        tables[0].rows += [Row(tables[0], row.line, row.cells) for row in other.rows]
    return tables[0]


def find_tables(path: Path, text: str, is_header: IsHeader) -> list[Table]:
    """The tables whose header `is_header` accepts.

    It skips titles, empty rows, totals, # comments, and prose in Markdown.
    """
    if line := overfull_line(text):
        raise Refusal(
            f"{path}, line {line}: over {MAX_SEPARATORS_IN_LINE:,} cells are in one line. Give "
            "each row a line of its own."
        )
    is_markdown = re.search(r"^[ \t]*\||--:? ?\|", text, re.MULTILINE)
    if is_markdown and (tables := _markdown_tables(path, text, is_header)):
        return tables
    widths = {mark: _header_width(text, mark, is_header) for mark in _SEPARATORS}
    separator = max(widths, key=lambda mark: widths[mark])
    return _separated_tables(path, text, separator, is_header) if widths[separator] else []


def overfull_line(text: str) -> int | None:
    """The number of the first line that has too many cells to be read, if there is one."""
    most = MAX_SEPARATORS_IN_LINE
    for number, line in enumerate(text.split("\n"), 1):
        if len(line) > most and max(map(line.count, _SEPARATORS)) > most:
            return number
    return None


def _clean(cell: str) -> str:
    if not cell.isascii():
        cell = as_typed(cell)
    cell = cell.strip()
    # How spreadsheets, and our own writer, mark a cell as text.
    if cell.startswith('="') and cell.endswith('"'):
        return cell[2:-1]
    return cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell


def _is_header(cells: list[str], is_header: IsHeader) -> bool:
    # Rows of bare numbers are most of a long log, and are never a header.
    if not any(cell[:1].isalpha() for cell in cells):
        return False
    titles = _without_empty_end(cells)  # a spreadsheet may save thousands of empty columns
    is_in_limits = len(titles) <= MAX_COLUMNS and max(map(len, titles)) <= MAX_CELL_CHARS
    return is_in_limits and is_header([column_key(title) for title in titles])


def _records(text: str, separator: str, *, strict: bool = False) -> Iterator[Record]:
    # Spaces after a closing quote are harmless, unlike a quote that never closes.
    if strict and '" ' in text:
        text = re.sub(rf'(?<=[^"{separator}\n])" +(?=[{separator}\n]|$)', '"', text)
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict
    )
    line = 1
    try:
        for cells in reader:
            if any(cleaned := [_clean(cell) for cell in cells]):
                yield line, cleaned
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line}: {error}. Look for a quote that is not closed") from None


def _header_width(text: str, separator: str, is_header: IsHeader) -> int:
    with suppress(ValueError):
        for _, cells in islice(_records(text, separator), _HEADER_WITHIN_ROWS):
            if _is_header(cells, is_header):
                return len(cells)
    return 0


def _separated_tables(path: Path, text: str, separator: str, is_header: IsHeader) -> list[Table]:
    tables: list[Table] = []
    titles: list[str] = []
    try:
        for line, cells in _records(text, separator, strict=True):
            if cells[0].startswith(("#", "```")) and (tables or not _is_header(cells, is_header)):
                continue
            if _is_header(cells, is_header):
                tables.append(Table(path, line, _without_empty_end(cells), separator, [], titles))
                continue
            if not any(cells[1:]):
                titles = [cells[0][:MAX_CELL_CHARS]]
            if tables:
                _add_row(tables[-1], line, cells)
    except ValueError as error:
        raise Refusal(f"{path}, {error}.") from None
    return tables


def _markdown_tables(path: Path, text: str, is_header: IsHeader) -> list[Table]:
    tables: list[Table] = []
    current, titles = None, _headings(text)
    headings: dict[int, str] = {}  # by level
    # What is commented out is not shown, but its lines still count.
    lines = _COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text).split("\n")
    for number, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=True), 1):
        if _RULE.fullmatch(line):
            continue
        if number in titles:
            level, title = titles[number]
            headings = {n: above for n, above in headings.items() if n < level} | {level: title}
        if "|" not in line:
            current = None
            continue
        inner = line.strip().removeprefix("|").removesuffix("|")
        cells = [_plain(cell) for cell in re.split(r"(?<!\\)\|", inner)]
        if _is_header(cells, is_header):
            current = Table(path, number, _without_empty_end(cells), "|", [], [*headings.values()])
            tables.append(current)
        elif "---" in following and "|" in following and _RULE.fullmatch(following):
            current = None  # the header of a table about something else
        elif current:
            _add_row(current, number, cells)
    return tables


def _headings(text: str) -> dict[int, tuple[int, str]]:
    """The level and the text of each heading, by its line."""
    from markdown_it import MarkdownIt  # slow to import

    return {
        token.map[0] + 1: (int(token.tag[1]), _plain(title.content[:MAX_CELL_CHARS]))
        for token, title in pairwise(MarkdownIt().disable("inline").parse(text))
        if token.type == "heading_open" and token.map
    }


def _plain(cell: str) -> str:
    if not _MARKUP.search(cell):
        return _clean(cell)
    cell = html.unescape(re.sub(r"<br ?/?>", " ", cell.replace("\\|", "|")))
    cell = _clean(re.sub(r"\[([^\[\]]*)\]\([^()]*\)", r"\1", cell))
    emphasised = re.fullmatch(r"(\*\*|__|`)(.+)\1", cell)
    return emphasised[2] if emphasised else cell


def _without_empty_end(cells: list[str]) -> list[str]:
    return cells[: max((i + 1 for i, cell in enumerate(cells) if cell), default=0)]


def _add_row(table: Table, line: int, cells: list[str]) -> None:
    if _SUM.fullmatch(cells[0]):
        return
    if _SENTENCE.fullmatch(cells[0]) and not re.search(r"\d", "".join(cells[1:])):
        table.prose_lines.append(line)
        return
    width = len(table.header)
    row = Row(table, line, cells[:width] + [""] * (width - len(cells)))
    if any(cells[width:]):
        raise row.refusal(
            f"the row has {len(_without_empty_end(cells))} cells and the header {width}. Name "
            f"every column, and put quotes round a cell that holds '{table.separator}'."
        )
    table.rows.append(row)
