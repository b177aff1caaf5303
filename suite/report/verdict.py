"""A decision in words: the answer, what it rests on, and what would turn it."""

from collections.abc import Iterator

from suite.analysis.axes import grouped
from suite.core.money import money_text, public_name
from suite.core.units import duration, percent
from suite.cost.assumptions import ASSUMPTIONS
from suite.cost.decision import Answer, Decision
from suite.cost.machines import BUY, KEEP, RENT, Machine
from suite.cost.options import Option, job_time
from suite.cost.turning import WORK, Turn
from suite.report.names import Names
from suite.report.wording import capitalised, listed, short_number, value_text, with_warnings

_DOING = {BUY: "buying", RENT: "renting", KEEP: "keeping"}
_LARGE = ((1e12, "trillion"), (1e9, "billion"), (1e6, "million"))
_SUBJECTS = {
    "machine_cost": "purchase price",
    "cost_per_hour": "hourly rent",
    "cost_per_kwh": "price of a kWh",
    "upkeep_cost_per_year": "yearly upkeep",
    "card_cost": "price of a card",
    "host_cost": "price of the host",
    "pue": "overhead for cooling (PUE)",
}


def option_name(option: Option, names: Names, *, is_gerund: bool = False) -> str:
    """As in 'buy 2 x new', or 'buying 2 x new'."""
    steps = []
    for part in option.outcome.parts:
        name = _name(part.machine, names)
        if part.way == BUY or part.count > 1:
            name = f"{part.count:,} \u00d7 " + (f"({name})" if name[0].isdigit() else name)
        steps.append(f"{_DOING[part.way] if is_gerund else part.way} {name}")
    return listed(steps)


def cost_sentence(decision: Decision, names: Names) -> str:
    """It starts with the choice, and names the warnings on the runs behind it."""
    sentence = _sentence(decision, names)
    if not (decision.choice or decision.answer is Answer.TOO_CLOSE):
        return sentence
    behind = [decision.options[0], *filter(None, [decision.runner_up])]
    cells = [cell for option in behind for machine in option.machines for cell in machine.cells]
    return with_warnings(sentence, list(dict.fromkeys(cells)), names.machine)


def _sentence(decision: Decision, names: Names) -> str:
    answer = decision.answer
    if answer is Answer.NONE:
        return f"No choice on cost: {_why_none(decision)}."
    if answer is Answer.NEEDS_FIGURE:
        return f"No choice on cost yet: {_wanted(decision, names)}."
    deadline = duration(decision.machines[0].values.get("deadline_s"))
    if answer is Answer.NONE_ON_TIME:
        times = ((job_time(way, machine), machine) for way, machine in decision.offers)
        time_s, best = min((time.value, _name(machine, names)) for time, machine in times if time)
        return f"No option meets the deadline of {deadline}: {best} takes {duration(time_s)} a job."
    leader, years = decision.options[0], value_text("years", decision.years)
    choice = capitalised(option_name(leader, names))
    cost = money_text(leader.cost.value, decision.exchange.currency)
    if answer is Answer.ONLY_ON_TIME:
        return f"{choice}: no other priced option meets the deadline of {deadline}."
    assert decision.runner_up
    assert decision.saving
    first, second = (option_name(o, names, is_gerund=True) for o in (leader, decision.runner_up))
    if answer is Answer.TOO_CLOSE:
        other = money_text(decision.runner_up.cost.value, decision.exchange.currency)
        return (
            f"Too close to call: {first} costs {cost} over {years}, against {other} for {second}."
        )
    if answer is Answer.SPREAD_UNKNOWN:
        return f"No choice yet: {first} looks cheapest, but too few runs leave the spread unknown."
    return f"{choice}: at {cost} over {years}, it costs {_share(decision.saving.value)} less than {second}."


def _why_none(decision: Decision) -> str:
    if decision.field.is_toy:
        return "these are toy workloads, too small to say anything about hardware"
    if not decision.machines:
        return "it needs machines that have finished the same work"
    return (
        "it needs your own prices for two options or more, and default prices are only indicative"
    )


