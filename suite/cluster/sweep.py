"""Runs a request's trials through Ray or Slurm."""

import sys
from contextlib import redirect_stdout

from suite.cluster.dispatch import Dispatcher
from suite.core import stopping
from suite.core.errors import Unsupported
from suite.launch.resuming import identified, note_skipped
from suite.launch.sweep import Outcomes, Sweep
from suite.outbox.keeper import StoreKeeper


class ClusterSweep(Sweep):
    """A sweep whose trials run side by side on a cluster's machines."""

    def _outcomes(self) -> Outcomes:
        """Data and devices are checked where each trial lands; this machine may have neither."""
        launcher, config_dir, keeper = self.request.launcher, self.request.config_dir, self._keeper
        assert isinstance(keeper, StoreKeeper)
        # Ray prints its cluster's troubles, which must not land in the JSON.
        with redirect_stdout(sys.stderr), Dispatcher(launcher, config_dir, keeper) as dispatcher:
            lacking = []
            for number, trial in enumerate(map(identified, self.request.trials)):
                if done := self._finished.take(trial.spec, launcher.name):
                    note_skipped(self._name(number, trial), done)
                    yield number, done
                    continue
                try:
                    dispatcher.send(number, trial, self._name(number, trial))
                except Unsupported as refusal:
                    lacking.append((number, trial, refusal))
            for number, trial, lack in lacking:
                yield number, self._refused(trial, lack)
            keeper.warm_up()  # a store that is down shows now, and not after hours
            stopping.heed()
            for number, trial, delivery in dispatcher.deliveries():
                if delivery.result is None:
                    assert delivery.refusal
                    yield number, self._refused(trial, delivery.refusal)
                    continue
                keeper.flush()
                yield number, delivery.result
