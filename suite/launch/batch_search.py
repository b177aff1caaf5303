"""`batch_size=auto`: the largest batch that fits, and the fastest."""

from collections.abc import Callable
from dataclasses import dataclass

from suite.core.errors import Refusal
from suite.core.spec import BatchSearch

TIE_SHARE = 0.02  # a larger batch must be this much faster, since it also changes convergence
_BISECTIONS = 3
_MULTIPLE = 8  # matrix units want multiples of 8


@dataclass(frozen=True)
class SearchOutcome:
    fastest: int
    largest: int
    limited_by: str  # what ended the search
    throughput: dict[int, float | None]  # by batch size; None where it did not fit


def search(
    bounds: BatchSearch, train_samples: int, probe: Callable[[int], float | None], ranks: int = 1
) -> SearchOutcome:
    """`probe` gives a global batch's throughput in a fresh process, or None if memory ran out.

    `bounds` are of one device's batch.
    """
    largest, multiple = bounds.largest * ranks, _MULTIPLE * ranks
    ceiling = min(largest, max(1, train_samples // ranks) * ranks)
    rates: dict[int, float | None] = {}
    size, limited_by = min(bounds.smallest * ranks, ceiling), ""
    while not limited_by:
        rates[size] = rate = probe(size)
        if rate is None:
            limited_by = "memory"
        elif size == ceiling:
            limited_by = "batch_search.largest" if ceiling == largest else "the training set"
        elif 2 * size / rate > bounds.max_step_s:
            limited_by = "batch_search.max_step_s"
        size = min(2 * size, ceiling)
    if not any(rates.values()):
        raise Refusal(
            f"Not even a batch of {min(rates)} fits. Lower batch_search.smallest, or use a smaller model."
        )

    for _ in range(_BISECTIONS if limited_by == "memory" else 0):
        fits = max(size for size, rate in rates.items() if rate)
        too_large = min(size for size, rate in rates.items() if rate is None)
        if (middle := (fits + too_large) // 2 // multiple * multiple) <= fits:
            break
        rates[middle] = probe(middle)

    fitting = {size: rate for size, rate in rates.items() if rate}
    fastest = min(
        s for s, rate in fitting.items() if rate >= (1 - TIE_SHARE) * max(fitting.values())
    )
    return SearchOutcome(fastest, max(fitting), limited_by, dict(sorted(rates.items())))
