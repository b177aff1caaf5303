"""The event log: one JSON object per line, on disk as it happens.

The worker and its supervisor append to the same file. Every event has `event` (its kind) and `t`
(seconds on the machine's monotonic clock, which both processes share). docs/reference/formats.md lists
the kinds.
"""

import errno
import json
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from suite.core.observed import Found, Link

EVENTS_FORMAT = 1
_OPENING = b'{"event":'

Clock = Callable[[], float]
Kind = Literal[
    "started", "ready", "building", "compiled", "calibrated", "observed", "clock_started", "window",
    "evaluation", "checkpoint", "checkpoint_unused", "earlier", "resumed", "finished", "error",
    "launched", "batch_search", "meter", "idle", "sample", "wall_log", "linked", "node", "exited",
    "untrained", "command",
]  # fmt: skip
Counter = Literal["joules", "cpu_s"]  # the groups of running totals in a sample


class Component(TypedDict):
    """A part of the machine whose energy the meter follows."""

    method: str  # measured, estimated or unknown
    detail: str
    limit_w: float | None


class Fields(Found, Link, total=False):
    """What an event may hold. `ready` and `observed` hold `Found`, and `linked` holds `Link`."""

    t: float
    start: float  # this and `end` are seconds on the same clock as `t`
    end: float
    unix_time: float
    step: int
    elapsed_s: float
    format: int
    # calibrated
    flops_per_sample: float
    flops_as_run: float
    later_flops_per_sample: list[float]
    matmul_tflops: float | None
    exchange_s: float | None
    # window
    samples: int
    tokens: int
    steps: int
    phase: int
    data_wait_s: float
    recorder_s: float
    loss: float | None
    lr: float
    partial: bool  # of a script: the start of its first step was not seen
    # evaluation and untrained
    quality: float | None
    chance: float | None
    others: dict[str, float]
    # finished, error and exited
    stop: str
    peak_memory_gb: float
    host_memory_gb: float
    weights_bytes: int
    status: str
    reason: str
    rank: int | None
    silent: bool  # the rank died without logging an error
    returncode: int
    # meter, sample and wall_log
    components: dict[str, Component]
    remedy: str
    grid_g_per_kwh: float | None
    cores: int
    host_cpus: int | None
    joules: dict[str, float | None]  # running totals, by component
    cpu_s: dict[str, float | None]  # likewise, by whose time it is
    gpu: dict[str, Any]
    memory_gb: float  # the workers' resident memory
    readings: list[tuple[float, float]]  # Unix time, watts
    problem: str | None
    # earlier and node
    part: int
    number: int
    events: list["Event"]


class Event(Fields, total=False):
    """One line of the log."""

    event: Kind


class EventWriter:
    """Appends to a log that another process may be writing too."""

    def __init__(self, path: Path, clock: Clock = time.perf_counter) -> None:
        self.path = path
        self.clock = clock

    def emit(self, event: Kind, **fields: Unpack[Fields]) -> None:
        """Appends an event, which has the present time unless `fields` gives `t`."""
        self.append({"event": event, "t": self.clock(), **fields})

    def append(self, event: Event) -> None:
        """Appends an event as it is. Its kind must be its first key."""
        line = json.dumps(event) + "\n"
        # One append-mode write per line, so that two writers never interleave.
        descriptor = os.open(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
        try:
            if os.write(descriptor, data := line.encode()) < len(data):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self.path))
        finally:
            os.close(descriptor)


class EventReader:
    """Follows a log that may still be growing."""

    def __init__(self, path: Path, offset: int = 0) -> None:
        self.path = path
        self._offset = offset  # in bytes

    def read_new(self) -> list[Event]:
        """The events that have been written whole since the last call."""
        with self.path.open("rb") as file:
            file.seek(self._offset)
            text = file.read()
        whole_lines = text[: text.rfind(b"\n") + 1]
        self._offset += len(whole_lines)
        return list(parse_events(whole_lines.splitlines()))


def parse_events(lines: Iterable[bytes]) -> Iterator[Event]:
    """The events in a log's lines, without those that were cut short."""
    return filter(None, map(_event_in, lines))


def _event_in(line: bytes) -> Event | None:
    """A kill or a full disk may cut an event short. The next one then follows it on its line."""
    start = 0
    while start >= 0:
        with suppress(ValueError):
            event: Event = json.loads(line[start:])
            if isinstance(event, dict):
                return event
        start = line.find(_OPENING, start + 1)
    return None


def read_events(path: Path) -> list[Event]:
    """Every whole event in a log."""
    return EventReader(path).read_new()


def of_kind(events: Iterable[Event], kind: Kind) -> list[Event]:
    """The events of one kind, in order."""
    return [event for event in events if event["event"] == kind]


def last(events: Iterable[Event], kind: Kind) -> Event | None:
    """The last event of one kind, if there is any."""
    found = of_kind(events, kind)
    return found[-1] if found else None
