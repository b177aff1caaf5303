"""Tells a worker that hangs from one that is merely quiet."""

import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from suite.core.events import Clock
from suite.core.units import duration

# A compiler or a long evaluation is silent but busy. So, in the end, is a rank that spins on a peer.
BUSY_PERIODS = 4
_BUSY_CORES = 0.05
_LONGEST_GAP_S = 60  # between two checks; a longer gap means that the machine was suspended


def cpu_seconds(pid: int) -> float:
    """The CPU time of a process and its descendants, such as a compiler."""
    total = 0.0
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.Error):
                total += sum(process.cpu_times()[:4])
    return total


class Watchdog:
    """Calls a worker hung after `period_s` of silence, or after several periods if it is busy."""

    def __init__(
        self, period_s: float | None, used_s: Callable[[], float], clock: Clock = time.monotonic
    ) -> None:
        """`used_s` gives the worker's CPU time. It is called only deep into a silence."""
        self._period_s, self._used_s, self._clock = period_s, used_s, clock
        self._looked_at, self._signs = clock(), -1
        self._silent_s, self._periods = 0.0, 1
        self._halfway: tuple[float, float] | None = None  # seconds of silence, and of CPU time

    def complaint(self, signs_of_life: int) -> str | None:
        """Why the worker counts as hung, if it does. `signs_of_life` is a running count."""
        before, self._looked_at = self._looked_at, self._clock()
        if self._period_s is None or signs_of_life != self._signs:
            self._signs, self._silent_s, self._periods, self._halfway = signs_of_life, 0.0, 1, None
            return None
        self._silent_s += min(self._looked_at - before, _LONGEST_GAP_S)
        due_s = self._periods * self._period_s
        if self._halfway is None:
            if self._silent_s >= due_s - self._period_s / 2:
                self._halfway = self._silent_s, self._used_s()
            return None
        if self._silent_s < due_s:
            return None
        since_s, used_s = self._halfway
        is_busy = self._used_s() - used_s > _BUSY_CORES * (self._silent_s - since_s)
        if is_busy and self._periods < BUSY_PERIODS:
            self._periods, self._halfway = self._periods + 1, None
            return None
        return (
            f"The watchdog ended it: {'busy' if is_busy else 'idle'}, and without progress for "
            f"{duration(self._silent_s)}. Its stack is in worker.log. If it was only slow, raise watchdog."
        )
