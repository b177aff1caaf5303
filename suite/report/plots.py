"""Draws a figure with Matplotlib. The pictures need no script, and print as they look."""

import io
import math
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.figure import Figure as Canvas
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from suite.core.text import printable
from suite.report.document import Figure, Panel, Series

# Okabe and Ito's colours, which colour-blind readers can tell apart; shapes repeat the message.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#5d3a9b", "#333333")
_SHAPES = "osD^vPX"
_DASHES = ("-", ":", "-.")
_GUIDE = "#8a939e"
# At these widths the text is 7.5 points on A4, and 11 pixels on a phone.
_WIDE_IN, _NARROW_IN = 8.6, 3.9
_PANEL_IN = 2.5
_CHARS_PER_IN = 13.5
_NAME_WIDTH = 62
_STYLE: Any = {
    "text.parse_math": False,  # a label may hold dollar signs
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "suite",
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _GUIDE,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e9ed",
    "legend.frameon": False,
}


class Painter:
    """Keeps each machine's colour from figure to figure."""

    def __init__(self) -> None:
        self._keys: dict[str, int] = {}
        self._kin: dict[int, dict[str, int]] = {}
        self._canvases: dict[tuple[str, bool], Canvas] = {}

    def svg(self, figure: Figure, *, is_narrow: bool = False) -> str:
        """The narrow layout is for a phone: it stacks the panels, so that its text stays large."""
        metadata = dict.fromkeys(("Date", "Creator", "Type", "Format"))
        text = self._save(figure, is_narrow, "svg", metadata)
        return text[text.index(b"<svg") :].decode()

    def png(self, figure: Figure) -> bytes:
        """In the wide layout."""
        return self._save(figure, False, "png", {"Software": None})

    def _save(self, figure: Figure, is_narrow: bool, kind: str, metadata: dict[str, None]) -> bytes:
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
            if (key := (figure.name, is_narrow)) not in self._canvases:
                self._canvases[key] = self._draw(figure, is_narrow)
            canvas, file = self._canvases[key], io.BytesIO()
            canvas.savefig(file, format=kind, dpi=130, metadata=metadata)
            canvas.set_layout_engine("none")  # laying out is the slow part, and is done
        return file.getvalue()

    def _draw(self, figure: Figure, is_narrow: bool) -> Canvas:
        self._kin.clear()
        panels, width_in = figure.panels, _NARROW_IN if is_narrow else _WIDE_IN
        chars = int(width_in * _CHARS_PER_IN)
        names = [_short(name, max(18, int(chars * 0.4))) for name in panels[0].y_names]
        columns = 1 if is_narrow else 2 if len(panels) == 4 else min(3, len(panels))
        rows = math.ceil(len(panels) / columns)
        named = {series.name: series for panel in panels for series in panel.series if series.name}
        labels = [_short(name, min(_NAME_WIDTH, chars - 8)) for name in named]
        widest = max((len(line) for label in labels for line in label.splitlines()), default=0)
        legend_columns = max(1, min(len(named), chars // (7 + widest)))
        legend_lines = sum(1 + label.count("\n") for label in labels)
        name_lines = max((1 + name.count("\n") for name in names), default=0)
        panel_in = 0.9 + (0.07 + 0.15 * name_lines) * len(names) if names else _PANEL_IN
        height_in = panel_in * rows + 0.22 * math.ceil(legend_lines / legend_columns)
        canvas = Canvas(
            (width_in, height_in), layout=ConstrainedLayoutEngine(w_pad=0.06, h_pad=0.06)
        )
        for number, panel in enumerate(panels):
            axes = canvas.add_subplot(rows, columns, number + 1)
            for series in panel.series:
                self._plot(axes, series)
            shown = names if number % columns == 0 else [""] * len(names)
            _frame(axes, panel, int(chars * (0.6 if names else 0.9)) // columns, shown)
        if named:
            handles = [Line2D([], [], **self._look(series)) for series in named.values()]
            canvas.legend(handles, labels, loc="outside lower center", ncols=legend_columns)
        return canvas

    def _look(self, series: Series) -> dict[str, Any]:
        guide = {"color": _GUIDE, "linestyle": "--", "linewidth": 1}
        if series.style == "guide":
            return guide
        if series.style == "rings":
            return guide | {"marker": "o", "markersize": 14, "markerfacecolor": "none"}
        number = self._keys.setdefault(series.colour_key or series.name, len(self._keys))
        colour = _COLOURS[number % len(_COLOURS)]
        kin = self._kin.setdefault(number, {})  # series of one colour differ in shape and dashes
        variant = kin.setdefault(series.name, len(kin)) if series.name else 0
        return {
            "color": colour,
            "linestyle": "none" if series.style == "marks" else _DASHES[variant % len(_DASHES)],
            "linewidth": 1.5,
            "marker": _SHAPES[(number + variant) % len(_SHAPES)] if "marks" in series.style else "",
            "markersize": 6 if series.style == "marks" else 4,
            "markerfacecolor": "white" if series.is_doubtful else colour,
        }

    def _plot(self, axes: Any, series: Series) -> None:
        look, points = self._look(series), series.points
        if series.style == "line and marks":
            look["markevery"] = max(1, len(points) // 8)
        for point in points:
            bar = {"color": look["color"], "linewidth": 1, "markersize": 6}
            if point.x_interval:
                axes.plot(point.x_interval, [point.y] * 2, marker="|", **bar)
            if point.y_interval:
                axes.plot([point.x] * 2, point.y_interval, marker="_", **bar)
        axes.plot([point.x for point in points], [point.y for point in points], **look)


def _short(name: str, width: int) -> str:
    """Three lines at most. The end is kept, since it says what is published or estimated."""
    lines = textwrap.wrap(printable(name), width)
    return "\n".join(lines if len(lines) <= 3 else (lines[0], lines[1] + "\u2026", lines[-1]))


def _frame(axes: Any, panel: Panel, width: int, y_names: Sequence[str]) -> None:
    axes.set_title(textwrap.fill(printable(panel.title), int(width * 0.85), max_lines=3))
    axes.set_xlabel(textwrap.fill(printable(panel.x_label), width))
    axes.set_ylabel(printable(panel.y_label))
    points = [point for series in panel.series for point in series.points]
    xs = [x for point in points for x in (point.x, *(point.x_interval or ()))]
    ys = [y for point in points for y in (point.y, *(point.y_interval or ()))]
    _scale(axes.xaxis, axes.set_xscale, axes.set_xlim, xs, panel.log_x)
    if panel.y_names:
        axes.set_yticks(range(len(y_names)), y_names)
        axes.set_ylim(len(y_names) - 0.5, -0.5)
        axes.tick_params(axis="y", length=0)
    else:
        _scale(axes.yaxis, axes.set_yscale, axes.set_ylim, ys, panel.log_y)


def _scale(axis: Any, set_scale: Any, set_limits: Any, values: Sequence[float], log: bool) -> None:
    """A linear axis starts at zero, so that a small difference looks small."""
    low, high = min(values), max(values)
    if log and low > 0:
        set_scale("log")
        padding = max(1.25, (high / low) ** 0.06)
        set_limits(low / padding, high * padding)
        steps = (1,) if high > 100 * low else (1, 2, 5) if high > 3 * low else (1, 1.5, 2, 3, 5, 7)
        axis.set_major_locator(LogLocator(subs=steps))
        axis.set_minor_formatter(NullFormatter())
        axis.set_ticks([], minor=True)
    else:
        set_limits(min(0, low), high * 1.08 or 1)
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda v, _: f"{v:,.0f}" if v >= 1000 else f"{v:g}"))
