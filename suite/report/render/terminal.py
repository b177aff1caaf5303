"""Blocks as plain text, for terminals and pipes."""

import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from suite.core.text import printable
from suite.report.document import Block, Bullets, Command, Figure, Quantity, Table, shown
from suite.report.table import labelled, table, terminal_width, wrapped

if TYPE_CHECKING:
    from suite.report.formats import Report

ENDINGS = ("txt",)
_MOST_LISTED = 20
_WHOLE_WORDS: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}


def terminal_text(blocks: Iterable[Block | None]) -> str:
    """Within the terminal's width. Figures are left out."""
    return "\n\n".join(_text(block) for block in shown(blocks) if not isinstance(block, Figure))


def _text(block: str | Bullets | Table) -> str:
    if isinstance(block, Command):
        lines = textwrap.wrap(printable(block), terminal_width() - 2, **_WHOLE_WORDS)
        return " \\\n".join(lines) if "'" not in block else printable(block)
    if isinstance(block, str):
        return wrapped(block)
    if isinstance(block, Bullets):
        return "\n".join(wrapped(f"- {line}", "  ") for line in block.lines)
    if block.is_list:
        pairs = [(str(label), text) for label, text in block.cells]
        rest = len(pairs) - _MOST_LISTED
        body = labelled(pairs[:_MOST_LISTED]) + f"\n  and {rest:,} more; see --json" * (rest > 0)
    else:
        rows = [[_parts(c) if isinstance(c, Quantity) else c for c in row] for row in block.cells]
        body = table(block.header, rows)
    above = (wrapped(line, "  ") for line in (block.title, *block.lead_lines))
    below = (wrapped(line, "  ") for line in block.footnotes)
    return "\n".join(filter(None, (*above, body, *below)))


def _parts(quantity: Quantity) -> tuple[str, ...]:
    """A line may break after the value and after the interval, but within neither."""
    figures = str(quantity).removesuffix(quantity.remark).rstrip()
    value, bracket, interval = figures.partition(" (")
    return value, *(["(" + interval] if bracket else []), *quantity.remark.split()


def render(report: "Report", _path: Path | None) -> str:
    """The whole report, without its figures."""
    page = report.document
    blocks: list[Block] = [page.title, page.subtitle, page.recommendation, page.explanation]
    blocks += [*page.front, Bullets(page.to_know)]
    for section in page.sections:
        blocks += [f"== {section.title} ==", *section.blocks]
    return terminal_text(blocks) + "\n"
