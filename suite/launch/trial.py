"""Supervises one trial on this machine, from the device check to its stored result."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from suite.analysis.summarize import requested, summarize
from suite.config.request import Trial
from suite.core.errors import Refusal, Unsupported
from suite.core.result import Result
from suite.core.spec import Protocol, TrialSpec
from suite.launch import batch_search
from suite.launch.artifacts import write_artifacts
from suite.launch.locks import sole_use
from suite.launch.process import Worker
from suite.measure.meter import probes_for
from suite.report.progress import Progress, note

if TYPE_CHECKING:
    from suite.store.tracking import Store

# Opens the store, and gives the id of the sweep's parent run if there is one.
OpenStore = Callable[[], tuple["Store", str | None]]


class Interrupted(KeyboardInterrupt):
    """The user stopped a trial, and what it had measured is stored."""

    def __init__(self, result: Result) -> None:
        self.result = result


def run_trial(trial: Trial, open_store: OpenStore, warm_up: Callable[[], object]) -> Result:
    """Raises a Refusal only while nothing is stored. `warm_up` runs while the framework loads."""
    with sole_use(trial.spec.found_device), ExitStack() as workers:
        worker = workers.enter_context(Worker(trial.spec))
        probes_for(trial.spec.found_device)
        warm_up()
        from suite.data.prepare import stage

        worker.wait_until_ready()
        spec = stage(trial.spec)
        if spec.batch_search:
            worker.stop()
            finding = batch_search.search(
                spec.batch_search, spec.prepared.train_samples, lambda size: _probe(spec, size)
            )
            note(
                f"Fastest batch {finding.fastest}; largest tried that fits {finding.largest} (limited by {finding.limited_by})"
            )
            spec = replace(spec, batch_size=finding.fastest)
            worker = _ready_worker(spec, workers)
            worker.log.emit("batch_search", **asdict(finding))

        store, sweep_id = open_store()
        opened = replace(requested(spec), sweep_id=sweep_id, command=trial.command)
        store.start_trial(opened)
        interrupted = False
        try:
            while parts := _train(worker, spec):
                note(
                    f"Out of memory; keeping the batch of {spec.batch_size} by adding up {parts} parts"
                )
                spec = replace(spec, accumulate=parts)
                worker = _ready_worker(spec, workers)
        except KeyboardInterrupt:
            interrupted = True
            worker.log.emit("error", status="killed", reason="Stopped by Ctrl-C or a signal.")
        except Refusal as refusal:
            worker.log.emit("error", status="failed", reason=str(refusal))
        result = _store(store, opened, trial, spec, worker)
    if interrupted:
        raise Interrupted(result)
    return result


def store_refused(trial: Trial, refusal: Refusal, open_store: OpenStore) -> Result:
    """In a sweep, a cell that cannot run stays visible."""
    status = "unsupported" if isinstance(refusal, Unsupported) else "failed"
    store, sweep_id = open_store()
    result = replace(
        requested(trial.spec, status, str(refusal)), sweep_id=sweep_id, command=trial.command
    )
    store.start_trial(result)
    with tempfile.TemporaryDirectory() as folder:
        write_artifacts(Path(folder), trial.spec, trial.config, result, [])
        store.end_trial(result, artifacts=Path(folder))
    return result


def _ready_worker(spec: TrialSpec, workers: ExitStack) -> Worker:
    worker = workers.enter_context(Worker(spec))
    worker.wait_until_ready()
    return worker


def _train(worker: Worker, spec: TrialSpec) -> int | None:
    """Trains; if memory ran out and the batch may be split further, gives the parts to try next."""
    with Progress(spec) as progress:
        worker.train(spec, probes_for(spec.found_device), progress.update)
    if spec.accumulate_to_fit and summarize(spec, worker.events)[0].status == "out_of_memory":
        return batch_search.next_accumulation(spec.batch_size, spec.accumulate)
    return None


def _probe(spec: TrialSpec, batch_size: int) -> float | None:
    assert spec.batch_search
    seconds = spec.batch_search.probe_s
    protocol = Protocol(
        "throughput", window_s=seconds / 8, min_time_s=seconds / 2, max_time_s=seconds
    )
    # The rate does not depend on the learning rate, and a tiny one cannot diverge.
    recipe, energy = replace(spec.recipe, lr=1e-9), replace(spec.energy, idle_s=0)
    spec = replace(
        spec,
        batch_size=batch_size,
        protocol=protocol,
        recipe=recipe,
        energy=energy,
        target=None,
        profile=False,
    )
    with Worker(spec) as worker:
        worker.wait_until_ready()
        worker.train(spec, probes_for(spec.found_device), lambda _events: None)
        result, _ = summarize(spec, worker.events)
    if result.status not in ("ok", "out_of_memory"):
        raise Refusal(f"The search for a batch size failed at {batch_size}: {result.reason}")
    rate = result.metrics["throughput"] if result.status == "ok" else None
    note(f"Batch {batch_size}: {f'{rate:,.0f} samples/s' if rate else 'does not fit'}")
    return rate


def _store(store: "Store", opened: Result, trial: Trial, spec: TrialSpec, worker: Worker) -> Result:
    worker.stop()
    if spec.energy.wall_log:
        from suite.measure.wall import record_wall_power

        record_wall_power(Path(spec.energy.wall_log), worker.log, worker.events)
    result, curves = summarize(spec, worker.events)
    kept = ("run_id", "started_at", "sweep_id", "command")
    result = replace(result, **{name: getattr(opened, name) for name in kept})
    write_artifacts(worker.directory, spec, trial.config, result, worker.events)
    try:
        store.end_trial(result, curves, worker.directory)
    except Refusal as refusal:
        worker.keep_files = True
        result.status, result.reason = (
            "failed",
            f"{refusal} The result and its events are in {worker.directory}.",
        )
    return result
