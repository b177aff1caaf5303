"""A report before it has a format. Every string in it is plain text; each format escapes its own."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Grid:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | None]]
    note: str = ""

    def trimmed(self) -> "Grid":
        """Without the columns that are empty in every row."""
        kept = [i for i in range(len(self.header)) if any(row[i] for row in self.rows)]
        rows = [[row[i] for i in kept] for row in self.rows]
        return Grid(self.title, [self.header[i] for i in kept], rows, self.note)


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    x_interval: tuple[float, float] | None = None
    y_interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[Point]
    style: str = "marks"  # marks, line, line and marks, guide or rings
    is_doubtful: bool = False  # published, not like for like or estimated: drawn hollow
    colour_key: str | None = None  # series with one key share a colour throughout a report


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    log_x: bool = False
    log_y: bool = False
    y_names: Sequence[str] = ()  # makes y a list of rows, counted from the top


@dataclass(frozen=True)
class Figure:
    name: str  # of its file
    title: str
    caption: str
    panels: Sequence[Panel]
    run_ids: Sequence[str]
    command: str  # draws it again
    trial_commands: Sequence[str] = ()  # measure them again


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[str | Grid | Figure]


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    recommendation: str
    findings: Sequence[str]
    caveats: Sequence[str]
    sections: Sequence[Section] = field(default_factory=list)

    @property
    def figures(self) -> list[Figure]:
        return [b for section in self.sections for b in section.blocks if isinstance(b, Figure)]