def cost_explanation(decision: Decision, names: Names) -> str:
    """The work that all options do, and how sure the margin is."""
    if not decision.loads:
        return ""
    amounts = [f"{_count(load.amount)} {load.unit} of {load.model}" for load in decision.loads]
    text = f"Every option does the same work each year: {listed(amounts)}."
    if base := next((machine for machine in decision.machines if machine.sets_the_work), None):
        busy = value_text("utilisation", base.values["utilisation"])
        text += f" That is what {_name(base, names)} does when it is busy {busy} of the time."
    if decision.answer is Answer.SPREAD_UNKNOWN:
        return f"{text} Run each machine with repeats=3 or more."
    if not (decision.runner_up and decision.saving and decision.saving.interval):
        return text
    if decision.answer is Answer.NEEDS_FIGURE:
        return text
    low, high = map(_share, decision.saving.interval)
    gap = decision.runner_up.cost.value - decision.options[0].cost.value
    spread = f" (95% interval {low} to {high})" * (low != high)
    return (
        f"{text} The {'saving' if decision.choice else 'difference'} is "
        f"{money_text(gap, decision.exchange.currency)}, or {_share(decision.saving.value)}{spread}."
    )


def cost_findings(decision: Decision, names: Names) -> Iterator[str]:
    """The one assumption that would turn the choice, and the options that are not ranked."""
    if decision.turns:
        yield _turn(decision.turns[0], decision, names)
    elif decision.answer is Answer.CLEAR:
        yield "No single assumption turns the choice, even if it is a hundred times off."
    if (choice := decision.choice) and choice.job_s:
        deadline_s = decision.machines[0].values.get("deadline_s")
        if deadline_s and choice.job_s.side_of(deadline_s) != -1:
            yield f"It is not yet shown to meet the deadline of {duration(deadline_s)}: add repeats."
        late = (o for o in decision.options if o.is_late and not o.guessed)
        if cheaper := next((o for o in late if o.cost.value < choice.cost.value), None):
            name = capitalised(option_name(cheaper, names, is_gerund=True))
            yield f"{name} would cost less, but it misses the deadline."
    if decision.gaps and decision.answer is not Answer.NEEDS_FIGURE:
        yield f"Some options are not ranked: {_wanted(decision, names)}."


def _turn(turn: Turn, decision: Decision, names: Names) -> str:
    then = option_name(turn.winner, names, is_gerund=True)
    if turn.assumption == WORK:
        more = "more" if turn.factor > 1 else "less"
        change = f"with {_share(abs(turn.factor - 1))} {more} work each year"
    else:
        now, limit = (
            value_text(turn.assumption, value, decision.exchange.currency)
            for value in (turn.value, turn.value * turn.factor)
        )
        whose = f" of {_name(turn.machine, names)}" if turn.machine else ""
        side = "above" if turn.factor > 1 else "below"
        change = f"if the {_subject(turn.assumption)}{whose} is {side} {limit} (now {now})"
    return f"What would turn it: {then} becomes the cheapest {change}."


def _wanted(decision: Decision, names: Names) -> str:
    """Each figure with the key under which a price file gives it."""
    currency, clauses = decision.exchange.currency, []
    for same in grouped(decision.gaps.items(), lambda gap: (gap[0][0], *gap[1])):
        (way, _), figures = same[0]
        who = listed([_name(machine, names) for (_, machine), _ in same], word="or")
        needs = [f"the {_subject(name)} ({public_name(name, currency)})" for name in figures]
        clauses.append(f"for {_DOING[way]} {who}, give {listed(needs)}")
    return "; ".join(clauses)


def _subject(assumption: str) -> str:
    return _SUBJECTS.get(assumption, ASSUMPTIONS[assumption].label)


def _name(machine: Machine, names: Names) -> str:
    return names.machine(machine.cells[0])


def _share(share: float) -> str:
    return percent(share, 1 if abs(share) < 0.1 else 0)


def _count(amount: float) -> str:
    size, word = next(((size, word) for size, word in _LARGE if amount >= size), (1, ""))
    return f"{short_number(amount / size)} {word}".strip()
