"""Finds the steady state in a trial's timing windows.

The recorder uses it to decide when to stop and the summarizer to derive throughput, so they agree.
"""

import math
import statistics
from collections.abc import Callable, Sequence

from suite.core.events import Event

WARM_SHARE = 0.9  # of the late median rate: the first window that reaches it ends the warm-up
MIN_SETTLED_WINDOWS = 5
DRIFT_LIMIT = 0.10


def duration_s(windows: Sequence[Event]) -> float:
    """The lengths of events that have a `start` and an `end`, added up."""
    return float(sum(window["end"] - window["start"] for window in windows))


def rate(windows: Sequence[Event]) -> float:
    """Samples per second."""
    return float(sum(window["samples"] for window in windows) / duration_s(windows))


def _work(window: Event) -> int:
    """A step's cost follows its tokens, where sentences differ in length."""
    return int(window.get("tokens") or window["samples"])


def _pace(windows: Sequence[Event]) -> float:
    return sum(map(_work, windows)) / duration_s(windows)


def steady_windows(windows: Sequence[Event]) -> Sequence[Event]:
    """The windows after the warm-up. The first, which starts the loader, is steady only alone."""
    windows = [window for window in windows if not window.get("partial")] or windows
    if len(windows) < 2:
        return windows
    rates = [_pace([window]) for window in windows]
    threshold = WARM_SHARE * statistics.median(rates[len(rates) // 2 :])
    return windows[next(i for i in range(1, len(rates)) if rates[i] >= threshold) :]


def relative_error(windows: Sequence[Event]) -> float:
    """Two standard errors of the less certain rate, as a share of it. A stopping rule, not an interval."""
    if len(windows) < 2:
        return math.inf
    return max(_error(windows, _work), _error(windows, lambda window: window["samples"]))


def _error(windows: Sequence[Event], amount: Callable[[Event], int]) -> float:
    mean = sum(map(amount, windows)) / duration_s(windows)
    # The ratio estimator's variance, in which windows cut short by an evaluation count for little.
    residuals = [amount(w) - mean * (w["end"] - w["start"]) for w in windows]
    variance = sum(r * r for r in residuals) * len(windows) / (len(windows) - 1)
    return 2 * math.sqrt(variance) / (mean * duration_s(windows))


def is_settled(steady: Sequence[Event], tolerance: float) -> bool:
    """Whether there are enough steady windows, and their rate is known within `tolerance`."""
    return len(steady) >= MIN_SETTLED_WINDOWS and relative_error(steady) <= tolerance


def drift(steady: Sequence[Event]) -> float | None:
    """The last third's rate against the first third's, when they differ clearly; else None."""
    third = len(steady) // 3
    if third < 2:
        return None
    early, late = steady[:third], steady[-third:]
    change = _pace(late) / _pace(early) - 1
    noise = math.hypot(_error(early, _work), _error(late, _work))
    return change if abs(change) > max(DRIFT_LIMIT, noise) else None
