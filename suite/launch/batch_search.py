"""`batch_size=auto`: the largest batch that fits, and the fastest."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from suite.core.errors import Refusal
from suite.core.spec import BatchSearch, Protocol, TrialSpec
from suite.core.text import note
from suite.launch.nodes import Nodes
from suite.launch.process import Worker
from suite.measure.probes import probes_for
from suite.summary.summarize import summarize

TIE_SHARE = 0.02  # a larger batch must be this much faster, since it also changes convergence
_BISECTIONS = 3
_MULTIPLE = 8  # matrix units want multiples of 8


@dataclass(frozen=True)
class SearchOutcome:
    """What a search found. Sizes are global batches, and throughputs are in samples/s."""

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


def search_by_training(spec: TrialSpec, nodes: Nodes) -> SearchOutcome:
    """Searches for the batch of a staged `spec`, with a short trial for each size."""
    assert spec.batch_search
    probe = partial(_probe, spec, nodes, spec.batch_search.probe_s)
    finding = search(spec.batch_search, spec.prepared.train_samples, probe, spec.ranks)
    note(
        f"Fastest batch {finding.fastest}; largest tried that fits {finding.largest} (limited by {finding.limited_by})"
    )
    return finding


def _probe(spec: TrialSpec, nodes: Nodes, seconds: float, batch_size: int) -> float | None:
    protocol = Protocol(
        "throughput", window_s=seconds / 8, min_time_s=seconds / 2, max_time_s=seconds
    )
    # The rate does not depend on the learning rate, and a tiny one cannot diverge.
    recipe, energy = replace(spec.recipe, lr=1e-9), replace(spec.energy, idle_s=0)
    spec = replace(
        spec,
        batch_size=batch_size,
        protocol=protocol,
        recipe=recipe,
        energy=energy,
        target=None,
        profile=False,
        save=False,
    )
    with Worker(spec, nodes) as worker:
        worker.wait_until_ready()
        worker.train(spec, probes_for(spec.found_device), lambda _events: None)
        result, _ = summarize(spec, worker.events)
    # Node 0's figure decides, so that all nodes try the same sizes.
    status, reason, rate = nodes.share(
        [result.status, result.reason, result.metrics.get("throughput")]
    )[0]
    if status not in ("ok", "out_of_memory"):
        raise Refusal(f"The search for a batch size failed at {batch_size}: {reason}")
    rate = rate if status == "ok" else None
    note(f"Batch {batch_size}: {f'{rate:,.0f} samples/s' if rate else 'does not fit'}")
    return float(rate) if rate else None
