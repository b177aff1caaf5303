"""When a phase pauses to evaluate, and when it ends."""

import math
from dataclasses import dataclass, field

from suite.core import steady
from suite.core.events import Event
from suite.core.schedule import next_evaluation_step
from suite.core.spec import TrialSpec
from suite.measure.position import Position

TERMINATED = "terminated"  # the reason after a SIGTERM


@dataclass
class Stopping:
    """The protocol's rules over one phase, as `position` moves through it."""

    spec: TrialSpec  # of the phase
    phases: int
    position: Position
    windows: list[Event] = field(default_factory=list)
    _train_s: float = 0.0

    def add(self, window: Event) -> None:
        """Counts a window that has just ended."""
        self.windows.append(window)
        self._train_s += window["end"] - window["start"]

    @property
    def _is_full(self) -> bool:
        return self.spec.protocol.name == "full"

    def steps_to_pause(self) -> float:
        """Steps until the next evaluation or the protocol's last step; infinite if there is neither."""
        step = self.position.phase_step
        if self._is_full:
            return next_evaluation_step(self.spec, step) - step
        return (self.spec.protocol.steps or math.inf) - step

    def steps_to_fill(self) -> int:
        """The steps of the next window. Several processes agree on it, since their clocks differ."""
        if not self.windows:
            return 1
        window = self.windows[-1]
        step_s = (window["end"] - window["start"]) / window["steps"]
        return math.ceil(self.spec.protocol.window_s / step_s) if step_s else 1

    def _is_out_of_time(self) -> bool:
        if (limit := self.spec.protocol.max_time_s) is None:
            return False
        if self._is_full:
            return self.position.elapsed_s >= limit
        return bool(self.windows[-1]["end"] - self.windows[0]["start"] >= limit / self.phases)

    def is_time_to_evaluate(self) -> bool:
        """True in a full trial at the schedule's steps, and when `max_time` is up."""
        step = self.position.phase_step
        return self._is_full and (
            step == next_evaluation_step(self.spec, step - 1) or self._is_out_of_time()
        )

    def reason(self) -> str | None:
        """Why the phase ends now, or None if it goes on."""
        spec, protocol, position = self.spec, self.spec.protocol, self.position
        if spec.target and spec.task.metric.reaches(position.best_quality, spec.target.value):
            return "target"
        if self._is_full and position.phase_step >= spec.recipe_steps:
            return "recipe_end"
        if protocol.steps and position.phase_step >= protocol.steps:
            return "steps"
        if protocol.name == "throughput" and self._train_s >= protocol.min_time_s:
            windows = steady.steady_windows(self.windows)
            is_long_enough = steady.duration_s(windows) >= protocol.min_time_s
            if is_long_enough and steady.is_settled(windows, protocol.tolerance):
                return "settled"
        return "max_time" if self._is_out_of_time() else None

    def ends_trial(self, reason: str) -> bool:
        """Whether `reason` ends the whole trial, rather than this phase alone."""
        is_capped = reason == "max_time" and self._is_full
        is_last = self.position.phase == self.phases - 1
        return is_last or is_capped or reason in ("target", "diverged", TERMINATED)
