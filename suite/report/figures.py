"""A study's figures, as points to draw. Each is None where there is nothing to show."""

from collections.abc import Sequence
from dataclasses import dataclass

from suite.analysis.cells import TIMES, Cell
from suite.analysis.contrast import Contrast
from suite.analysis.statistics import Estimate
from suite.core.quality import Metric
from suite.cost.decision import LEADING
from suite.cost.frontiers import Frontier, Place, frontiers
from suite.cost.study import Study
from suite.report.curves import MOST_PANELS, QualityCurves, evaluated_workloads
from suite.report.document import Figure, Panel, Point, Series
from suite.report.names import Names, spelled, user_label
from suite.report.verdict import option_name
from suite.report.wording import capitalised

_MOST_ROWS = 12
_MOST_PLACES = 12
_TIME_LABELS = {
    TIMES[0]: "time to target",
    TIMES[1]: "time to target without evaluation",
    TIMES[2]: "time to train",
    "throughput": "time per million samples",
    "tokens_per_s": "time per million tokens",
}
_RATIO_TITLES = {"time": "Speed", "cost": "Work for the rent", "energy": "Work per kWh"}
_BARS = "Bars are 95% intervals over separate trials; without one, the spread is unknown."


@dataclass(frozen=True)
class Figures:
    """Builds each figure of a study. `command` is the one that draws them again."""

    study: Study
    curves: QualityCurves
    names: Names
    command: str

    def ratios(self) -> Figure | None:
        """Each row against its baseline, in speed, rent and energy."""
        groups = [[row for row in g.rows if row.speedup] for g in self.study.comparison.equal]
        every = [row for group in groups for row in group if not row.cell.is_published]
        # Published rows are drawn only for want of others, and then against a single baseline.
        widest = max(groups, key=len)
        rows = sorted(every or widest, key=lambda r: not r.like_for_like)[:_MOST_ROWS]
        total = len(every) or sum(map(len, groups))
        against = [self.names.value(row.baseline) for row in rows if row.baseline]
        is_one = len(set(against)) == 1
        labels = [
            f"{row.cell.model}: {self.names.entry(row.cell)}{'' if is_one else f' / {name}'}"
            for row, name in zip(rows, against, strict=True)
        ]
        guide = Series("", [Point(1, -1), Point(1, len(rows))], "guide")
        panels = []
        for measure, title in _RATIO_TITLES.items():
            marks = [m for y, row in enumerate(rows) if (m := self._ratio_mark(measure, row, y))]
            if marks:
                label = "right is better"
                panels.append(Panel(title, label, "", [guide, *marks], True, y_names=labels))
        caption = (
            f"Each row is set against its baseline. {_BARS} A bar "
            "that crosses the dashed line is no clear difference. Hollow marks are not like for "
            f"like, or rest on a default price or on meters of different scope.{_cut(len(rows), total, 'rows')}"
        )
        cells = [cell for row in rows for cell in (row.baseline, row.cell) if cell]
        title = f"Ratios to {against[0] if is_one else 'the baselines'}"
        return self._figure("ratios", title, caption, panels, cells)

    def _ratio_mark(self, measure: str, row: Contrast, y: int) -> Series | None:
        if not (ratio := row.advantage(row.metric(measure))):
            return None
        is_doubtful = row.lead(measure) is None or not row.like_for_like
        point = Point(ratio.value, y, ratio.interval)
        return Series("", [point], "marks", is_doubtful, self.names.value(row.cell))

    def accuracy(self) -> Figure | None:
        """Quality against time, one panel a workload."""
        curves, panels, drawn = self.curves, [], []
        workloads = evaluated_workloads(self.study.comparison.cells)
        for cells in workloads:
            runs = [(c, curves[r.run_id]) for c in cells for r in c.ranked if r.run_id in curves]
            if not runs:
                continue
            end_s = max(curve[-1][0] for _, curve in runs)
            unit, size_s = _time_unit(end_s)
            metric = Metric.of(cells[0].first.observed)
            scale, label = (100, f"{metric.name} (%)") if metric.is_share else (1, metric.name)
            series = []
            for cell, curve in runs:
                points = [Point(s / size_s, quality * scale) for s, quality in curve]
                series.append(self._series(cell, points, "line and marks"))
            if (target := cells[0].labels["target"]) is not None:
                ends = [Point(x, target * scale) for x in (0, end_s / size_s)]
                series.append(Series("target", ends, "guide"))
            panels.append(Panel(_workload(cells[0]), f"time ({unit})", label, series))
            drawn += [cell for cell, _ in runs]
        total = sum(len(cell.ranked) for cells in workloads for cell in cells)
        caption = (
            f"One line for each trial, evaluation included.{_cut(len(drawn), total, 'trials')}"
        )
        return self._figure("accuracy", "Accuracy against time", caption, panels, drawn)

    def frontier(self, outlay: str) -> Figure | None:
        """`outlay`, which is rent_cost or energy_kwh, against time."""
        every = frontiers(self.study.costs, outlay)
        # One result is no trade-off, and other people's say nothing of the user's machines.
        every = [each for each in every if len(each.places) > 1]
        every = [each for each in every if not all(p.cell.is_published for p in each.places)]
        shown = every[:MOST_PANELS]
        cells = [place.cell for each in shown for place in _drawn_places(each)]
        what, name = ("Rent", "cost") if outlay == "rent_cost" else ("Energy", "energy")
        hollow = "published or at a default price" if name == "cost" else "published or estimated"
        caption = (
            "Down and to the left is better. The frontier rings the choices that no other "
            f"beats on both means. Hollow marks are {hollow}, and never on it. {_BARS}"
            f"{_cut(len(cells), sum(len(each.places) for each in every), 'results')}"
        )
        if scopes := name == "energy" and sorted({s for c in cells for s in c.energy_scopes}):
            caption += f" The meters cover: {'; '.join(scopes)}."
        panels = [self._frontier_panel(each, name == "cost") for each in shown]
        return self._figure(f"{name}-frontier", f"{what} against time", caption, panels, cells)

    def _frontier_panel(self, frontier: Frontier, is_money: bool) -> Panel:
        unit, size_s = _time_unit(max(place.time_s.value for place in frontier.places))
        is_small = not is_money and max(place.outlay.value for place in frontier.places) < 1
        points = {
            p.cell: _point(p.time_s.times(1 / size_s), p.outlay.times(1000 if is_small else 1))
            for p in frontier.places
        }
        line = [points[place.cell] for place in frontier.efficient]
        series = [Series("frontier", [Point(p.x, p.y) for p in line], "rings")] if line else []
        cells = [place.cell for place in _drawn_places(frontier)]
        for cell in cells:
            is_sure = cell.can_decide("cost" if is_money else "energy")
            note = "" if is_sure else f" ({'indicative' if is_money else cell.energy_label})"
            series.append(self._series(cell, [points[cell]], "marks", note))
        energy_unit = "Wh" if is_small else "kWh"
        amount = f"rent ({cells[0].currency})" if is_money else f"energy ({energy_unit})"
        xs, ys = [p.x for p in points.values()], [p.y for p in points.values()]
        label = f"{_TIME_LABELS[frontier.basis]} ({unit})"
        return Panel(_workload(cells[0]), label, amount, series, _is_wide(xs), _is_wide(ys))

    def scaling(self) -> Figure | None:
        """Speed-up against devices."""
        every = [s for s in self.study.scaling if sum(bool(t.speedup) for t in s.steps) > 1]
        shown = sorted(every, key=lambda series: series.base.is_published)[:MOST_PANELS]
        panels = []
        for series in shown:
            base, steps = series.base, [step for step in series.steps if step.speedup]
            points = [_point(Estimate(s.devices), s.speedup) for s in steps if s.speedup]
            ideal = [Point(s.devices, s.devices / steps[0].devices) for s in steps]
            name = f"published: {base.labels['publisher']}" if base.is_published else "measured"
            lines = [
                Series("ideal", ideal, "guide"),
                Series(name, points, "line and marks", base.is_published),
            ]
            title = f"{base.model} on {user_label(base) or base.labels['hw']}, {spelled(base, ['framework'])}"
            panels.append(Panel(title.rstrip(", ") + _variant(base), "devices", "speed-up", lines))
        caption = f"Speed-up over the smallest size.{_cut(len(shown), len(every), 'series')}"
        cells = [cell for series in shown for cell in series.cells]
        return self._figure("scaling", "Scaling over devices", caption, panels, cells)

    def spending(self) -> Figure | None:
        """What the leading options have cost so far, year by year."""
        decision, series = self.study.decision, []
        for option in decision.ranked[:LEADING]:
            outcome, years = option.outcome, decision.years
            points = [Point(0, outcome.spent(0)), Point(years, outcome.spent(1))]
            points.append(Point(years, outcome.cost, y_interval=option.cost.interval))
            name = capitalised(option_name(option, self.names))
            colour_key = self.names.value(option.machines[-1].cells[0])
            series.append(Series(name, points, "line", colour_key=colour_key))
        panel = Panel("", "years", f"spent so far ({decision.exchange.currency})", series)
        caption = (
            "The lowest line at the end is the cheapest. A purchase is paid at the start, and any "
            "resale comes back at the end. Bars are 95% intervals."
        )
        cells = [cell for o in decision.ranked[:LEADING] for m in o.machines for cell in m.cells]
        title = "Cost over the years"
        return self._figure("spending", title, caption, [panel] if series else [], cells)

    def _series(self, cell: Cell, points: list[Point], style: str, note: str = "") -> Series:
        name, is_doubtful = self.names.entry(cell) + note, cell.is_published or bool(note)
        return Series(name, points, style, is_doubtful, self.names.value(cell))

    def _figure(
        self, name: str, title: str, caption: str, panels: list[Panel], cells: Sequence[Cell]
    ) -> Figure | None:
        runs = [run for cell in dict.fromkeys(cells) for run in cell.results]
        ids = [run.run_id for run in runs]
        commands = list(dict.fromkeys(run.command for run in runs if run.command))
        return Figure(name, title, caption, panels, ids, self.command, commands) if panels else None


