"""A trial's events, sorted into the phases that the numbers are derived from."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby

from suite.core import steady
from suite.core.events import Event, Kind, last, of_kind
from suite.core.spec import TrialSpec
from suite.summary.joining import joined
from suite.summary.series import RunningTotal, Span, length_s, spans_of


class Timeline:
    """A trial's events by kind. The parts of a resumed trial are joined first."""

    def __init__(self, spec: TrialSpec, events: Sequence[Event]) -> None:
        self.spec = spec
        self.events = events = joined(events)
        self.resumptions = of_kind(events, "resumed")
        self.checkpoints = of_kind(events, "checkpoint")
        self.windows = of_kind(events, "window")
        self.phase_windows = [
            list(windows) for _, windows in groupby(self.windows, lambda w: w.get("phase", 0))
        ]
        self.phase_steady = [self._steady_in(windows) for windows in self.phase_windows]
        self.steady = [window for windows in self.phase_steady for window in windows]
        self.evaluations = of_kind(events, "evaluation")
        self.samples = of_kind(events, "sample")

    def _steady_in(self, windows: list[Event]) -> list[Event]:
        """Each part of a resumed trial warms up anew."""
        steps = [resumed["step"] for resumed in self.resumptions]
        parts = [
            list(part) for _, part in groupby(windows, lambda w: bisect_left(steps, w["step"]))
        ]
        warmed = [part for part in parts if len(part) > 1] or parts
        return [window for part in warmed for window in steady.steady_windows(part)]

    def event(self, kind: Kind) -> Event:
        """The last of its kind, or an empty one."""
        return last(self.events, kind) or {}

    @cached_property
    def clock(self) -> list[Span]:
        """From the first touch of training data to the end of the last window or evaluation.

        It stands still during a checkpoint, and from there to the run that continues it.
        """
        if not self.windows:  # a script without steps still has the time of its whole command
            return spans_of(of_kind(self.events, "command"))
        first = self.windows[0]["start"]
        end = max(event["end"] for event in (*self.windows, *self.evaluations))
        stops = [
            checkpoint["start"] for checkpoint in self.checkpoints if checkpoint["start"] < end
        ]
        # A trial that was stopped during an evaluation goes on with that evaluation.
        evaluations = [e for e in self.evaluations if e["end"] > e["start"]]
        starts = sorted(event["start"] for event in (*self.windows, *evaluations))
        restarts = [starts[bisect_left(starts, stop)] for stop in stops]
        return list(zip([first, *restarts], [*stops, end], strict=True))

    def clock_until(self, time: float) -> list[Span]:
        """The spans of `clock`, cut off at `time`."""
        return [(start, min(end, time)) for start, end in self.clock if start < time]

    def elapsed_s(self, time: float) -> float:
        """What the trial's clock showed at an event's `time`."""
        return length_s(self.clock_until(time))

    def first_reaching(self, quality: float) -> Event | None:
        """The first evaluation that is at least this good."""
        reaches = self.spec.task.metric.reaches
        return next((e for e in self.evaluations if reaches(e["quality"], quality)), None)

    @property
    def best_quality(self) -> float | None:
        """Of all evaluations; None if none gave a number."""
        return self.spec.task.metric.best(evaluation["quality"] for evaluation in self.evaluations)

    @property
    def target_reached(self) -> Event | None:
        """The first evaluation that meets the target, if there is one."""
        return self.first_reaching(self.spec.target.value) if self.spec.target else None

    def steady_cores(self, who: str) -> float | None:
        """CPU seconds per second of steady training, of `busy`, `worker` or `supervisor`."""
        spans = spans_of(self.steady)
        used_s = RunningTotal.from_samples(self.samples, "cpu_s", who).over(spans)
        return used_s / length_s(spans) if spans and used_s is not None else None

    def gpu_readings(self, name: str) -> list[float]:
        """During steady training."""
        ends = [window["end"] for window in self.steady]
        readings = [
            sample.get("gpu", {}).get(name)
            for sample in self.samples
            if (number := bisect_left(ends, sample["t"])) < len(ends)
            and self.steady[number]["start"] < sample["t"]
        ]
        return [reading for reading in readings if reading is not None]
