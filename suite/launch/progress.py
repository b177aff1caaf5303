"""A running trial on standard error: a bar on a terminal, plain lines anywhere else."""

import math
import sys
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar

from suite.core.events import Event
from suite.core.spec import TrialSpec
from suite.core.text import note
from suite.core.units import duration, number

_LINE_EVERY_S = 10.0


class Progress:
    """Announces the trial on entry, and then shows its windows."""

    def __init__(self, spec: TrialSpec) -> None:
        self._spec = spec
        self._seen = self._windows = 0
        self._quality: float | None = None
        self._clock_start, self._last_line = 0.0, -math.inf
        self._earlier_s = 0.0  # on the clock before a resumed trial was interrupted
        self._bar = Bar(
            BarColumn(20),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
            console=Console(stderr=True),
            auto_refresh=False,  # its own thread would draw ten times a second, on the trial's cores
            transient=True,
            disable=not sys.stderr.isatty(),
        )
        self._task = self._bar.add_task("building and compiling", total=1)

    def __enter__(self) -> Self:
        spec = self._spec
        goal = (
            f"to {spec.task.metric.text(spec.target.value)}"
            if spec.target
            else f"({spec.protocol.name})"
        )
        batch = f"{spec.batch_tokens} tokens" if spec.batch_tokens else spec.batch_size
        count = f"{spec.ranks} x " if spec.ranks > 1 else ""
        note(
            f"Training {spec.model.name} on {spec.dataset.name} {goal}: {spec.framework}, "
            f"{count}{spec.found_device.name}, {spec.precision}, batch {batch}"
        )
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def update(self, events: list[Event]) -> None:
        """Shows whatever is new in `events`, the whole log so far."""
        for event in events[self._seen :]:
            if event["event"] == "clock_started":
                self._clock_start = event["t"] - self._earlier_s
            elif event["event"] == "resumed":
                self._earlier_s = event["elapsed_s"]
            elif event["event"] == "checkpoint":
                self._clock_start += event["end"] - event["start"]
            elif event["event"] == "evaluation":
                self._quality = event["quality"]
            elif event["event"] == "window":
                self._show(event)
        self._seen = len(events)

    def _show(self, window: Event) -> None:
        spec, protocol = self._spec, self._spec.protocol
        window_s, elapsed_s = window["end"] - window["start"], window["end"] - self._clock_start
        rate = window["samples"] / window_s
        self._windows += 1
        if protocol.name == "full":
            *earlier, phase = spec.phases[: window.get("phase", 0) + 1]
            done = (window["step"] - sum(p.recipe_steps for p in earlier)) / phase.recipe_steps
            place = f"epoch {done * phase.recipe.epochs:.1f} of {phase.recipe.epochs:g}"
            if phase.recipe.epochs < 1:
                place = f"step {done * phase.recipe_steps:,.0f} of {phase.recipe_steps:,}"
            if spec.later_phases:
                place = f"phase {len(earlier) + 1}, {place}"
            if self._windows == 2:
                whole = duration(phase.recipe_steps * phase.batch_size / rate)
                span = "this phase" if spec.later_phases else "the whole recipe"
                sooner = "; the target may come sooner" if spec.target else ""
                note(f"Estimate: {whole} of training for {span}, plus evaluation{sooner}")
        else:
            done = (
                window["step"] / (protocol.steps * len(spec.phases))
                if protocol.steps
                else elapsed_s / (protocol.max_time_s or math.inf)
            )
            place = f"step {window['step']:,}"
        speed = f"{number(rate)} samples/s"
        if tokens := window.get("tokens"):
            speed = f"{number(tokens / window_s)} tokens/s"
        text = f"{place}, {speed}, loss {number(window['loss'])}"
        if self._quality is not None:
            text += f"; held out: {spec.task.metric.text(self._quality)}"
        if not self._bar.disable:
            self._bar.update(self._task, completed=done, description=text, refresh=True)
        elif window["end"] - self._last_line >= max(_LINE_EVERY_S, elapsed_s / 10):
            self._last_line = window["end"]
            note(f"  {duration(elapsed_s)}: {text}")
