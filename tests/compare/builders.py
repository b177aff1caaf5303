from itertools import count

from suite.core.result import Caveat, Result
from tests.support.results import measured

NEVER = None
BUSY = {"warnings": [Caveat("contended", "Other work took 2 of 2 cores.")]}
_clock = count(1_700_000_000)


def trial(**values):
    return measured(**{"started_at": float(next(_clock)), **values})


def rates(*values, **labels):
    return [trial(**{"throughput": v, "seed": seed, **labels}) for seed, v in enumerate(values)]


def about(rate, **labels):
    """Three repeats within 1% of the rate."""
    return rates(rate * 0.99, rate, rate * 1.01, **labels)


def to_target(*seconds, **labels):
    outcomes = [
        {"status": "target_missed"} if s is NEVER else {"time_to_accuracy_s": s} for s in seconds
    ]
    common = {"protocol": "full", "target": 0.9}
    return [
        trial(**{**common, "throughput": 100 + seed, "seed": seed, **outcome, **labels})
        for seed, outcome in enumerate(outcomes)
    ]


def capped(seconds, **labels):
    """A try at the target that max_time stopped."""
    return to_target(NEVER, train_s=seconds, warnings=[Caveat("time_capped", "Cut.")], **labels)


def stopped(status, **labels):
    """A trial that ended before it learned all of its labels."""
    gaps = {"compile": None, "observed": {}, "reason": "the cause"}
    if status == "unsupported":
        gaps |= {"system": None, "feed": None, "data_fingerprint": None}
    return [trial(**{"status": status, **gaps, **labels})]


def published(throughput=None, **labels):
    metrics = {"throughput": throughput} if throughput else {}
    fixed = {"model": "resnet50", "status": "ok", "source": "published", "hw": "gaudi"}
    return [Result(**{**fixed, "origin": "Vendor: table.md", "metrics": metrics, **labels})]


def fill(store, results):
    for result in results:
        store.add(result)
