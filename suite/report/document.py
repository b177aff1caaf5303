"""A report before it has a format. Every string in it is plain text; each format escapes its own."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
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
        if all(end.endswith(unit) for end in ends):
            ends = [end.removesuffix(unit) for end in ends]
        return f"({' to '.join(ends)})" + f", {self.remark}" * bool(self.remark)

    def __str__(self) -> str:
        gap = " " if self.estimate.interval else ", "
        return gap.join(filter(None, (self.value, self.detail)))


Value = Quantity | str | int | None
Row = dict[str, Value]  # by column


@dataclass(frozen=True)
class Table:
    """A table without rows is not shown, nor is a column that is empty in every row."""

    title: str
    rows: Sequence[Row]
    notes: Sequence[str] = ()  # below it
    lead: Sequence[str] = ()  # above it
    is_list: bool = False  # of labels and texts that may be long

    @cached_property
    def header(self) -> list[str]:
        """The columns that hold something."""
        return [n for n in self.rows[0] if any(row[n] not in (None, "") for row in self.rows)]

    @property
    def cells(self) -> list[list[Value]]:
        """Row by row under `header`. An empty cell is None."""
        return [[None if row[n] == "" else row[n] for n in self.header] for row in self.rows]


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


Block = str | Table | Figure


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
    recommendation: str
    findings: Sequence[str]
    caveats: Sequence[str]
    sections: Sequence[Section] = field(default_factory=list)

    @property
    def figures(self) -> list[Figure]:
        """In the order of the page."""
        return [b for section in self.sections for b in section.blocks if isinstance(b, Figure)]
