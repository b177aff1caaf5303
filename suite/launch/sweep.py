"""Runs a request's trials on this machine. In a sweep, no cell's failure stops the rest."""

import math
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from suite.config.launcher import host_and_port
from suite.config.request import Request, Trial
from suite.core import stopping
from suite.core.errors import Lost, Refusal, Unsupported
from suite.core.result import Result
from suite.core.text import note
from suite.launch import rendezvous
from suite.launch.nodes import Nodes
from suite.launch.placing import check_placed, placed, with_spec
from suite.launch.resuming import Finished, identified, note_skipped
from suite.launch.trial import Interrupted, run_trial
from suite.outbox.keeper import Keeper, StoreKeeper, keep_refused
from suite.outbox.pending import pending_root
from suite.store.location import Location

if TYPE_CHECKING:
    from suite.store.tracking import Store

Outcomes = Generator[tuple[int, Result], None, None]  # by the trial's number
_NEEDS_MACHINES = (
    "nodes={} needs launcher=ray or launcher=slurm; or this command on each machine, with "
    "launcher.address=HOST:PORT of the first and launcher.node_rank=0, 1, ..."
)


class Sweep:
    """One command's trials. A single trial is a sweep without a parent run."""

    def __init__(self, request: Request, command: str, location: Location | None = None) -> None:
        self.request, self.location = request, location or Location.resolve()
        self.interrupted = False
        self.is_stored = True  # else something waits on disk
        self._count, self._node = len(request.trials), request.launcher.node_rank
        self._results: dict[int, Result] = {}
        self._is_whole = False
        self._sweep_command = command if request.is_sweep or self._count > 1 else None
        self._keeper = Keeper()
        self._finished = Finished(self.location)

    @property
    def results(self) -> list[Result]:
        """In the request's order, whichever ended first."""
        return [self._results[number] for number in sorted(self._results)]

    @property
    def status(self) -> str:
        if self.interrupted:
            return "killed"
        return "ok" if self._is_whole and all(r.completed for r in self.results) else "failed"

    def run(self, on_result: Callable[[str, Result], None] = lambda _name, _result: None) -> None:
        is_here = self.request.launcher.name == "local"
        if not self._node:
            experiment = self.request.trials[0].spec.experiment
            self._keeper = StoreKeeper(self.location, experiment, self._sweep_command)
        try:
            with closing(self._outcomes()) as outcomes:
                for number, result in outcomes:
                    self._results[number] = result
                    on_result("" if is_here else f"[{number + 1}/{self._count}]", result)
                    stopping.heed()
            self._is_whole = True
        except KeyboardInterrupt as stop:
            self.interrupted = True
            if isinstance(stop, Interrupted):
                self._results[self._count] = stop.result
        finally:
            self._close()

    def _close(self) -> None:
        if not isinstance(keeper := self._keeper, StoreKeeper):
            return
        self.is_stored = False
        try:
            self.is_stored = keeper.close(self.status)
        finally:
            if not self.is_stored:
                note(
                    f"{keeper.waiting} result(s) wait in {pending_root(self.location)}. The next "
                    "command that opens this store will upload them, such as: suite runs"
                )

    @property
    def stored_parent(self) -> "tuple[Store, str] | None":
        """The store and the id of the sweep's own run, once the sweep has ended and is stored."""
        has_ended = self._is_whole or self.interrupted  # rather than been refused
        uploader = self._keeper.uploader if isinstance(self._keeper, StoreKeeper) else None
        if self.is_stored and has_ended and uploader and uploader.parent_id:
            return uploader.store, uploader.parent_id
        return None

    def _name(self, number: int, trial: Trial) -> str:
        return f"[{number + 1}/{self._count}] {trial.command.removeprefix('python -m suite ')}"

    def _refused(self, trial: Trial, refusal: Refusal) -> Result:
        """A single run is refused as a whole, unless it was lost after it had been sent."""
        was_sent = isinstance(refusal, Lost) and self.request.launcher.name != "local"
        if not (self.request.is_sweep or self._results or was_sent):
            raise refusal
        return keep_refused(trial, refusal, self._keeper)

    def _outcomes(self) -> Outcomes:
        checked = [self._check(cell) for cell in self.request.cells]
        if not any(checked):
            raise Refusal(f"launcher.node_rank={self._node} needs nodes={self._node + 1} or more.")
        # A node that sits some trials out cannot know how long they take.
        patience_s = self.request.launcher.patience if all(checked) else math.inf
        for number, trial in enumerate(map(identified, self.request.trials)):
            if cell := checked[trial.cell]:
                found, refusal = cell
                trial = with_spec(trial, replace(trial.spec, **found))
                if self._count > 1:
                    note(self._name(number, trial))
                yield number, self._run_one(number, trial, refusal, patience_s)

    def _check(self, cell: Trial) -> tuple[dict[str, Any], Refusal | None] | None:
        """What can be known before any work, once for all of a cell's repeats.

        Gives what was found on this machine and why it will not do; None if it has no part in it.
        """
        spec, refusal = cell.spec, None
        if spec.nodes <= self._node:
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

    def _run_one(
        self, number: int, trial: Trial, refusal: Refusal | None, patience_s: float
    ) -> Result:
        try:
            with self._meet(number, trial.spec.nodes, patience_s) as nodes:
                if done := self._finished.take_together(trial.spec, nodes):
                    note_skipped("This trial", done)
                    return done
                if refusal:
                    raise refusal
                return run_trial(trial, self._keeper, nodes)
        except Refusal as late:
            return self._refused(trial, late)

    def _meet(self, number: int, count: int, patience_s: float) -> Nodes:
        if count == 1 or not self.request.launcher.address:
            return Nodes()
        address, meeting = host_and_port(self.request.launcher.address), f"trial {number}"
        if self._node:
            note(f"Joining node 0 at {self.request.launcher.address}")
            return rendezvous.join(address, self._node, count, meeting, patience_s)
        listener = rendezvous.listen(*address)
        note(f"Waiting for {count - 1} more node(s) at {self.request.launcher.address}")
        return rendezvous.welcome(listener, count, meeting, patience_s)
