"""Carries a trial's events into its checkpoint, and from there into the run that continues it."""

import json
import time
from collections.abc import Iterable
from typing import IO

from suite.core.events import Event, EventWriter

_KEPT = ("batch_search", "meter", "sample", "untrained", "clock_started", "resumed")
_TIMED = ("window", "evaluation", "checkpoint")
_EVENTS_PER_LINE = 2000  # a weekend's events are never all in the worker's memory
_METER_PATIENCE_S, _METER_POLL_S = 5.0, 0.005


def await_reading(events: EventWriter, offset: int, since: float) -> None:
    """Waits a few seconds for a meter sample from after the time `since`, past byte `offset`."""
    deadline = time.monotonic() + _METER_PATIENCE_S
    while time.monotonic() < deadline:
        with events.path.open("rb") as log:
            log.seek(offset)
            if any(e["event"] == "sample" and e["t"] >= since for e in _readable(log)):
                return
        time.sleep(_METER_POLL_S)


def copy_log(events: EventWriter, start: float, step: int, target: IO[bytes]) -> None:
    """Copies the log to `target`, with this checkpoint as its last event."""
    with events.path.open("rb") as log:
        target.writelines(line for line in log if line.endswith(b"\n"))
    now = events.clock()
    event = {"event": "checkpoint", "t": now, "start": start, "end": now, "step": step}
    target.write(json.dumps(event).encode() + b"\n")


def replay(copy: IO[bytes], events: EventWriter) -> None:
    """Logs a checkpoint's events as `earlier` events. Each holds a stretch of one part, on its clock."""
    part = 0
    held: list[Event] = []
    for event in _readable(copy):
        if event["event"] == "earlier":
            events.emit("earlier", part=event["part"], events=event["events"])
            part = event["part"] + 1
        elif event["event"] in (*_KEPT, *_TIMED):
            held.append(event)
        # The parts before this one were all replayed before its first window.
        if len(held) >= _EVENTS_PER_LINE and event["event"] in _TIMED:
            events.emit("earlier", part=part, events=held)
            held = []
    events.emit("earlier", part=part, events=held)


def _readable(lines: Iterable[bytes]) -> Iterable[Event]:
    """Skips a line that is still being written, or that a full disk has cut short."""
    for line in lines:
        try:
            yield json.loads(line)
        except ValueError:
            continue