def _drawn_places(frontier: Frontier) -> list[Place]:
    """The efficient ones come first, so that they are the last to be cut."""
    return sorted(frontier.places, key=lambda p: p not in frontier.efficient)[:_MOST_PLACES]


def _point(x: Estimate, y: Estimate) -> Point:
    return Point(x.value, y.value, x.interval, y.interval)


def _is_wide(values: list[float]) -> bool:
    return max(values) > 30 * min(values)


def _time_unit(longest_s: float) -> tuple[str, float]:
    return ("s", 1) if longest_s < 600 else ("min", 60) if longest_s < 3 * 3600 else ("h", 3600)


def _workload(cell: Cell) -> str:
    model, dataset, target = (cell.labels[name] for name in ("model", "dataset", "target"))
    goal = f" to {Metric.of(cell.first.observed).short_text(target)}" if target else ""
    made = " (generated data)" if "generated_data" in cell.warnings else ""
    return f"{model}{f' on {dataset}' if dataset else ''}{goal}{_variant(cell)}{made}"


def _variant(cell: Cell) -> str:
    """A publisher's recipe is a word; ours is a digest."""
    return f", {cell.labels['recipe']}" if cell.is_published and cell.labels["recipe"] else ""


def _cut(shown: int, total: int, what: str) -> str:
    return f" {shown:,} of {total:,} {what} are drawn; a filter chooses others." * (shown < total)
