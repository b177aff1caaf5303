"""A measured stand-in for the peak of a device that has no listed one."""

import statistics
from collections.abc import Callable

from suite.core.events import Clock
from suite.core.protocols import Trainer

_SIZES = (256, 512, 1024, 2048, 4096, 8192)
_LONG_ENOUGH_S = 0.04
_REPEATS = 4
_EXCHANGES = 3


def measure_matmul_tflops(trainer: Trainer, clock: Clock) -> float | None:
    """The best rate of square matrix products, grown until one takes long enough to time."""
    best = 0.0
    for size in _SIZES:
        multiply = trainer.matmul(size)
        least_s = min(_time_s(multiply, trainer, clock) for _ in range(_REPEATS))
        if least_s > 0:
            best = max(best, 2 * size**3 / least_s / 1e12)
        if least_s >= _LONG_ENOUGH_S:
            break
    return best or None


def measure_exchange_s(trainer: Trainer, clock: Clock) -> float | None:
    """What the ranks need to add up one set of gradients, while they do nothing else."""
    if (exchange := trainer.exchange()) is None:
        return None
    times_s = [_time_s(exchange, trainer, clock) for _ in range(1 + _EXCHANGES)]
    return statistics.median(times_s[1:])  # the first also waits for the other ranks


def _time_s(queue_work: Callable[[], object], trainer: Trainer, clock: Clock) -> float:
    start = clock()
    queue_work()
    trainer.sync()
    return clock() - start
