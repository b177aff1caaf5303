"""Supervises one trial on this machine, from the device check to its kept result.

With several nodes, each runs this same code on its own machine, and node 0 keeps the result.
"""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path

from suite.config.request import Trial
from suite.core import stopping
from suite.core.errors import Refusal, disk_full_reason, is_disk_full
from suite.core.events import Event
from suite.core.result import Result
from suite.core.spec import TrialSpec
from suite.core.text import doing, note
from suite.hardware.power import Probe
from suite.launch.batch_search import search_by_training
from suite.launch.concluding import Stop, conclude_trial
from suite.launch.nodes import Nodes
from suite.launch.placing import check_nodes_agree, holding_devices
from suite.launch.process import Worker
from suite.launch.progress import Progress
from suite.measure.probes import probes_for
from suite.outbox.artifacts import write_setting
from suite.outbox.keeper import Keeper
from suite.summary.faults import next_attempt
from suite.summary.summarize import requested


class Interrupted(KeyboardInterrupt):
    """The user stopped a trial, and what it had measured is kept."""

    def __init__(self, result: Result) -> None:
        self.result = result


def run_trial(trial: Trial, keeper: Keeper, nodes: Nodes) -> Result:
    """Runs a placed trial, and gives its result to `keeper`.

    Raises a Refusal only before the trial has a run, and Interrupted once its result is kept.
    """
    check_nodes_agree(trial.spec, nodes)
    with ExitStack() as stack:
        stack.enter_context(_refusing_a_full_disk())
        network = stack.enter_context(holding_devices(trial.spec, nodes))
        artifacts = stack.enter_context(keeper.workspace())
        run = _Run(trial.spec, nodes, artifacts, stack)
        with doing("Loading the framework and the data, and opening the store"):
            libraries = run.prepare(keeper)
        write_setting(artifacts, run.spec, trial.config, libraries)
        opened = replace(requested(run.spec), command=trial.command)
        keeper.start(opened, artifacts)
        stop = run.train()
        with stopping.deferred(), doing("Storing the result"):
            result, curves = conclude_trial(opened, run.spec, run.worker, stop, network)
            keeper.copy_out(trial, result, artifacts)
            keeper.end(result, curves, artifacts)
        result = _result_of_node_0(result, nodes)
        run.discard_checkpoints(result)
    if isinstance(stop, KeyboardInterrupt):
        raise Interrupted(result)
    return result


class _Run:
    """A trial's spec and worker. Both are replaced when the batch is searched for, or split."""

    def __init__(self, spec: TrialSpec, nodes: Nodes, artifacts: Path, stack: ExitStack) -> None:
        """Starts the first worker. Workers and checkpoint locks last until `stack` closes."""
        self._nodes, self._artifacts, self._stack = nodes, artifacts, stack
        self._start_worker(spec)

    def _start_worker(self, spec: TrialSpec) -> None:
        self.spec = spec
        self.worker = self._stack.enter_context(Worker(spec, self._nodes, self._artifacts))

    def prepare(self, keeper: Keeper) -> dict[str, str]:
        """Settles the data, checkpoint folder and batch. Returns the worker's library versions."""
        # These imports take seconds, so they run while the worker imports its framework.
        self._probes()  # loads CodeCarbon, which finds the hardware once
        keeper.warm_up()
        if self.spec.script:  # it brings its own data and batch
            self.worker.wait_until_ready()
            return {}
        from suite.data.prepare import stage
        from suite.launch.checkpointing import with_checkpoints
        from suite.trainers.own import check_outputs

        ready = self.worker.wait_until_ready()
        spec = stage(self.spec)
        check_outputs(spec, ready.get("outputs"))  # of a user's own network
        check_nodes_agree(spec, self._nodes)
        self.spec = self._stack.enter_context(with_checkpoints(spec, self._nodes))
        if self.spec.batch_search:
            self.worker.stop()
            outcome = search_by_training(self.spec, self._nodes)
            self._start_worker(replace(self.spec, batch_size=outcome.fastest))
            self.worker.wait_until_ready()
            self.worker.log.emit("batch_search", **asdict(outcome))
        self.worker.assign(self.spec)
        return dict(ready.get("libraries", {}))

    def train(self) -> Stop:
        """Trains, and again with less memory whenever that runs out."""
        try:
            with _refusing_a_full_disk():
                while leaner := next_attempt(self.spec, self._attempt()):
                    how = (
                        f"by adding up {leaner.accumulate} parts"
                        if leaner.accumulate > self.spec.accumulate
                        else "with activation checkpointing"
                    )
                    note(f"Out of memory; keeping the batch of {self.spec.batch_size} {how}")
                    self._start_worker(leaner)
                    self.worker.wait_until_ready()
                self.worker.gather()
        except (KeyboardInterrupt, Refusal) as stop:
            self._nodes.leave()
            return stop
        return None

    def discard_checkpoints(self, result: Result) -> None:
        """Call it once the result is kept. A run that diverged would only diverge again."""
        if self.spec.checkpoint_dir and (result.completed or result.status == "diverged"):
            shutil.rmtree(self.spec.checkpoint_dir, ignore_errors=True)

    def _attempt(self) -> Event | None:
        """Lets the current worker train, and returns its fault, if any."""
        # This waits for node 0 to open the store, so that all read idle power at once.
        self._nodes.share(None)
        if self.spec.script:  # its own output shows how far it is
            note(f"Measuring {self.spec.model.name} on {self.spec.found_device.name}")
            return self.worker.train(self.spec, self._probes(), lambda _events: None)
        with Progress(self.spec) as progress:
            return self.worker.train(self.spec, self._probes(), progress.update)

    def _probes(self) -> list[Probe]:
        return probes_for(self.spec.found_device, self.spec.energy)


def _result_of_node_0(ours: Result, nodes: Nodes) -> Result:
    """Node 0's result covers all nodes. If it is gone, each node reports what it saw itself."""
    with suppress(Refusal):
        told = nodes.share(None if nodes.number else ours.to_json())[0]
        return Result.from_json(told) if nodes.number else ours
    return ours


@contextmanager
def _refusing_a_full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if not is_disk_full(error):
            raise
        raise Refusal(disk_full_reason(error.filename)) from None
