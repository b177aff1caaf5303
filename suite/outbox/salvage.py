"""The result of a trial whose supervisor died, from the files that it left."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from suite.core.errors import Refusal
from suite.core.events import Event, EventWriter, last, of_kind, read_events
from suite.core.spec import TrialSpec
from suite.outbox.artifacts import EVENTS_FILE, SPEC_FILE, conclude, write_emissions, write_mllog
from suite.outbox.disk import unless_disk_full
from suite.outbox.pending import PendingResult
from suite.summary.faults import first_cause, is_echo, next_attempt

_REASON = "The command that ran it was killed, or its machine went down."


def salvaged(entry: PendingResult) -> PendingResult:
    """The ended trial that the files imply. Nothing on disk is changed."""
    spec, events = _read(entry)
    if spec is None:
        result = replace(entry.result, status="killed", reason=_REASON)
        return PendingResult(entry.folder, result, {}, entry.result.started_at)
    result, curves = conclude(spec, events + _verdict(spec, entry.artifacts, events), entry.result)
    result.observed["recovered"] = True
    times = [moment for curve in curves.values() for _, moment, _ in curve]
    return PendingResult(entry.folder, result, curves, max(times, default=result.started_at))


def salvage(entry: PendingResult) -> PendingResult:
    """Like `salvaged`, but saves it, and completes the event log so that a replay agrees."""
    spec, events = _read(entry)
    log = EventWriter(entry.artifacts / EVENTS_FILE)
    with unless_disk_full():
        if spec and spec.energy.wall_log and not last(events, "wall_log"):
            from suite.summary.wall import record_wall_power

            record_wall_power(Path(spec.energy.wall_log), log, events)
        for event in _verdict(spec, entry.artifacts, events) if spec else []:
            log.append(event)
    entry = salvaged(entry)
    with unless_disk_full():
        if spec and last(events, "clock_started"):
            write_mllog(entry.artifacts, spec, read_events(log.path))
            write_emissions(entry.artifacts, spec, entry.result)
        entry.save()
    return entry


def _read(entry: PendingResult) -> tuple[TrialSpec | None, list[Event]]:
    """A power cut may have left either file empty, or none."""
    with suppress(OSError, ValueError, Refusal):
        spec = TrialSpec.read(entry.artifacts / SPEC_FILE)
        return spec, read_events(entry.artifacts / EVENTS_FILE)
    return None, []


def _verdict(spec: TrialSpec, artifacts: Path, events: list[Event]) -> list[Event]:
    """The error that the supervisor did not live to log. None for a trial that had finished."""
    if any("rank" in error for error in of_kind(events, "error")):
        return []
    others = artifacts.glob(f"ranks/*/{EVENTS_FILE}")
    logs = {0: events, **{int(path.parent.name): read_events(path) for path in others}}
    errors: list[Event] = [
        {**error, "rank": rank, "silent": False}
        for rank, log in logs.items()
        for error in of_kind(log, "error")
        if spec.processes == 1 or not is_echo(error)  # of the end of all ranks
    ]
    cause = first_cause(errors)
    if not cause and all(last(log, "finished") for log in logs.values()):
        return []
    verdict: Event = {"event": "error", "t": events[-1]["t"] if events else 0.0}
    if not cause or next_attempt(spec, cause):
        return [{**verdict, "status": "killed", "reason": _REASON, "rank": None}]
    who = f"Rank {cause['rank']}: " if spec.processes > 1 else ""
    reason = who + cause["reason"]
    return [{**verdict, "status": cause["status"], "reason": reason, "rank": cause["rank"]}]
