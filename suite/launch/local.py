"""Runs a request's trials on this machine, one after another."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from suite.config.launcher import host_and_port
from suite.config.request import Trial
from suite.core.errors import Refusal, Unsupported
from suite.core.result import Result
from suite.core.text import note
from suite.launch import rendezvous
from suite.launch.nodes import Nodes
from suite.launch.placing import check_placed, placed, with_spec
from suite.launch.resuming import note_skipped
from suite.launch.sweep import Sweep
from suite.launch.trial import Interrupted, run_trial

# The spec's fields that this machine settles, and why it cannot run the cell, if it cannot.
_Placement = tuple[dict[str, Any], Refusal | None]
_NEEDS_MACHINES = (
    "nodes={} needs launcher=ray or launcher=slurm; or this command on each machine, with "
    "launcher.address=HOST:PORT of the first and launcher.node_rank=0, 1, ..."
)


class LocalSweep(Sweep):
    """With several nodes, each machine runs the same sweep, and they meet for each trial."""

    def _run_trials(self, trials: Iterable[tuple[int, Trial]]) -> None:
        # One for each cell, made before any trial runs. None if this node has no part in the cell.
        self._placements = [self._place(cell) for cell in self.request.cells]
        if not any(self._placements):
            node = self.request.launcher.node_rank
            raise Refusal(f"launcher.node_rank={node} needs nodes={node + 1} or more.")
        for number, trial in trials:
            if placement := self._placements[trial.cell]:
                found, refusal = placement
                trial = with_spec(trial, replace(trial.spec, **found))
                if self.count > 1:
                    note(self._name(number, trial))
                try:
                    self._record(number, trial, self._run_one(number, trial, refusal))
                except Interrupted as stop:
                    self._record(number, trial, stop.result)
                    raise

    def _place(self, cell: Trial) -> _Placement | None:
        spec, refusal = cell.spec, None
        if spec.nodes <= self.request.launcher.node_rank:
            return None
        is_alone = spec.nodes == 1 or not self.request.launcher.address
        try:
            if is_alone and spec.nodes > 1:
                raise Unsupported(_NEEDS_MACHINES.format(spec.nodes))
            spec = placed(cell, self.request.config_dir).spec
            check_placed(spec)
        except Refusal as found:
            # With several nodes, the others must be told.
            if is_alone and not (self.request.is_sweep and isinstance(found, Unsupported)):
                raise
            refusal = found
        return {"device": spec.device, "system": spec.system, "threads": spec.threads}, refusal

    def _run_one(self, number: int, trial: Trial, refusal: Refusal | None) -> Result:
        try:
            with self._meet(number, trial.spec.nodes) as nodes:
                if done := self._finished.take_together(trial.spec, nodes):
                    note_skipped("This trial", done)
                    return done
                if refusal:
                    raise refusal
                return run_trial(trial, self._keeper, nodes)
        except Refusal as late:
            return self._refused(trial, late)

    def _meet(self, number: int, count: int) -> Nodes:
        launcher = self.request.launcher
        if count == 1 or not launcher.address:
            return Nodes()
        # A node that sits some trials out cannot know how long they take.
        patience_s = launcher.patience if all(self._placements) else math.inf
        address, meeting = host_and_port(launcher.address), f"trial {number}"
        if launcher.node_rank:
            note(f"Joining node 0 at {launcher.address}")
            return rendezvous.join(address, launcher.node_rank, count, meeting, patience_s)
        listener = rendezvous.listen(*address)
        note(f"Waiting for {count - 1} more node(s) at {launcher.address}")
        return rendezvous.welcome(listener, count, meeting, patience_s)
