"""Turns a stopped worker's log into the trial's result."""

from pathlib import Path

from suite.core.errors import Lost, Refusal, is_disk_full
from suite.core.events import Event
from suite.core.files import flush_to_disk
from suite.core.observed import Link
from suite.core.result import Curves, Result
from suite.core.spec import TrialSpec
from suite.launch.process import Worker
from suite.outbox.artifacts import conclude, write_emissions, write_mllog
from suite.outbox.disk import unless_disk_full

Stop = KeyboardInterrupt | Refusal | None  # what cut a trial short from outside, if anything


def conclude_trial(
    opened: Result, spec: TrialSpec, worker: Worker, stop: Stop, network: Link
) -> tuple[Result, Curves]:
    """Completes the event log and the artifacts, as far as the disk allows, and summarizes them."""
    with unless_disk_full():
        worker.stop()
    unlogged = _stop_event(worker, stop)
    with unless_disk_full():
        while unlogged:
            worker.log.append(unlogged[0])
            unlogged.pop(0)
        if network:
            worker.log.emit("linked", **network)
        if spec.energy.wall_log:
            from suite.summary.wall import record_wall_power

            record_wall_power(Path(spec.energy.wall_log), worker.log, worker.events)
        flush_to_disk(worker.log.path)
        write_mllog(worker.directory, spec, worker.events)
    result, curves = conclude(spec, worker.events + unlogged, opened)
    with unless_disk_full():
        write_emissions(worker.directory, spec, result)
    return result, curves


def _stop_event(worker: Worker, stop: Stop) -> list[Event]:
    """The error event for a `stop`, if one is due. It outranks the errors that ranks logged since."""
    if isinstance(stop, Refusal) and not (is_disk_full(stop) and worker.has_finished):
        status, reason = "killed" if isinstance(stop, Lost) else "failed", str(stop)
    elif stop and not worker.has_finished:
        status, reason = "killed", "Stopped by Ctrl-C or a signal."
    else:
        return []
    now = worker.log.clock()
    return [{"event": "error", "t": now, "status": status, "reason": reason, "rank": None}]
