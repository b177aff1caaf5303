"""Runs a request's trials through Ray or Slurm."""

import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from functools import partial

from suite.cluster.dispatch import Dispatcher
from suite.config.request import Trial
from suite.core import stopping
from suite.core.errors import Unsupported
from suite.launch.resuming import note_skipped
from suite.launch.sweep import Sweep
from suite.outbox.keeper import StoreKeeper


class ClusterSweep(Sweep):
    """A sweep whose trials run side by side on a cluster's machines.

    Data and devices are checked where each trial lands, since this machine may have neither.
    """

    def _run_trials(self, trials: Iterable[tuple[int, Trial]]) -> None:
        keeper = self._keeper
        assert isinstance(keeper, StoreKeeper)
        # Ray prints its cluster's troubles, which must not land in the JSON.
        with redirect_stdout(sys.stderr):
            dispatcher = Dispatcher(self.request.launcher, self.request.config_dir, keeper)
            try:
                self._send(trials, dispatcher)
                keeper.warm_up()  # a store that is down shows now, and not after hours
                stopping.heed()
                for number, trial, delivery in dispatcher.deliveries():
                    result = delivery.result or self._refused(trial, delivery.why_refused)
                    self._record(number, trial, result)
                    keeper.flush()
                    stopping.heed()
            finally:
                for number, trial, result in dispatcher.close():
                    self._record(number, trial, result)

    def _send(self, trials: Iterable[tuple[int, Trial]], dispatcher: Dispatcher) -> None:
        lacking = []
        for number, trial in trials:
            name, on_cluster = self._name(number, trial), partial(dispatcher.fingerprint, trial)
            try:
                if done := self._finished.take(trial.spec, self.request.launcher.name, on_cluster):
                    note_skipped(name, done)
                    self._record(number, trial, done)
                else:
                    dispatcher.send(number, trial, name)
            except Unsupported as refusal:
                lacking.append((number, trial, refusal))
        for number, trial, lack in lacking:  # only now, so that a slow store delays no job
            self._record(number, trial, self._refused(trial, lack))
