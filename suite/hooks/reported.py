"""What `report_step` and `report_quality` do inside a measured process."""

from __future__ import annotations

import math
import operator
from typing import Any

from .devices import devices_of
from .stopwatch import Source, Work, now, stopwatch


class _Script(Source):
    priority = 2
    result: Any = None

    def wait(self) -> None:
        if self.result is not None:
            self.devices.wait(self.result)


_script = _Script()


def step(samples: Any, tokens: Any, result: Any) -> None:
    """Counts one step. From now on, the script's word replaces what the hooks see."""
    _script.guarded(_step, samples, tokens, result)


def _step(samples: Any, tokens: Any, result: Any) -> None:
    if (samples := operator.index(samples)) < 1:
        raise ValueError(f"report_step was given {samples} samples")
    _script.result = result
    if (earlier := stopwatch.source) is not _script:
        _script.devices = earlier.devices if result is None else devices_of(result)
        stopwatch.take_over(_script)
        stopwatch.describe(has_own_samples=True)
        # Either the hooks have counted this step already, or nobody knows when it began.
        stopwatch.begin()
        return
    stopwatch.step(Work(samples, tokens))


def quality(value: Any, name: str, lower_is_better: bool) -> None:
    """Ends an evaluation, which began with the last training step's end."""
    try:
        number = float(value.detach() if hasattr(value, "detach") else value)
    except (TypeError, ValueError, RuntimeError):
        stopwatch.report("mistake", reason=f"report_quality needs one number, not {value!r:.80}.")
        return
    stopwatch.source.guarded(stopwatch.pause, True)
    stopwatch.edge = now()
    stopwatch.report(
        "quality",
        t=stopwatch.edge,  # at which the next window starts
        value=number if math.isfinite(number) else None,
        name=str(name)[:100],
        lower_is_better=bool(lower_is_better),
    )
