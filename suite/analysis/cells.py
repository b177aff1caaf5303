"""Trials pooled into cells. A cell's trials are repeats of each other, and of nothing else."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from suite.analysis.axes import LEARNED_LATE, Labels, labels_of
from suite.analysis.rent import SECONDS_PER_HOUR, HourlyPrice, Rents
from suite.analysis.statistics import ENDLESS, Estimate, mean, trimmed_mean
from suite.core.result import Result

TIMES = ("time_to_accuracy_s", "train_time_to_accuracy_s", "time_to_train_s")
_AVERAGED = (
    *("throughput", "samples_per_joule", "avg_power_w", "peak_memory_gb", "quality"),
    "communication_share",
)
_SAMPLE_UNITS = ("sample", "image", "img", "sentence", "sequence")
_FAILURE_WORDS = {"out_of_memory": "does not fit", "running": "still running"}


@dataclass(frozen=True, eq=False)
class Cell:
    labels: Labels
    results: list[Result]  # ranked or not
    price: HourlyPrice | None = None

    @cached_property
    def ranked(self) -> list[Result]:
        return [result for result in self.results if result.why_unranked is None]

    @property
    def first(self) -> Result:
        return (self.ranked or self.results)[0]

    @property
    def is_published(self) -> bool:
        return self.labels["publisher"] is not None

    @cached_property
    def attempts(self) -> list[list[Result]]:
        """The trials that trained for a target, by seed: one seed converges the same way again."""
        if self.is_published:
            return [[r] for r in self.ranked if r.metrics.keys() & TIMES]
        by_seed = defaultdict(list)
        for number, result in enumerate(self.results):
            if _is_attempt(result):
                by_seed[(number,) if result.seed is None else result.seed].append(result)
        return list(by_seed.values())

    @property
    def reached(self) -> int:
        """How many of the attempts met the target."""
        return sum(not any(map(_is_miss, runs)) for runs in self.attempts)

    @cached_property
    def figures(self) -> dict[str, Estimate]:
        """By metric. What is unknown is absent."""
        found = {
            name: mean([r.metrics[name] for r in self.ranked if name in r.metrics])
            for name in _AVERAGED
        }
        for name in TIMES:
            found[name] = trimmed_mean(self._by_attempt(name))
        times = next((self._by_attempt(name) for name in TIMES if found[name]), None)
        if times and (energies := self._by_attempt("energy_to_accuracy_kwh")):
            found["energy_to_accuracy_kwh"] = trimmed_mean(energies, ranked_by=times)
        if self.price and self.price.usd_per_hour:
            found["usd_to_accuracy"] = trimmed_mean([self.price.cost_usd(s) for s in times or []])
            if rate := found["throughput"]:
                found["samples_per_usd"] = rate.times(SECONDS_PER_HOUR / self.price.usd_per_hour)
        return {name: estimate for name, estimate in found.items() if estimate}

    @property
    def time_basis(self) -> str | None:
        """The first of TIMES that it has a figure for."""
        return next((name for name in TIMES if name in self.figures), None)

    @property
    def time(self) -> Estimate | None:
        return self.figures[self.time_basis] if self.time_basis else None

    def _by_attempt(self, metric: str) -> list[float]:
        """Empty when a run that met the target lacks the metric: the rest would be a biased few."""
        values = []
        for runs in self.attempts:
            known = [run.metrics[metric] for run in runs if metric in run.metrics]
            if any(map(_is_miss, runs)):
                values.append(ENDLESS)
            elif known:
                values.append(math.fsum(known) / len(known))
            else:
                return []
        return values

    @cached_property
    def energy_label(self) -> str:
        labels = {result.energy_label for result in self.ranked} - {"unknown"}
        if len(labels) > 1:
            return "partly estimated"
        return labels.pop() if labels else "unknown"

    @property
    def energy_scopes(self) -> set[str]:
        """What the meters covered, such as the wall or the GPU alone."""
        known = (r for r in self.ranked if r.energy_label != "unknown")
        return {scope for result in known if (scope := result.observed.get("energy_scope"))}

    @property
    def throughput_unit(self) -> str:
        unit = str(self.first.observed.get("throughput_unit") or "samples/s")
        return "samples/s" if unit.lower().startswith(_SAMPLE_UNITS) else unit

    @property
    def warnings(self) -> list[str]:
        """The codes on any trial that the figures rest on."""
        return sorted({w.code for r in self.ranked or self.results for w in r.warnings})

    @property
    def left_out(self) -> Counter[str]:
        """How many trials are not ranked, by cause in a word or three."""
        return Counter(_cause(r) for r in self.results if r.why_unranked is not None)

    @property
    def failure(self) -> str | None:
        """Why the cell has nothing to rank."""
        return None if self.ranked else ", ".join(self.left_out)


def _is_miss(result: Result) -> bool:
    return result.status != "ok" or result.why_unranked is not None


def _is_attempt(result: Result) -> bool:
    """A run that diverged or stayed at chance is a miss. A crash says nothing of convergence."""
    if result.protocol == "smoke" or result.has_warning("profiled"):
        return False
    if result.status == "diverged":
        return result.target is not None
    return result.status == "target_missed" or (
        result.status == "ok" and not result.metrics.keys().isdisjoint(TIMES)
    )


def _cause(result: Result) -> str:
    if not result.completed:
        return _FAILURE_WORDS.get(result.status, result.status)
    if result.protocol == "smoke":
        return "smoke run"
    return "profiled" if result.has_warning("profiled") else "at chance"


def cells_of(
    results: Iterable[Result], prices: Rents | None = None, axis: str | None = None
) -> list[Cell]:
    """Oldest first. Each published result is a cell of its own: nobody repeated it."""
    labelled = [(labels_of(result, axis), result) for result in results]
    whole: dict[tuple[object, ...], dict[tuple[object, ...], Labels]] = defaultdict(dict)
    for labels, result in labelled:
        if result.completed:
            whole[_known_early(labels)][tuple(labels.values())] = labels
    pooled: dict[object, tuple[Labels, list[Result]]] = {}
    for number, (labels, result) in enumerate(labelled):
        home: Labels = labels
        if not result.completed:
            home = _only_sibling(labels, whole[_known_early(labels)].values()) or labels
        key = number if home["publisher"] else tuple(home.values())
        pooled.setdefault(key, (home, []))[1].append(result)
    return [
        Cell(labels, runs, prices.hourly(_best_described(runs)) if prices else None)
        for labels, runs in pooled.values()
    ]


def _best_described(results: list[Result]) -> Result:
    return next((result for result in results if result.completed), results[0])


def _known_early(labels: Labels) -> tuple[object, ...]:
    return tuple(value for name, value in labels.items() if name not in LEARNED_LATE)


def _only_sibling(labels: Labels, candidates: Iterable[Labels]) -> Labels | None:
    """The cell that a trial would have joined had it run to its end, if just one can be it."""
    fitting = [
        other
        for other in candidates
        if all(labels[name] in (None, other[name]) for name in LEARNED_LATE)
    ]
    return fitting[0] if len(fitting) == 1 else None
