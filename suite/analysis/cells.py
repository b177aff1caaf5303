"""Trials pooled into cells. A cell's trials are repeats of each other, and of nothing else."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from suite.analysis.axes import LEARNED_LATE, Labels, grouped, labels_of
from suite.analysis.evidence import DOES_NOT_FIT, Exclusion, clock_s, exclusions, is_capped
from suite.analysis.machines import tell_apart
from suite.analysis.rent import SECONDS_PER_HOUR, HourlyPrice, Rents
from suite.analysis.statistics import ENDLESS, Estimate, mean, product, trimmed_mean
from suite.core.metrics import ENERGY, FIGURES, METRICS, RENT
from suite.core.money import USD
from suite.core.result import Result
from suite.core.units import duration

TIMES = ("time_to_accuracy_s", "train_time_to_accuracy_s", "time_to_train_s")
_SAMPLE_UNITS = ("sample", "image", "img", "sentence", "sequence")


@dataclass(frozen=True, eq=False)
class Cell:
    """The trials of one workload on one machine at the same settings, and their figures."""

    labels: Labels
    results: list[Result]  # oldest first, ranked or not
    price: HourlyPrice | None = None
    currency: str = USD  # of its price and of the figures that follow from it

    @cached_property
    def left_out(self) -> list[Exclusion]:
        """The trials that give no figure, each with its reason."""
        return exclusions(self.results)

    @cached_property
    def ranked(self) -> list[Result]:
        """The trials that the figures rest on."""
        left_out = {id(each.result) for each in self.left_out}
        return [result for result in self.results if id(result) not in left_out]

    @cached_property
    def counted(self) -> list[Result]:
        """The trials that say something of the machine: the ranked ones, and its failures."""
        void = {id(each.result) for each in self.left_out if each.is_void}
        return [result for result in self.results if id(result) not in void]

    @property
    def first(self) -> Result:
        """A trial that stands for them all."""
        return (self.ranked or self.counted or self.results)[0]

    @property
    def model(self) -> str:
        """The model that its trials trained."""
        return str(self.labels["model"])

    def key(self, *names: str) -> tuple[object, ...]:
        """The values of these labels, to group or look up cells by."""
        return tuple(self.labels[name] for name in names)

    @property
    def is_published(self) -> bool:
        """Whether someone else measured it."""
        return self.labels["publisher"] is not None

    @cached_property
    def attempts(self) -> list[list[Result]]:
        """The trials that trained for a target, by seed: one seed converges the same way again."""
        if self.is_published:
            return [[r] for r in self.ranked if r.metrics.keys() & TIMES]
        tries = filter(_is_attempt, self.counted)
        return grouped(tries, lambda r: (id(r),) if r.seed is None else r.seed)

    @property
    def reached(self) -> int:
        """How many of the attempts met the target."""
        return sum(not any(map(_is_miss, runs)) for runs in self.attempts)

    @cached_property
    def figures(self) -> dict[str, Estimate]:
        """By metric. What is unknown is absent, and what rests on a guess has no interval."""
        found = {name: trimmed_mean(self._by_attempt(name)) for name in TIMES}
        times = next((self._by_attempt(name) for name in TIMES if found[name]), [])
        for name, kind in METRICS.items():
            if not kind.to_target:
                found[name] = mean([r.metrics[name] for r in self.ranked if name in r.metrics])
            elif name not in TIMES and times and (values := self._by_attempt(name)):
                found[name] = trimmed_mean(values, ranked_by=times)
        if self.price and self.price.cost_per_hour:
            found["cost_to_accuracy"] = trimmed_mean([self.price.billed(s) for s in times])
            if rate := found["throughput"]:
                found["samples_per_cost"] = rate.times(SECONDS_PER_HOUR / self.price.cost_per_hour)
            if tokens := found["tokens_per_s"]:
                per_million = product([(tokens, -1)]).times(1e6 / SECONDS_PER_HOUR)
                found["cost_per_million_tokens"] = per_million.times(self.price.cost_per_hour)
        topics = {"energy": ENERGY, "cost": RENT}
        guessed = [topic for measure, topic in topics.items() if not self.can_decide(measure)]
        return {
            name: estimate.indicative() if FIGURES[name].topic in guessed else estimate
            for name, estimate in found.items()
            if estimate
        }

    def can_decide(self, measure: str) -> bool:
        """No verdict on `energy` rests on an estimate, and none on `cost` on a default price."""
        if measure == "energy":
            return self.energy_label == "measured"
        return measure != "cost" or bool(self.price and not self.price.is_default)

    @property
    def time_basis(self) -> str | None:
        """The first of TIMES that it has a figure for."""
        return next((name for name in TIMES if name in self.figures), None)

    @property
    def time(self) -> Estimate | None:
        """In seconds, by `time_basis`."""
        return self.figures[self.time_basis] if self.time_basis else None

    @property
    def speed(self) -> Estimate | None:
        """The figure that ranks it: its time, or else its throughput."""
        return self.time or self.figures.get("throughput")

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
        """How its energy was obtained: measured, estimated, partly estimated or unknown."""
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
        """Samples per second, unless a publisher counted something else."""
        unit = stated_unit(self.first)
        return "samples/s" if unit.lower().startswith(_SAMPLE_UNITS) else unit

    @property
    def warnings(self) -> list[str]:
        """The codes on any trial that the figures rest on."""
        trials = self.ranked or self.counted or self.results
        return sorted({warning.code for trial in trials for warning in trial.warnings})

    @property
    def failure(self) -> str | None:
        """Why the cell has nothing to rank."""
        causes = [each for each in self.left_out if not each.is_void] or self.left_out
        return None if self.ranked else ", ".join(dict.fromkeys(each.cause for each in causes))

    @property
    def miss(self) -> str | None:
        """In words, that it missed its target too often to have a time."""
        if not self.attempts or self.time:
            return None
        if not (caps := [clock_s(r) or 0 for r in self.counted if is_capped(r)]):
            return "missed the target"
        return f"not at the target within {duration(max(caps)) if max(caps) else 'max_time'}"

    @property
    def is_capped(self) -> bool:
        """Whether it may lack a time only because max_time stopped its trials."""
        return bool(self.miss) and any(map(is_capped, self.counted))

    @property
    def is_finished(self) -> bool:
        """Whether it did the work: it is ranked, and met its target if it had one."""
        return bool(self.ranked) and not self.miss

    @property
    def is_tried(self) -> bool:
        """Whether it finished, or the work defeated it. A crash or a time limit shows neither."""
        if self.ranked:
            return not self.is_capped
        return any(e.cause in (DOES_NOT_FIT, "diverged") and not e.is_void for e in self.left_out)


def stated_unit(result: Result) -> str:
    """The unit of its throughput, in its publisher's words if it has one."""
    is_lambda = (result.recipe or "").startswith("lambda")  # its columns differ in unit
    default = "unknown units/s" if is_lambda else "samples/s"
    return str(result.observed.get("throughput_unit") or default)


