"""A document in Markdown."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

from suite.core.markdown import bullets, escaped
from suite.core.text import printable
from suite.report.document import Block, Bullets, Figure, Table
from suite.report.formats import Report

ENDINGS = ("md", "markdown")


def render(report: Report, path: Path | None) -> str:
    """Pictures go into a folder beside `path`. A printed report has none."""
    document, picture_folder = report.document, None
    if path:
        report.write_pictures(folder := path.with_name(f"{path.stem}_figures"))
        picture_folder = quote(folder.name)
    blocks = [
        f"# {escaped(document.title)}",
        escaped(document.subtitle),
        f"**Recommendation.** {escaped(document.recommendation)}",
        escaped(document.explanation),
        *_paragraphs(document.front, picture_folder),
        "### Things to know" if document.to_know else "",
        bullets(document.to_know),
    ]
    for section in document.sections:
        blocks += [f"## {escaped(section.title)}", *_paragraphs(section.blocks, picture_folder)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _paragraphs(blocks: Iterable[Block], picture_folder: str | None) -> Iterator[str]:
    for block in blocks:
        if isinstance(block, str):
            yield escaped(block)
        elif isinstance(block, Bullets):
            yield bullets(block.lines)
        else:
            yield block.title and f"### {escaped(block.title)}"
            if isinstance(block, Table):
                yield from table_paragraphs(block)
            else:
                yield from _figure(block, picture_folder)


def table_paragraphs(table: Table) -> list[str]:
    """The table, between the lines that stand above and below it."""
    cells = [[escaped("" if cell is None else cell) for cell in row] for row in table.cells]
    rows = [list(map(escaped, table.header)), ["---"] * len(table.header), *cells]
    body = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return [*map(escaped, table.lead_lines), body, *map(escaped, table.footnotes)]


def _figure(figure: Figure, picture_folder: str | None) -> Iterator[str]:
    if picture_folder:
        yield f"![{escaped(figure.title)}]({picture_folder}/{figure.name}.png)"
        yield escaped(figure.caption)
    else:
        yield "The picture comes with a report that is written to a file."
    yield "<details><summary>Run ids, and the commands to draw and to measure this again</summary>"
    lines = (" ".join(figure.run_ids), figure.command, *figure.trial_commands)
    yield "\n".join(f"    {printable(line)}" for line in lines)
    yield "</details>"
