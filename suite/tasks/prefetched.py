"""The base of the built-in tasks, whose training batches are made ahead of the step, in threads."""

from collections.abc import Callable
from typing import Any

from suite.core.protocols import Task
from suite.data.prefetch import Prefetcher


class PrefetchedTask(Task):
    """A task whose feed makes batches in threads, and passes each through `finish_batch`."""

    # A trainer may replace this, to do its own work on (loaded batch, step) in the feed's threads
    # and so keep that work out of the step.
    finish_batch: Callable[[Any, int], Any] = staticmethod(lambda batch, _step: batch)

    def prefetched(self, make: Callable[[int], Any], workers: int, first: int) -> Prefetcher[Any]:
        """An endless feed of `make(step)`, from step `first` on."""
        return Prefetcher(lambda step: self.finish_batch(make(step), step), workers, first)
