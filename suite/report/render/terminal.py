"""Blocks as plain text, for terminals and pipes."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from suite.core.text import printable
from suite.report.document import Block, Figure, Table, shown
from suite.report.table import labelled, table

if TYPE_CHECKING:
    from suite.report.formats import Report

ENDINGS = ("txt",)
_MOST_LISTED = 20


def terminal_text(blocks: Iterable[Block | None]) -> str:
    """Figures are left out."""
    kept = (block for block in shown(blocks) if not isinstance(block, Figure))
    return "\n\n".join(
        _table(block) if isinstance(block, Table) else printable(block) for block in kept
    )


def _table(block: Table) -> str:
    if block.is_list:
        pairs = [(str(label), text) for label, text in block.cells]
        rest = len(pairs) - _MOST_LISTED
        body = labelled(pairs[:_MOST_LISTED]) + f"\n  and {rest:,} more; see --json" * (rest > 0)
    else:
        body = table(block.header, block.cells)
    lines = (*map(printable, (block.title, *block.lead)), body, *map(printable, block.notes))
    return "\n".join(filter(None, lines))


def render(report: "Report", _path: Path | None) -> str:
    """The whole report, without its figures."""
    page = report.document
    blocks: list[Block] = [page.title, page.subtitle, page.recommendation]
    blocks += [f"- {line}" for line in (*page.findings, *page.caveats)]
    for section in page.sections:
        blocks += [f"== {section.title} ==", *section.blocks]
    return terminal_text(blocks) + "\n"
