"""The recommendation in a sentence, and the findings that follow it."""

from collections.abc import Iterator

from suite.analysis.axes import MACHINE, grouped
from suite.core.units import number
from suite.cost.recommendation import Lead
from suite.cost.study import Study
from suite.report.names import Names
from suite.report.tables.costs import verdict_sentence
from suite.report.wording import listed, with_warnings

_QUALITIES = {"time": "speed", "cost": "rent", "energy": "energy"}
_BEST = {"time": "the fastest", "cost": "the cheapest to rent", "energy": "the most frugal"}
_MORE = {"time": "the speed", "cost": "the work for the rent", "energy": "the work per kWh"}


def recommendation(study: Study, names: Names) -> str:
    """The choice, with the warnings on the runs behind it, or why there is none."""
    advice, sentence = study.recommendation, _sentence(study, names)
    return sentence if advice.is_toy else with_warnings(sentence, advice.cells, names.value)


def _sentence(study: Study, names: Names) -> str:
    advice = study.recommendation
    if not advice.finalists:
        return f"No recommendation: {_why_none(study)}."
    if advice.is_toy:
        return (
            "No recommendation: these are toy workloads, too small to say anything about hardware; "
            "run a reference model such as model=resnet50."
        )
    work = listed(advice.models)
    if not (speed := advice.leads.get("time")):
        if len(advice.finalists) > 1:
            return "No recommendation: the runs have no figure in common."
        only = names.value(advice.finalists[0])
        return f"Of those tried, only {only} finished {work}, so there is no speed to compare."
    if advice.bases == ["throughput"]:
        work += ", by throughput"
    if advice.differences:
        work += ", each at its best settings"
    fastest = names.value(speed.leader)
    rent = advice.leads.get("cost") if _is_about_machines(study) else None
    if rent and rent.leader is speed.leader and _is_clear(speed) and _is_clear(rent):
        return (
            f"For {work}, choose {fastest}: it is {_margin('time', speed, names)} and "
            f"{_margin('cost', rent, names)}."
        )
    if rent and _is_clear(speed) and _is_clear(rent):
        return (
            f"For {work}, choose {fastest} as {_margin('time', speed, names)}, or "
            f"{names.value(rent.leader)} as {_margin('cost', rent, names)}."
        )
    clauses = [_clause("time", speed, names)]
    if rent:
        clauses.append(_clause("cost", rent, names))
    return f"For {work}, {'; '.join(clauses)}."


def _is_about_machines(study: Study) -> bool:
    """On one machine, rent only repeats time."""
    return study.comparison.by in (*MACHINE, "devices", "nodes")


def _is_clear(lead: Lead) -> bool:
    return lead.advantage.side_of(1) == 1


def _ratio(measure: str, lead: Lead, names: Names) -> str:
    interval = lead.advantage.interval
    spread = f"95% interval {' to '.join(map(number, interval))}" if interval else "spread unknown"
    rival = names.value(lead.rival)
    return f"{number(lead.advantage.value)}x {_MORE[measure]} of {rival}, {spread}"


def _margin(measure: str, lead: Lead, names: Names) -> str:
    best = _BEST[measure]
    if lead.left_out:
        best += f" of those with {'a quote' if measure == 'cost' else 'a figure'}"
    return f"{best} ({_ratio(measure, lead, names)})"


def _clause(measure: str, lead: Lead, names: Names) -> str:
    leader, rival = (names.value(cell) for cell in (lead.leader, lead.rival))
    if lead.advantage.interval is None:
        return (
            f"no choice on {_QUALITIES[measure]} can be defended yet: {leader} showed "
            f"{_ratio(measure, lead, names)}"
        )
    if not _is_clear(lead):
        return f"there is no clear difference in {_QUALITIES[measure]} between {leader} and {rival}"
    if measure == "energy":
        return f"by measured energy, {leader} is {_margin(measure, lead, names)}"
    return f"choose {leader} as {_margin(measure, lead, names)}"


def _why_none(study: Study) -> str:
    own = [cell for cell in study.comparison.cells if not cell.is_published]
    ran = [cell for cell in own if cell.ranked]
    if not own:
        return "these are all results published by others, which are not like for like"
    if not ran:
        causes = sorted({each.cause for cell in own for each in cell.left_out})
        return f"no run can be ranked ({', '.join(causes)})"
    if study.recommendation.models:
        return f"no contender finished all of {listed(study.recommendation.models)}"
    if len(ran) == 1:
        return "only one configuration has a result, so there is nothing to compare it with"
    if study.comparison.by == "model":
        return "different models do different work, so none is the better choice"
    if not any(cell.reached or not cell.attempts for cell in ran):
        return "no run reached its target"
    if study.mix:
        return f"no two contenders ran all of {listed(list(study.mix))} like for like"
    rows = (row for group in study.comparison.best for row in group.rows if row.cell in ran)
    apart = sorted({n for row in rows if not row.involves_published for n in row.differences})
    why = f" (they also differ in {listed(apart)})" if apart else ""
    return (
        f"no two results that differ in {study.comparison.by} are like for like and finished{why}"
    )


def findings(study: Study, names: Names) -> Iterator[str]:
    """What else the runs show, and who took no part in the choice."""
    advice = study.recommendation
    yield from _absent(study, names)
    if (lead := advice.leads.get("energy")) and not advice.is_toy:
        text = _clause("energy", lead, names)
        yield f"{text[0].upper()}{text[1:]}."
    if advice.is_toy and (lead := advice.leads.get("time")):
        leader = names.value(lead.leader)
        doubt = ": no clear difference" if lead.advantage.side_of(1) == 0 else ""
        yield f"On the toy workload alone, {leader} showed {_ratio('time', lead, names)}{doubt}."
    for cell in advice.ruled_out:
        why = cell.failure or cell.miss
        yield f"Ruled out: {names.value(cell)} ({cell.labels['model']}: {why})."
    chosen = {advice.leads[name].leader for name in ("time", "cost") if name in advice.leads}
    for cost in () if advice.is_toy else study.costs:
        if cost.cell and cost.cell in chosen and cost.choice and cost.choice.verdict:
            yield f"Buy or rent {names.machine(cost.cell)} for {cost.cell.labels['model']}? {verdict_sentence(cost)}"
    if any(duel.crossings("time") for duel in study.duels):
        yield "The faster machine changes with the size of the work: see Break-even between devices."


def _absent(study: Study, names: Names) -> Iterator[str]:
    advice = study.recommendation
    present = {names.value(cell) for cell in (*advice.finalists, *advice.ruled_out)}
    own = (
        c for c in study.comparison.cells if not c.is_published and names.value(c) not in present
    )
    for same in grouped(own, names.value):
        done = {cell.labels["model"] for cell in same if cell.is_finished}
        causes = dict.fromkeys(advice.models, "not run")
        causes |= {c.labels["model"]: c.failure or c.miss or "" for c in same if not c.is_finished}
        gaps = "; ".join(f"{model}: {why}" for model, why in causes.items() if model not in done)
        if gaps or present:
            yield f"Not in the contest: {names.value(same[0])} ({gaps or 'not like for like'})."
