"""Money or energy against time, and the cells that nothing beats in both."""

from collections.abc import Sequence
from dataclasses import dataclass

from suite.analysis.compare import grouped
from suite.analysis.statistics import Estimate
from suite.cost.costs import Bill, Cost

_SAME_WORK = ("model", "dataset", "data_fingerprint", "feed", "protocol", "target", "recipe")


@dataclass(frozen=True)
class Place:
    cost: Cost
    time_s: Estimate
    outlay: Estimate
    is_doubtful: bool  # published, or estimated energy: shown, but never on the frontier


@dataclass(frozen=True)
class Frontier:
    """Of one workload."""

    basis: str  # the time's metric, or throughput: then everything is per million samples
    places: list[Place]
    efficient: list[Place]  # the fastest first


def frontiers(costs: Sequence[Cost], outlay: str) -> list[Frontier]:
    """`outlay` is rent_usd or energy_kwh. Measured workloads come first."""
    placed = [(basis, place) for cost in costs for basis, place in _placed(cost, outlay)]
    found = []
    for same in grouped(placed, lambda pair: (pair[0], *_work(pair[1].cost))):
        places = [place for _, place in same]
        sure = [place for place in places if not place.is_doubtful]
        scopes = {s for place in sure if place.cost.cell for s in place.cost.cell.energy_scopes}
        is_fair = outlay != "energy_kwh" or len(scopes) <= 1
        found.append(Frontier(same[0][0], places, _efficient(sure) if is_fair else []))
    return sorted(found, key=lambda each: (not each.efficient, -len(each.places)))


def _work(cost: Cost) -> tuple[object, ...]:
    assert cost.cell
    return tuple(cost.cell.labels[name] for name in (*_SAME_WORK, "workload_version"))


def _placed(cost: Cost, outlay: str) -> list[tuple[str, Place]]:
    if not (cell := cost.cell):
        return []
    bill: Bill | None = cost.training if cell.attempts else cost.million_samples
    if not bill or not (amount := getattr(bill, outlay)) or amount.value <= 0:
        return []
    basis = cell.time_basis or "throughput"
    is_estimate = outlay == "energy_kwh" and cell.energy_label != "measured"
    return [(basis, Place(cost, bill.time_s, amount, cell.is_published or is_estimate))]


def _efficient(places: list[Place]) -> list[Place]:
    kept: list[Place] = []
    for place in sorted(places, key=lambda each: (each.time_s.value, each.outlay.value)):
        if not kept or place.outlay.value < kept[-1].outlay.value:
            kept.append(place)
    return kept
