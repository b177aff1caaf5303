"""A report before it has a format. Every string in it is plain text; each format escapes its own."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from suite.analysis.statistics import Estimate
from suite.core.units import number


@dataclass(frozen=True)
class Quantity:
    """A number in a table. It stays a number, so that each format can lay it out in its own way."""

    estimate: Estimate
    write: Callable[[float], str] = number  # with any unit that depends on the size
    unit: str = ""  # follows the value, and not the interval's ends
    remark: str = ""  # must follow it, as 'estimated' does

    @property
    def value(self) -> str:
        """The value alone, with its unit."""
        return self.write(self.estimate.value) + self.unit

    @property
    def detail(self) -> str:
        """Its interval and its remark, which may go on a line of their own."""
        if not (interval := self.estimate.interval):
            return self.remark
        ends = [self.write(end) for end in interval]
        unit = "".join(self.write(self.estimate.value).partition(" ")[1:])
        is_amount = any(map(str.isdigit, unit))  # in 'CHF 1.15', the unit comes first
        if not is_amount and all(end.endswith(unit) for end in ends):
            ends = [end.removesuffix(unit) for end in ends]
        return f"({' to '.join(ends)})" + f", {self.remark}" * bool(self.remark)

    def __str__(self) -> str:
        gap = " " if self.estimate.interval else ", "
        return gap.join(filter(None, (self.value, self.detail)))


@dataclass(frozen=True)
class Remarks:
    """What qualifies a row. The table puts a mark in the row, and the words below itself."""

    lines: tuple[str, ...]


def remarks_of(*lines: object) -> Remarks:
    """Remarks of the lines that are not empty, each once."""
    return Remarks(tuple(dict.fromkeys(str(line) for line in lines if line)))


Value = Quantity | Remarks | str | int | None
Row = dict[str, Value]  # by column


@dataclass(frozen=True)
class Table:
    """A table without rows is not shown, nor is a column that is empty in every row.

    What all rows share goes above it, and their remarks go below it.
    """

    title: str
    rows: Sequence[Row]
    notes: Sequence[str] = ()  # below it
    lead: Sequence[str] = ()  # above it
    is_list: bool = False  # of labels and texts that may be long
    keeps_columns: bool = False  # even those that all rows share

    @cached_property
    def header(self) -> list[str]:
        """The columns that are left to show."""
        return [name for name in self._filled if name not in self._shared]

    @property
    def cells(self) -> list[list[Quantity | str | int | None]]:
        """Row by row under `header`. An empty cell is None."""
        return [[self._cell(row[name]) for name in self.header] for row in self.rows]

    @property
    def lead_lines(self) -> list[str]:
        """Everything that stands above it."""
        said = {part for line in self.lead for part in line.split(", ")}
        shared = (_pair(name, self.rows[0][name]) for name in self._shared)
        common = ", ".join(pair for pair in shared if pair not in said)
        return [line for line in (*self.lead, common and f"In every row: {common}") if line]

    @property
    def footnotes(self) -> list[str]:
        """Everything that stands below it."""
        common = (line for line in self._remarks if line not in self._marks)
        marked = (f"{mark} {line}" for line, mark in self._marks.items())
        every = "Every row: " * (len(self.rows) > 1)
        return [*marked, *(every + line for line in common), *filter(None, self.notes)]

    @cached_property
    def _filled(self) -> list[str]:
        return [n for n in self.rows[0] if any(self._cell(r[n]) is not None for r in self.rows)]

    @cached_property
    def _shared(self) -> list[str]:
        if self.is_list or self.keeps_columns or len(self.rows) < 2:
            return []
        plain = [name for name in self._filled if isinstance(self.rows[0][name], str | int)]
        same = [name for name in plain if len({row[name] for row in self.rows}) == 1]
        return same if len(same) < len(self._filled) else []

    @cached_property
    def _remarks(self) -> Counter[str]:
        cells = (cell for row in self.rows for cell in row.values() if isinstance(cell, Remarks))
        return Counter(line for cell in cells for line in cell.lines)

    @cached_property
    def _marks(self) -> dict[str, str]:
        some = (line for line, count in self._remarks.items() if count < len(self.rows))
        return {line: f"[{number}]" for number, line in enumerate(some, 1)}

    def _cell(self, value: Value) -> Quantity | str | int | None:
        if isinstance(value, Remarks):
            value = " ".join(self._marks[line] for line in value.lines if line in self._marks)
        return None if value == "" else value


def _pair(name: str, value: Value) -> str:
    """As in 'runs 3'. A value such as '3 of 3 reached' already says what it is."""
    return str(value) if str(value).endswith(f" {name}") else f"{name} {value}"


def listing(title: str, header: tuple[str, str], pairs: Iterable[tuple[str, str]]) -> Table:
    """A table of labels, each with a text."""
    return Table(title, [{header[0]: a or "-", header[1]: b} for a, b in pairs], is_list=True)


@dataclass(frozen=True)
class Point:
    """A mark in a panel, with its error bars."""

    x: float
    y: float
    x_interval: tuple[float, float] | None = None
    y_interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Series:
    """Points that share a look and a name in the legend."""

    name: str
    points: Sequence[Point]
    style: str = "marks"  # marks, line, line and marks, guide or rings
    is_doubtful: bool = False  # published, not like for like or estimated: drawn hollow
    colour_key: str | None = None  # series with one key share a colour throughout a report


@dataclass(frozen=True)
class Panel:
    """One pair of axes."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    log_x: bool = False
    log_y: bool = False
    y_names: Sequence[str] = ()  # makes y a list of rows, counted from the top


@dataclass(frozen=True)
class Figure:
    """A picture, and how to make it again."""

    name: str  # of its file
    title: str
    caption: str
    panels: Sequence[Panel]
    run_ids: Sequence[str]
    command: str  # draws it again
    trial_commands: Sequence[str] = ()  # measure them again


@dataclass(frozen=True)
class Bullets:
    """A list of sentences."""

    lines: Sequence[str]

    def __bool__(self) -> bool:
        return bool(self.lines)


class Command(str):
    """A line to copy, which a terminal must not wrap as it wraps prose."""


Block = str | Bullets | Table | Figure


def shown(blocks: Iterable[Block | None]) -> list[Block]:
    """Without those that are empty."""
    return [b for b in blocks if b and not (isinstance(b, Table) and not b.rows)]


@dataclass(frozen=True)
class Section:
    """Blocks under a heading."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    """The whole report."""

    title: str
    subtitle: str
    recommendation: str  # one sentence, which starts with the choice
    explanation: str  # what it rests on
    front: Sequence[Block]  # the first page's table and chart
    to_know: Sequence[str]  # the few findings and caveats that go on the first page
    findings: Sequence[str]
    caveats: Sequence[str]
    sections: Sequence[Section]

    @property
    def figures(self) -> list[Figure]:
        """In the order of the page."""
        blocks = (*self.front, *(block for section in self.sections for block in section.blocks))
        return [block for block in blocks if isinstance(block, Figure)]
