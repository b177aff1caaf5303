"""Energy probes: their interface, and one that integrates the power that a monitor reports."""

import threading
from collections.abc import Callable
from statistics import fmean
from typing import Any

from suite.hardware.cards import Reading

_MISSES_BRIDGED = 2  # failed readings in a row, over which the last good one stands


class Probe:
    """A source of one component's energy. This base reads nothing, and `detail` says why."""

    component = "gpu"  # cpu, ram, or gpu, which stands for any vendor's accelerators
    method = "unknown"  # or measured, or estimated
    limit_w: float | None = None  # what the component may draw at most

    def __init__(self, detail: str) -> None:
        self.detail = detail

    def joules(self, now: float) -> float | None:
        """The running total at `now`, in seconds; None once it has become incomplete."""
        return None

    def state(self) -> dict[str, Any]:
        """How the accelerators are doing, such as their `utilisation` from 0 to 1."""
        return {}

    def close(self) -> None:
        """Ends whatever `joules` started in the background."""


class Poller:
    """Asks a monitor in the background, since it may take a second and the meter cannot wait.

    So its readings lag by one sample: each of the meter's samples takes `latest`, and only then
    starts the next reading. They lag by more while the monitor is slower than the sampling.
    """

    def __init__(self, read: Callable[[], dict[str, Reading]]) -> None:
        self._read = read
        self._thread: threading.Thread | None = None
        self._is_closed = False
        self.latest = read()

    def refresh(self) -> None:
        """Starts a reading, unless one is under way."""
        if not (self._is_closed or (self._thread and self._thread.is_alive())):
            self._thread = threading.Thread(target=self._update, name="poller", daemon=True)
            self._thread.start()

    def close(self) -> None:
        """Waits for the reading that is under way. The monitor is never asked again."""
        self._is_closed = True
        if self._thread:
            self._thread.join()

    def _update(self) -> None:
        self.latest = self._read()


class MonitorProbe(Probe):
    """Sums the power of `boards`, and integrates it over the meter's times."""

    def __init__(
        self,
        poller: Poller,
        boards: list[str],
        source: str,
        limit_w: float | None = None,
        component: str = "gpu",
        method: str = "measured",
    ) -> None:
        self._poller, self._boards = poller, boards
        self.component, self.limit_w = component, limit_w
        self.method, self.detail = method, f"{source}, sampled"
        self._seen, self._misses = poller.latest, 0
        self._last_time: float | None = None
        self._total_j = 0.0
        self._watts = self._sum(poller.latest)
        if self._watts is None:
            self.method, self.detail = "unknown", f"{source} gives no reading"

    def _sum(self, readings: dict[str, Reading]) -> float | None:
        each = [readings.get(board, Reading(None)).watts for board in self._boards]
        return None if None in each else sum(watts or 0 for watts in each)

    def joules(self, now: float) -> float | None:
        if (before := self._watts) is None:
            return None
        after: float | None = before
        if (latest := self._poller.latest) is not self._seen:
            self._seen, after = latest, self._sum(latest)
            self._misses = self._misses + 1 if after is None else 0
        if self._misses > _MISSES_BRIDGED:
            self._watts = None
            return None
        self._watts = before if after is None else after
        if self._last_time is not None:
            self._total_j += (now - self._last_time) * (before + self._watts) / 2
        self._last_time = now
        self._poller.refresh()
        return self._total_j

    def state(self) -> dict[str, Any]:
        readings = [self._poller.latest.get(board, Reading(None)) for board in self._boards]
        shares = [reading.utilisation for reading in readings if reading.utilisation is not None]
        return {"utilisation": fmean(shares) if shares else None}

    def close(self) -> None:
        self._poller.close()
