"""Supervises one trial on this machine, from the device check to its kept result.

With several nodes, each runs this same code on its own machine, and node 0 keeps the result.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from suite.config.request import Trial
from suite.core import stopping
from suite.core.errors import Refusal, disk_full_reason, is_disk_full
from suite.core.events import Event
from suite.core.files import flush_to_disk
from suite.core.result import Curves, Result
from suite.core.spec import Protocol, TrialSpec
from suite.core.text import note
from suite.launch import batch_search
from suite.launch.nodes import Nodes
from suite.launch.placing import check_nodes_agree, holding_devices
from suite.launch.process import Worker
from suite.launch.progress import Progress
from suite.measure.probes import probes_for
from suite.outbox.artifacts import conclude, write_mllog, write_setting
from suite.outbox.disk import unless_disk_full
from suite.outbox.keeper import Keeper, status_of
from suite.summary.faults import parts_to_try
from suite.summary.summarize import requested, summarize


class Interrupted(KeyboardInterrupt):
    """The user stopped a trial, and what it had measured is kept."""

    def __init__(self, result: Result) -> None:
        self.result = result


def run_trial(trial: Trial, keeper: Keeper, nodes: Nodes) -> Result:
    """Runs a placed trial. Raises a Refusal only while nothing is kept."""
    check_nodes_agree(trial.spec, nodes)
    with ExitStack() as stack:
        stack.enter_context(_refusing_a_full_disk())
        network = stack.enter_context(holding_devices(trial.spec, nodes))
        artifacts = stack.enter_context(keeper.workspace())

        def new_worker(spec: TrialSpec) -> Worker:
            return stack.enter_context(Worker(spec, nodes, artifacts))

        worker = new_worker(trial.spec)
        # These imports take seconds, and so does the worker's of its framework.
        _load_energy_models(trial.spec)
        keeper.warm_up()
        from suite.data.prepare import stage
        from suite.launch.checkpointing import discard_checkpoints, with_checkpoints
        from suite.trainers.own import check_outputs

        ready = worker.wait_until_ready()
        spec = stage(trial.spec)
        check_outputs(spec, ready.get("outputs"))  # of a user's own network
        check_nodes_agree(spec, nodes)
        spec = stack.enter_context(with_checkpoints(spec, nodes))
        if spec.batch_search:
            worker.stop()
            finding = _search(spec, nodes)
            spec = replace(spec, batch_size=finding.fastest)
            worker = new_worker(spec)
            worker.wait_until_ready()
            worker.log.emit("batch_search", **asdict(finding))

        worker.assign(spec)
        write_setting(artifacts, spec, trial.config, ready.get("libraries", {}))
        opened = replace(requested(spec), command=trial.command)
        keeper.start(opened, artifacts)
        stop: KeyboardInterrupt | Refusal | None = None
        try:
            with _refusing_a_full_disk():
                while parts := _train(worker, spec, nodes):
                    note(
                        f"Out of memory; keeping the batch of {spec.batch_size} by adding up {parts} parts"
                    )
                    spec = replace(spec, accumulate=parts)
                    worker = new_worker(spec)
                    worker.wait_until_ready()
                worker.gather()
        except (KeyboardInterrupt, Refusal) as found:
            stop = found
            nodes.leave()
        with stopping.deferred():
            result, curves = _conclude(opened, spec, worker, stop, network)
            keeper.end(result, curves, artifacts)
        with suppress(Refusal):  # the nodes that are left report what they saw themselves
            told = nodes.share(None if nodes.number else result.to_json())[0]
            result = Result.from_json(told) if nodes.number else result
        discard_checkpoints(spec, result)
    if isinstance(stop, KeyboardInterrupt):
        raise Interrupted(result)
    return result


@contextmanager
def _refusing_a_full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if not is_disk_full(error):
            raise
        raise Refusal(disk_full_reason(error.filename)) from None


def _load_energy_models(spec: TrialSpec) -> None:
    """Making probes loads CodeCarbon, and has it find the hardware once for all later ones."""
    probes_for(spec.found_device)


def _train(worker: Worker, spec: TrialSpec, nodes: Nodes) -> int | None:
    """Trains; if memory ran out and the batch may be split further, gives the parts to try next."""
    nodes.share(None)  # node 0 has been opening the store, and idle power is read on all at once
    with Progress(spec) as progress:
        fault = worker.train(spec, probes_for(spec.found_device), progress.update)
    return parts_to_try(spec, fault)


def _search(spec: TrialSpec, nodes: Nodes) -> batch_search.SearchOutcome:
    assert spec.batch_search
    finding = batch_search.search(
        spec.batch_search,
        spec.prepared.train_samples,
        lambda size: _probe(spec, nodes, size),
        spec.ranks,
    )
    note(
        f"Fastest batch {finding.fastest}; largest tried that fits {finding.largest} (limited by {finding.limited_by})"
    )
    return finding


def _probe(spec: TrialSpec, nodes: Nodes, batch_size: int) -> float | None:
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
    with Worker(spec, nodes) as worker:
        worker.wait_until_ready()
        worker.train(spec, probes_for(spec.found_device), lambda _events: None)
        result, _ = summarize(spec, worker.events)
    # Node 0's figure decides, so that all nodes try the same sizes.
    status, reason, rate = nodes.share(
        [result.status, result.reason, result.metrics.get("throughput")]
    )[0]
    if status not in ("ok", "out_of_memory"):
        raise Refusal(f"The search for a batch size failed at {batch_size}: {reason}")
    rate = rate if status == "ok" else None
    note(f"Batch {batch_size}: {f'{rate:,.0f} samples/s' if rate else 'does not fit'}")
    return float(rate) if rate else None


def _conclude(
    opened: Result,
    spec: TrialSpec,
    worker: Worker,
    stop: KeyboardInterrupt | Refusal | None,
    network: dict[str, Any],
) -> tuple[Result, Curves]:
    """Completes the event log and the artifacts, as far as the disk allows."""
    with unless_disk_full():
        worker.stop()
    unlogged = _verdict(worker, stop)
    with unless_disk_full():
        while unlogged:
            worker.log.emit(**unlogged[0])
            unlogged.pop(0)
        if network:
            worker.log.emit("linked", **network)
        if spec.energy.wall_log:
            from suite.summary.wall import record_wall_power

            record_wall_power(Path(spec.energy.wall_log), worker.log, worker.events)
        flush_to_disk(worker.log.path)
        write_mllog(worker.directory, spec, worker.events)
    return conclude(spec, worker.events + unlogged, opened)


def _verdict(worker: Worker, stop: KeyboardInterrupt | Refusal | None) -> list[Event]:
    """No rank is to blame for a stop, whatever errors they have logged since."""
    if isinstance(stop, Refusal) and not (is_disk_full(stop) and worker.has_finished):
        status, reason = "killed" if status_of(stop) == "killed" else "failed", str(stop)
    elif stop and not worker.has_finished:
        status, reason = "killed", "Stopped by Ctrl-C or a signal."
    else:
        return []
    now = worker.log.clock()
    return [{"event": "error", "t": now, "status": status, "reason": reason, "rank": None}]
