"""Money or energy against time, and the cells that nothing beats in both."""

from collections.abc import Sequence
from dataclasses import dataclass

from suite.analysis.axes import grouped
from suite.analysis.statistics import Estimate
from suite.cost.costs import MILLION_SAMPLES, MILLION_TOKENS, Cost, metered_energy

_SAME_WORK = ("model", "dataset", "data_fingerprint", "feed", "protocol", "target", "recipe")


@dataclass(frozen=True)
class Place:
    """One cell's time, and its rent or its energy in kWh."""

    cost: Cost
    time_s: Estimate
    outlay: Estimate
    is_doubtful: (
        bool  # published, estimated or at a default price: shown, but never on the frontier
    )


@dataclass(frozen=True)
class Frontier:
    """Of one workload."""

    basis: str  # the time's metric, or a rate's: then everything is per million samples or tokens
    places: list[Place]
    efficient: list[Place]  # the fastest first


def frontiers(costs: Sequence[Cost], outlay: str) -> list[Frontier]:
    """`outlay` is rent_cost or energy_kwh. Measured workloads come first."""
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
    basis, work, bill = "throughput", MILLION_SAMPLES, cost.million_samples
    if cost.million_tokens:
        basis, work, bill = "tokens_per_s", MILLION_TOKENS, cost.million_tokens
    bill = cost.training if cell.attempts else bill
    measure, amount = "cost", bill and bill.rent_cost
    if outlay == "energy_kwh":
        measure, amount = "energy", metered_energy(cell, None if cell.attempts else work)
    if not (bill and amount and amount.value > 0):
        return []
    is_doubtful = cell.is_published or not cell.can_decide(measure)
    return [(cell.time_basis or basis, Place(cost, bill.time_s, amount, is_doubtful))]


def _efficient(places: list[Place]) -> list[Place]:
    kept: list[Place] = []
    for place in sorted(places, key=lambda each: (each.time_s.value, each.outlay.value)):
        if not kept or place.outlay.value < kept[-1].outlay.value:
            kept.append(place)
    return kept