def _is_miss(result: Result) -> bool:
    return result.status != "ok" or result.why_unranked is not None


def _is_attempt(result: Result) -> bool:
    """A run that diverged or stayed at chance is a miss. A crash says nothing of convergence."""
    if result.status == "diverged":
        return result.target is not None
    return result.status == "target_missed" or (
        result.status == "ok" and not result.metrics.keys().isdisjoint(TIMES)
    )


def cells_of(
    results: Iterable[Result], prices: Rents | None = None, axis: str | None = None
) -> list[Cell]:
    """In the order of their first evidence. Each published result is a cell of its own."""
    labelled = [(labels_of(result, axis), result) for result in results]
    tell_apart(labelled)
    whole: dict[tuple[object, ...], dict[tuple[object, ...], Labels]] = defaultdict(dict)
    for labels, result in labelled:
        if result.completed:
            whole[known_early(labels)][tuple(labels.values())] = labels
    pooled: dict[object, tuple[Labels, list[Result]]] = {}
    for number, (labels, result) in enumerate(labelled):
        home: Labels = labels
        if not result.completed:
            home = _only_sibling(labels, whole[known_early(labels)].values()) or labels
        key = number if home["publisher"] else tuple(home.values())
        pooled.setdefault(key, (home, []))[1].append(result)
    currency = prices.currency if prices else USD
    cells = [
        Cell(labels, runs, prices.hourly(_best_described(runs)) if prices else None, currency)
        for labels, runs in pooled.values()
    ]
    order = {id(result): number for number, (_, result) in enumerate(labelled)}
    return sorted(cells, key=lambda cell: order[id(cell.first)])


def _best_described(results: list[Result]) -> Result:
    return next((result for result in results if result.completed), results[0])


def known_early(labels: Labels) -> tuple[object, ...]:
    """The values of the labels that even a trial that failed at once has."""
    return tuple(value for name, value in labels.items() if name not in LEARNED_LATE)


def _only_sibling(labels: Labels, candidates: Iterable[Labels]) -> Labels | None:
    """The cell that a trial would have joined had it run to its end, if just one can be it."""
    fitting = [
        other
        for other in candidates
        if all(labels[name] in (None, other[name]) for name in LEARNED_LATE)
    ]
    return fitting[0] if len(fitting) == 1 else None
