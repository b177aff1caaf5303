"""Copies a trial's part of a wall meter's log into its event log."""

import time
from bisect import bisect_left
from functools import cache
from pathlib import Path

from suite.core.errors import Refusal
from suite.core.events import Event, EventWriter, last
from suite.measure.wall_log import read_wall_log
from suite.summary.joining import joined

_PATIENCE_S = 15  # for the logger to write a reading from after the trial's end


@cache
def check_wall_log(path: Path) -> None:
    """Before any work: a log that cannot be read should not cost a trial."""
    read_wall_log(path)


def record_wall_power(path: Path, log: EventWriter, events: list[Event]) -> None:
    """Logs the readings that span the trial, or why there are none. It may wait for the last."""
    if not (started := last(events, "clock_started")):
        return
    end = time.time()
    # With the idle reading, and with the earlier parts of a resumed trial.
    start = started["unix_time"] - (started["t"] - joined(events)[0]["t"])
    try:
        while (readings := read_wall_log(path, (start, end)))[-1][0] < end:
            if time.time() >= end + _PATIENCE_S:
                break
            time.sleep(1)
    except Refusal as refusal:
        log.emit("wall_log", readings=[], problem=str(refusal))
        return
    times = [moment for moment, _ in readings]
    kept = readings[max(0, bisect_left(times, start) - 1) : bisect_left(times, end) + 1]
    log.emit("wall_log", readings=kept, problem=None)
