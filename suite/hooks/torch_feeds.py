"""What a script's DataLoaders have delivered, and how long it waited for them."""

from __future__ import annotations

import math
import threading
from collections import deque
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from .stopwatch import now

_MOST_UNUSED = 4096  # batches that were fetched and not trained on yet


class Feed:
    """One DataLoader. Its sampler says how many samples a batch has, whatever their layout."""

    def __init__(self) -> None:
        self.unused: deque[int] = deque(maxlen=_MOST_UNUSED)  # the batches' sizes
        self.asked_at = -math.inf  # when the script began to wait for the batch at hand
        self.wait_s = 0.0
        self.batch_size = 0  # 0 where the loader does not know it
        self.samples_left = 0
        self.call_began = 0.0


class Feeds:
    """All of a process's loaders, and which of them it trains on."""

    def __init__(self) -> None:
        self.latest: Feed | None = None
        self.training: Feed | None = None
        self.last_work = 0.0  # when the last step ended, or the last evaluation batch began
        self._of: WeakKeyDictionary[Any, Feed] = WeakKeyDictionary()  # by loader, and by iterator

    def starting(self, loader: Any) -> None:
        """An epoch is about to start."""
        feed = self._of.setdefault(loader, Feed())
        feed.asked_at = feed.call_began = now()
        feed.unused.clear()
        feed.batch_size = 0
        with suppress(TypeError):  # the sampler of an IterableDataset has no length
            feed.samples_left, feed.batch_size = len(loader.sampler), loader.batch_size or 0

    def started(self, loader: Any, iterator: Any) -> None:
        """Its workers have been started."""
        feed = self._of[iterator] = self._of[loader]
        _add_wait(feed)

    def fetching(self, iterator: Any) -> Feed | None:
        """A batch is asked for."""
        if feed := self._of.get(iterator):
            feed.call_began = now()
            if feed.asked_at < self.last_work:
                feed.asked_at = feed.call_began
        return feed

    def fetched(self, iterator: Any) -> None:
        """It has arrived."""
        if feed := self._of.get(iterator):
            self.latest = feed
            _add_wait(feed)
            if feed.batch_size and feed.samples_left > 0:
                feed.unused.append(min(feed.batch_size, feed.samples_left))
                feed.samples_left -= feed.batch_size

    def ended(self, iterator: Any) -> None:
        """The epoch had no batch left."""
        if feed := self._of.get(iterator):
            feed.asked_at = -math.inf

    def evaluated(self) -> None:
        """The batch at hand went into an evaluation."""
        self.last_work = now()
        if self.latest and self.latest is not self.training:
            self.latest.unused.clear()
            self.latest.wait_s = 0.0

    @property
    def asked_at(self) -> float | None:
        """When the batch at hand was asked for, if that was after all other work."""
        feed = self.latest
        return feed.asked_at if feed and feed.asked_at >= self.last_work else None

    def take(self, most: int) -> tuple[int, int]:
        """The samples and batches behind a backward pass: one batch, or as many as fit in `most`."""
        if not (self.training and self.training.unused) and self.latest and self.latest.unused:
            self.training = self.latest
        self.training = self.training or self.latest
        samples = batches = 0
        unused = self.training.unused if self.training else deque()
        while unused and (not batches or samples + unused[0] <= most):
            samples, batches = samples + unused.popleft(), batches + 1
        return samples, batches

    def take_wait_s(self) -> float | None:
        """How long the script has waited for its training data since the last call."""
        if not self.training:
            return None
        wait_s, self.training.wait_s = self.training.wait_s, 0.0
        return wait_s


def is_main_thread() -> bool:
    """A loader that another thread reads ahead keeps nobody waiting."""
    return threading.current_thread() is threading.main_thread()


def _add_wait(feed: Feed) -> None:
    if is_main_thread():
        feed.wait_s += now() - feed.call_began
