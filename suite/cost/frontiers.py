"""Money or energy against time, and the cells that nothing beats in both."""

from collections.abc import Sequence
from dataclasses import dataclass

from suite.analysis.axes import grouped
from suite.analysis.cells import Cell
from suite.analysis.statistics import Estimate
from suite.cost.costs import MILLION_SAMPLES, MILLION_TOKENS, Cost, metered_energy

_SAME_WORK = ("model", "dataset", "data_fingerprint", "feed", "protocol", "target", "recipe")


@dataclass(frozen=True)
class Place:
    """One cell's time, and its rent or its energy in kWh."""

    cell: Cell
    basis: str  # as in Frontier
    time_s: Estimate
    outlay: Estimate
    is_doubtful: bool  # published, estimated or at a default price: never on the frontier


@dataclass(frozen=True)
class Frontier:
    """The places of one workload's cells, and those that no other beats in both measures."""

    basis: str  # the time's metric, or a rate's: then everything is per million samples or tokens
    places: list[Place]
    efficient: list[Place]  # the fastest first


def frontiers(costs: Sequence[Cost], outlay: str) -> list[Frontier]:
    """`outlay` is rent_cost or energy_kwh. Measured workloads come first."""
    every = (place for cost in costs if (place := _place(cost, outlay)))
    found = []
    for places in grouped(every, lambda p: (p.basis, p.cell.key(*_SAME_WORK, "workload_version"))):
        sure = [place for place in places if not place.is_doubtful]
        scopes = {scope for place in sure for scope in place.cell.energy_scopes}
        is_fair = outlay != "energy_kwh" or len(scopes) <= 1
        found.append(Frontier(places[0].basis, places, _efficient(sure) if is_fair else []))
    return sorted(found, key=lambda each: (not each.efficient, -len(each.places)))


def _place(cost: Cost, outlay: str) -> Place | None:
    if not (cell := cost.cell):
        return None
    basis, work, bill = "throughput", MILLION_SAMPLES, cost.million_samples
    if cost.million_tokens:
        basis, work, bill = "tokens_per_s", MILLION_TOKENS, cost.million_tokens
    bill = cost.training if cell.attempts else bill
    measure, amount = "cost", bill and bill.rent_cost
    if outlay == "energy_kwh":
        measure, amount = "energy", metered_energy(cell, None if cell.attempts else work)
    if not (bill and amount and amount.value > 0):
        return None
    is_doubtful = cell.is_published or not cell.can_decide(measure)
    return Place(cell, cell.time_basis or basis, bill.time_s, amount, is_doubtful)


def _efficient(places: list[Place]) -> list[Place]:
    kept: list[Place] = []
    for place in sorted(places, key=lambda each: (each.time_s.value, each.outlay.value)):
        if not kept or place.outlay.value < kept[-1].outlay.value:
            kept.append(place)
    return kept
