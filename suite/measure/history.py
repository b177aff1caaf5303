"""Carries a trial's events into its checkpoint, and from there into the run that continues it."""

import json
import time
from typing import IO

from suite.core.events import Event, EventReader, EventWriter, of_kind, parse_events

_KEPT = ("batch_search", "meter", "sample", "untrained", "clock_started", "resumed")
_TIMED = ("window", "evaluation", "checkpoint")
_EVENTS_PER_LINE = 2000  # a weekend's events are never all in the worker's memory
_METER_PATIENCE_S, _METER_POLL_S = 5.0, 0.005


def await_reading(events: EventWriter, offset: int, since: float) -> None:
    """Waits a few seconds for a meter sample from after the time `since`, past byte `offset`."""
    log, deadline = EventReader(events.path, offset), time.monotonic() + _METER_PATIENCE_S
    while time.monotonic() < deadline:
        if any(sample["t"] >= since for sample in of_kind(log.read_new(), "sample")):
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
    for event in parse_events(copy):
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
