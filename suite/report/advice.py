"""The recommendation in a sentence, and the findings that follow it."""

from collections.abc import Callable, Iterator, Sequence

from suite.analysis.axes import grouped, label_words
from suite.analysis.cells import Cell
from suite.core.units import number
from suite.cost.contests import Field
from suite.cost.recommendation import Lead
from suite.cost.study import Study
from suite.report.names import Names
from suite.report.verdict import cost_explanation, cost_findings, cost_sentence
from suite.report.wording import listed, plain, with_warnings


def recommendation(study: Study, names: Names) -> str:
    """It starts with the choice: the cheapest option, or without prices the fastest."""
    if study.is_decided_by_cost:
        return cost_sentence(study.decision, names)
    field, speed = study.recommendation.field, study.recommendation.leads.get("time")
    if not field.finalists:
        return f"No recommendation: {_why_none(study)}."
    if field.is_toy:
        return (
            "No recommendation: these are toy workloads, too small to say anything about hardware."
        )
    if speed:
        rivals = {names.value(speed.leader), names.value(speed.rival)}
        behind = [cell for cell in field.cells if names.value(cell) in rivals]
        return with_warnings(_speed_sentence(speed, names), behind, names.value)
    if len(field.finalists) > 1:
        return "No recommendation: the runs have no figure in common."
    only = f"Only {names.value(field.cells[0])} finished {listed(field.models)}"
    return with_warnings(f"{only}, so there is no speed to compare.", field.cells, names.value)


def _speed_sentence(lead: Lead, names: Names) -> str:
    leader, rival = names.value(lead.leader), names.value(lead.rival)
    fast = f"{number(lead.advantage.value)} times as fast as {rival}"
    if lead.is_clear:
        return f"Choose {leader} for speed: it is {fast}."
    if lead.advantage.interval:
        return f"Too close to call: {leader} and {rival} show no clear difference in speed."
    return f"No choice yet: {leader} ran {fast}, but too few runs leave the spread unknown."


def explanation(study: Study, names: Names) -> str:
    """The work that the recommendation is for, and how sure its margin is."""
    advice = study.recommendation
    if study.is_decided_by_cost:
        return cost_explanation(study.decision, names)
    if advice.field.is_toy:
        return "Run a reference model, such as model=resnet50."
    if not (speed := advice.leads.get("time")):
        return ""
    work = listed(advice.field.models) + ", by throughput" * (advice.bases == ["throughput"])
    work += ", each at its best settings" * bool(_tuned(study))
    if not (interval := speed.advantage.interval):
        return f"That is for {work}. Run each with repeats=3 or more."
    low, high = map(number, interval)
    return f"That is for {work}. The ratio of the speeds has the 95% interval {low} to {high}."


def _tuned(study: Study) -> list[str]:
    return [name for name in study.recommendation.field.differences if name != study.comparison.by]


def _why_none(study: Study) -> str:
    measured = [cell for cell in study.comparison.cells if not cell.is_published]
    ran = [cell for cell in measured if cell.ranked]
    if not measured:
        return "these are all results published by others, which are not like for like"
    if not ran:
        causes = sorted({plain(each.cause) for cell in measured for each in cell.left_out})
        return f"no run can be ranked ({', '.join(causes)})"
    if models := study.recommendation.field.models:
        return f"no contender finished all of {listed(models)}"
    if len(ran) == 1:
        return "only one configuration has a result, so there is nothing to compare it with"
    if study.comparison.by == "model":
        return "different models do different work, so none is the better choice"
    if not any(cell.reached or not cell.attempts for cell in ran):
        return "no run reached its target"
    if study.mix:
        return f"no two contenders ran all of {listed(list(study.mix))} like for like"
    rows = (row for group in study.comparison.best for row in group.rows if row.cell in ran)
    apart = {label_words(n) for row in rows if not row.involves_published for n in row.differences}
    why = f" (they also differ in {listed(sorted(apart))})" if apart else ""
    axis = label_words(study.comparison.by)
    return f"no two results that differ in {axis} are like for like and finished{why}"


def pressing_findings(study: Study, names: Names) -> list[str]:
    """What would turn the choice, and who took no part in it."""
    if not study.is_decided_by_cost:
        return list(left_out(study.recommendation.field, study.comparison.cells, names.value))
    turn_and_gaps = list(cost_findings(study.decision, names))
    absent = left_out(study.decision.field, study.comparison.cells, names.machine)
    return [*turn_and_gaps[:1], *absent, *turn_and_gaps[1:]]


def other_findings(study: Study, names: Names) -> Iterator[str]:
    """What else the runs show."""
    leads, is_toy = study.recommendation.leads, study.recommendation.field.is_toy
    if (lead := leads.get("time")) and (is_toy or study.is_decided_by_cost):
        where = "On the toy workload alone" if is_toy else "By speed alone"
        yield f"{where}, {_lead_text(lead, names, 'the fastest', 'the speed')}."
    if (lead := leads.get("energy")) and not is_toy:
        best = "the most frugal" + " of those with a meter" * bool(lead.left_out)
        yield f"By measured energy, {_lead_text(lead, names, best, 'the work per kWh')}."
    if any(duel.crossings("time") for duel in study.duels):
        yield "The faster machine changes with the size of the work: see Break-even between devices."


def _lead_text(lead: Lead, names: Names, best: str, more: str) -> str:
    leader, rival = names.value(lead.leader), names.value(lead.rival)
    ratio = f"{number(lead.advantage.value)} times {more} of {rival}"
    if not (interval := lead.advantage.interval):
        return f"{leader} showed {ratio}, with the spread unknown"
    if not lead.is_clear:
        return f"there is no clear difference between {leader} and {rival}"
    return f"{leader} is {best}, with {ratio} (95% interval {' to '.join(map(number, interval))})"


def left_out(field: Field, cells: Sequence[Cell], name: Callable[[Cell], str]) -> Iterator[str]:
    """The contenders that the work defeated, and then those that did not run it."""
    for cell in field.ruled_out:
        yield f"Ruled out: {name(cell)} ({cell.model}: {cell.failure or cell.miss})."
    present = set(map(name, (*field.cells, *field.ruled_out)))
    others = (cell for cell in cells if not cell.is_published and name(cell) not in present)
    for same in grouped(others, name):
        done = {cell.model for cell in same if cell.is_finished}
        causes = dict.fromkeys(field.models, "not run")
        causes |= {c.model: c.failure or c.miss or "" for c in same if not c.is_finished}
        gaps = "; ".join(f"{m}: {plain(why)}" for m, why in causes.items() if m not in done)
        if gaps or present:
            yield f"Not in the contest: {name(same[0])} ({gaps or 'not like for like'})."
