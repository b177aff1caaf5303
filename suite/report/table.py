"""Plain text for terminals and pipes."""

import json
import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from suite.core.text import printable

_GAP = "  "
_WIDEST_PROSE = 120
_NO_SCREEN_IS_THIS_WIDE = 1000
_NARROWEST_WRAP = 12  # a text cell wraps no tighter than this, unless its words are shorter
_NO_BREAK = "\0"  # stands for a space at which a line may not break


def terminal_width() -> int:
    """In columns. A pipe has no limit, so that each line can be searched, unless COLUMNS is set."""
    columns = shutil.get_terminal_size((sys.maxsize, 24)).columns
    return columns if columns < _NO_SCREEN_IS_THIS_WIDE else sys.maxsize


def wrapped(text: str, indent: str = "") -> str:
    """Prose within the terminal's width. `indent` starts every line but the first."""
    if (width := terminal_width()) == sys.maxsize:
        return printable(text)
    return _fill(printable(text), min(width, _WIDEST_PROSE), "", indent)


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Fits the terminal. A cell that is a tuple is a figure, which wraps only between its parts.

    Cells wrap first. If that is not enough, the labels before the figures share one column, and
    at last each row becomes a short list.
    """
    cells = [[_text(cell) for cell in row] for row in (header, *rows)]
    if not (widths := _widths(cells)) and (widths := _widths(merged := _merged(header, rows))):
        cells = merged
    if not widths:
        lists = (zip(header, map(_spaced, row), strict=True) for row in cells[1:])
        return "\n\n".join(labelled([pair for pair in row if pair[1] != "-"]) for row in lists)
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(line for row in cells for line in _row_lines(row, widths))


def _merged(header: Sequence[str], rows: Sequence[Sequence[object]]) -> list[list[str]]:
    figures = (n for row in rows for n, cell in enumerate(row) if isinstance(cell, tuple))
    end = max(1, min(figures, default=1))

    def labels(row: Sequence[object]) -> str:
        pairs = zip(header[1:end], row[1:end], strict=True)
        words = (f"{n} {v}" if str(v).isdecimal() else v for n, v in pairs if v is not None)
        return printable(", ".join(map(str, words)))

    lines: list[Sequence[object]] = [[header[0], "settings", *header[end:]]]
    lines += ([row[0], labels(row), *row[end:]] for row in rows)
    return [[_text(cell) for cell in line] for line in lines]


def _text(cell: object) -> str:
    if isinstance(cell, tuple):
        return " ".join(printable(part).replace(" ", _NO_BREAK) for part in cell)
    return printable("-" if cell is None else cell)


def _spaced(text: str) -> str:
    return text.replace(_NO_BREAK, " ")


def _lines(text: str, width: int) -> list[str]:
    if len(text) <= width:
        return [text]
    return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False) or [""]


def _widths(cells: list[list[str]]) -> list[int] | None:
    """The widest column gives way first. None if the table cannot fit."""
    columns = list(zip(*cells, strict=True))
    widths = [max(map(len, column)) for column in columns]
    least = [
        max(
            max((len(word) for text in column for word in text.split()), default=1),
            min(_NARROWEST_WRAP, max(map(len, column[1:]), default=0)),
        )
        for column in columns
    ]
    room = terminal_width() - len(_GAP) * (len(columns) - 1)
    if sum(least) > room:
        return None
    while sum(widths) > room:
        loose = (n for n, width in enumerate(widths) if width > least[n])
        widest = max(loose, key=lambda n: widths[n] - least[n])
        lines = (line for text in columns[widest] for line in _lines(text, widths[widest] - 1))
        widths[widest] = max(least[widest], *map(len, lines))
    return widths


def _row_lines(row: Sequence[str], widths: Sequence[int]) -> Iterator[str]:
    for parts in zip_longest(*map(_lines, row, widths), fillvalue=""):
        yield _spaced(_GAP.join(map(str.ljust, parts, widths))).rstrip()


def _fill(text: str, width: int, first: str, rest: str) -> str:
    """A word is cut only if no line of the terminal could hold it."""
    is_too_long = any(len(word) > terminal_width() - len(rest) for word in text.split())
    return textwrap.fill(
        text,
        width,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=is_too_long,
        break_on_hyphens=False,
    )


def labelled(pairs: Sequence[tuple[str, object]]) -> str:
    """Label and text pairs in two columns, the text wrapped."""
    indent = max(len(label) for label, _ in pairs) + 4
    width = min(terminal_width(), _WIDEST_PROSE)
    if indent > width / 2:  # the text would be a narrow strip, so it goes under its label
        return "\n".join(
            _fill(printable(line), width, margin, margin)
            for label, text in pairs
            for line, margin in ((label, "  "), (text, "    "))
        )
    return "\n".join(
        _fill(printable(text), width, f"  {printable(label)}".ljust(indent), " " * indent)
        for label, text in pairs
    )


def print_json(value: Any) -> None:
    """Unknown values must be None: JSON has no NaN."""
    print(json.dumps(value, indent=1, allow_nan=False))
