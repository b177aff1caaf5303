"""Ranks every way to get the same work done: buy, rent, or keep what one owns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum

from suite.analysis.axes import MACHINE
from suite.analysis.cells import Cell
from suite.analysis.compare import Contender
from suite.analysis.score import check_mix
from suite.analysis.statistics import Estimate
from suite.core.errors import Refusal
from suite.cost.contests import Field, field_of
from suite.cost.exchange import Exchange
from suite.cost.machines import BUY, KEEP, RENT, Machine, is_quoted, job_times, machine_of
from suite.cost.options import Option, cost_ratio, is_late
from suite.cost.plans import Plan, Scenario, outcome_of, plans_of
from suite.cost.terms import Terms
from suite.cost.turning import Turn, turns, turns_on_idle_power
from suite.cost.work import (
    Load,
    Question,
    check_named,
    default_loads,
    finalists_named,
    slowest,
    stated_loads,
)

_NAMES = ("hw", "system", "devices", "nodes")
# No quote is exact, so a smaller saving is no reason to choose.
SMALLEST_SAVING = 0.01
LEADING = 4  # options whose prices are varied, and whose costs are drawn

Offer = tuple[str, Machine]


class Answer(Enum):
    """How far the evidence goes."""

    CLEAR = "clear"
    TOO_CLOSE = "too close to call"
    SPREAD_UNKNOWN = "spread unknown"
    NEEDS_FIGURE = "needs a figure"  # one that is absent or guessed could turn the choice
    ONLY_ON_TIME = "only one meets the deadline"
    NONE_ON_TIME = "none meets the deadline"
    NONE = "no verdict"  # toy workloads, or fewer than two options at the user's own prices


@dataclass(frozen=True)
class Decision:
    """`options` has the ranked ones first, the cheapest leading; then the late and the guessed."""

    field: Field
    exchange: Exchange
    gaps: Mapping[Offer, list[str]]  # the figures that are absent or only guessed
    answer: Answer = Answer.NONE
    loads: Sequence[Load] = ()
    machines: Sequence[Machine] = ()
    offers: Sequence[Offer] = ()  # every way that was considered, with a price or without
    options: Sequence[Option] = ()
    runner_up: Option | None = None  # the next, or the first that the leader does not clearly beat
    saving: Estimate | None = None  # the leader's, as a share of the runner-up's cost
    turns: Sequence[Turn] = ()

    @property
    def ranked(self) -> list[Option]:
        """The options that may be chosen, the cheapest first."""
        return [option for option in self.options if option.is_ranked]

    @property
    def choice(self) -> Option | None:
        """The option to take, where the evidence shows one."""
        return self.options[0] if self.answer in (Answer.CLEAR, Answer.ONLY_ON_TIME) else None

    @property
    def years(self) -> float:
        """The lifetime that all costs cover."""
        return self.machines[0].values["years"]


def decide(
    cells: Sequence[Cell],
    terms: Terms,
    question: Question | None = None,
    mix: Mapping[str, float] | None = None,
    baseline: str | None = None,
) -> Decision:
    """`baseline` names the machine whose work is the default: else an owned or the slowest one."""
    question = question or Question()
    check_mix(mix, cells)
    mix = mix and {model: weight for model, weight in mix.items() if weight}
    for name in question.owned:
        check_named(cells, name, "--own")
    entrants = field_of(cells, _NAMES, {*MACHINE, *_NAMES}, mix, may_be_alone=True)
    empty = Decision(entrants, terms.prices.exchange, {})
    if not entrants.finalists:
        return empty
    owned = _owned(entrants, question)
    rented = finalists_named(entrants, question.rented) if question.rented else []
    others = [key for key in entrants.finalists if key not in rented]
    named = finalists_named(entrants, baseline) if baseline else []
    settings = {key: terms.settings(entrants.contests[0][key]) for key in others}
    quoted = [key for key in others if any(is_quoted(settings[key], way) for way in (BUY, RENT))]
    base = slowest(entrants, named or list(owned) or quoted or others or rented)
    if question.yearly:
        loads = stated_loads(entrants, question.yearly, mix)
    else:
        loads = default_loads(entrants, base, terms.settings(None)["utilisation"].value, mix)
    if not loads:
        return empty
    machines = {
        key: machine_of(
            key,
            loads,
            job_times(loads, key, base, question.job, terms),
            terms.of_a_rented_machine() if key in rented else terms,
            owned=owned.get(key, 0),
            is_work_stated=question.yearly is not None,
            is_baseline=key == base,
        )
        for key in entrants.finalists
    }
    offers = [(KEEP, machines[key]) for key in owned] + [(BUY, machines[key]) for key in others]
    offers += [(RENT, machines[key]) for key in (rented if question.rented else others)]
    return _ranked(replace(empty, loads=loads, machines=list(machines.values())), offers)


def _owned(entrants: Field, question: Question) -> dict[Contender, int]:
    """A machine that ran on several numbers of devices has the most of them."""
    owned = {}
    for name, count in question.owned.items():
        keys = finalists_named(entrants, name)
        if len(systems := {str(key[1]) for key in keys}) > 1:
            raise Refusal(f"--own {name} could be {' or '.join(sorted(systems))}. Name the system.")
        if keys:
            owned[max(keys, key=lambda key: entrants.contests[0][key].first.devices or 1)] = count
    return owned


def _plans(offers: Sequence[Offer], scenario: Scenario) -> list[Plan]:
    kept = [machine for way, machine in offers if way == KEEP]
    return plans_of(kept, [offer for offer in offers if offer[0] != KEEP], scenario)


def _ranked(decision: Decision, offers: list[Offer]) -> Decision:
    scenario = {machine: machine.values for machine in decision.machines}
    gaps = {(way, m): names for way, m in offers if (names := m.absent(way) + m.guessed(way))}
    firm = [offer for offer in offers if offer not in gaps and not is_late(*offer)]
    priced = [(way, m) for way, m in offers if (way, m) not in firm and not m.absent(way)]
    alone = [plan for offer in priced for plan in _plans([offer], scenario)]
    options = [Option(plan, scenario) for plan in (*_plans(firm, scenario), *alone)]
    options.sort(key=lambda each: (not each.is_ranked, bool(each.guessed), each.outcome.cost))
    decision = replace(decision, offers=offers, options=options, gaps=gaps)
    ranked, late = decision.ranked, [each for each in options if each.is_late and not each.guessed]
    if decision.field.is_toy:
        return decision
    if all(is_late(*offer) for offer in offers):
        return replace(decision, answer=Answer.NONE_ON_TIME)
    wanting = [each for each in gaps if each[1].is_offered(each[0]) and not is_late(*each)]
    if wanting and (not ranked or _could_win(wanting, firm, scenario, ranked[0])):
        needed = {offer: gaps[offer] for offer in wanting}
        return replace(decision, answer=Answer.NEEDS_FIGURE, gaps=needed)
    if len(ranked) < 2:
        return replace(decision, answer=Answer.ONLY_ON_TIME) if ranked and late else decision

    def cheapest(changed: Scenario) -> Plan:
        plans = _plans(firm, changed) or [ranked[0].plan]
        return min(plans, key=lambda plan: outcome_of(plan, changed).cost)

    savings = [(rival, _saving(ranked[0], rival)) for rival in ranked[1:]]
    runner_up, saving = next((pair for pair in savings if not _is_clear(pair[1])), savings[0])
    decision = replace(decision, runner_up=runner_up, saving=saving)
    if unsure := list(turns_on_idle_power(scenario, cheapest)):
        needed = {(way, m): ["idle_kw"] for way, m in firm if m in unsure and way != RENT}
        return replace(decision, answer=Answer.NEEDS_FIGURE, gaps=needed)
    if not _is_clear(saving):
        is_unknown = saving.interval is None
        return replace(decision, answer=Answer.SPREAD_UNKNOWN if is_unknown else Answer.TOO_CLOSE)
    return replace(decision, answer=Answer.CLEAR, turns=turns(scenario, ranked[:LEADING], cheapest))


def _could_win(wanting: list[Offer], firm: list[Offer], scenario: Scenario, leader: Option) -> bool:
    """Whether an offer that lacks a figure would lead if that figure were as low as can be."""
    for way, machine in wanting:
        lowest = {**scenario, machine: machine.at_least(way)}
        plans = (p for p in _plans([*firm, (way, machine)], lowest) if (way, machine) in p.steps)
        if any(outcome_of(plan, lowest).cost < leader.outcome.cost for plan in plans):
            return True
    return False


def _saving(leader: Option, rival: Option) -> Estimate:
    ratio = cost_ratio(leader, rival)
    ends = ratio.interval and (1 - ratio.interval[1], 1 - ratio.interval[0])
    return Estimate(1 - ratio.value, ratio.n, ends=ends)


def _is_clear(saving: Estimate) -> bool:
    return saving.side_of(0) == 1 and saving.value >= SMALLEST_SAVING
