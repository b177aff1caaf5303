"""Work done ahead of its consumer, in threads, and delivered in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from itertools import count
from typing import Generic, TypeVar

In = TypeVar("In")
Out = TypeVar("Out")


def in_order(
    pool: Executor, function: Callable[[In], Out], items: Iterable[In], ahead: int
) -> Iterator[Out]:
    """Like `pool.map`, but at most `ahead` items beyond the current one, so any amount streams."""
    pending: deque[Future[Out]] = deque()
    for item in items:
        pending.append(pool.submit(function, item))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


class Prefetcher(Generic[Out]):
    """An endless feed of `make(first)`, `make(first + 1)`, and so on."""

    def __init__(self, make: Callable[[int], Out], workers: int, first: int = 0) -> None:
        self._pool = ThreadPoolExecutor(workers, thread_name_prefix="feed")
        self._submissions = (self._pool.submit(make, step) for step in count(first))
        self._pending = deque(next(self._submissions) for _ in range(workers + 1))

    def ready(self) -> bool:
        """Whether the next item is finished, so that `next` would not wait."""
        return self._pending[0].done()

    def __next__(self) -> Out:
        """The next item, once it is finished. Starts work on another."""
        batch = self._pending.popleft().result()
        self._pending.append(next(self._submissions))
        return batch

    def close(self) -> None:
        """Cancels the items that have not started, without waiting for those that have."""
        self._pool.shutdown(wait=False, cancel_futures=True)
