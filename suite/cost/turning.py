"""The value at which one assumption, changed alone, makes another option the cheapest."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from suite.cost.assumptions import ASSUMPTIONS
from suite.cost.machines import BUY, RENT, Machine
from suite.cost.options import Option
from suite.cost.plans import Plan, Scenario

WORK = "hours"
_SHARED = (WORK, "years", "cost_per_kwh", "pue", "resale_share", "upkeep_cost_per_year")
_OF_ONE_MACHINE = {BUY: ("machine_cost", "busy_kw"), RENT: ("cost_per_hour",)}
# Costs jump where one more machine is needed, so a change is sought step by step, up to 100-fold.
_FACTORS = (*(1.02**n for n in range(1, 36)), *(2 * 1.15**n for n in range(1, 29)))
_HALVINGS = 40

Cheapest = Callable[[Scenario], Plan]


@dataclass(frozen=True)
class Turn:
    """Beyond `factor` times its value, the assumption makes `winner` the cheapest."""

    assumption: str  # a key of ASSUMPTIONS, or WORK
    machine: Machine | None  # None: it is the same for all
    value: float
    factor: float
    winner: Option


def turns(scenario: Scenario, leading: Sequence[Option], cheapest: Cheapest) -> list[Turn]:
    """The smallest change first. Only the prices of the `leading` options are tried."""
    particular = {
        (name, machine): None
        for option in leading
        for way, machine in option.plan.steps
        for name in _OF_ONE_MACHINE.get(way, ("busy_kw",))
    }
    found = []
    for name, machine in (*((name, None) for name in _SHARED), *particular):
        both = (_turn(scenario, name, machine, sign, cheapest) for sign in (1, -1))
        found += sorted(filter(None, both), key=_size)[:1]
    return sorted(found, key=_size)


def turns_on_idle_power(scenario: Scenario, cheapest: Cheapest) -> Iterator[Machine]:
    """The machines whose idle power is only guessed, and would change the choice."""
    now = _choice(cheapest(scenario))
    for machine, values in scenario.items():
        if "idle_kw" in machine.settings and machine.settings["idle_kw"].is_guess:
            ends = (values | {"idle_kw": kw} for kw in (0, values["busy_kw"]))
            if any(_choice(cheapest({**scenario, machine: end})) != now for end in ends):
                yield machine


def _size(turn: Turn) -> float:
    return abs(math.log(turn.factor))


def _choice(plan: Plan) -> object:
    """More machines of the same kind are the same choice."""
    return bool(plan.kept), plan.rest


def _turn(
    scenario: Scenario, name: str, machine: Machine | None, sign: int, cheapest: Cheapest
) -> Turn | None:
    chosen = [each for each in scenario if machine in (None, each) and name in scenario[each]]
    if not chosen or not (value := scenario[chosen[0]][name]):
        return None

    def changed(factor: float) -> Scenario:
        return {**scenario, **{m: scenario[m] | {name: scenario[m][name] * factor} for m in chosen}}

    low, high = _limits(name, chosen[0])
    now, near = _choice(cheapest(scenario)), 1.0
    for far in (min(max(factor**sign, low / value), high / value) for factor in _FACTORS):
        if _choice(cheapest(changed(far))) != now:
            for _ in range(_HALVINGS):
                middle = (near + far) / 2
                is_same = _choice(cheapest(changed(middle))) == now
                near, far = (middle, far) if is_same else (near, middle)
            return Turn(name, machine, value, far, Option(cheapest(changed(far)), changed(far)))
        near = far
    return None


def _limits(name: str, machine: Machine) -> tuple[float, float]:
    if name == "busy_kw":
        return machine.values["idle_kw"], math.inf
    if name == WORK or ASSUMPTIONS[name].unit == "money":
        return 0, math.inf
    return ASSUMPTIONS[name].low, ASSUMPTIONS[name].high
