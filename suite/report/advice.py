"""The recommendation in a sentence, and the findings that follow it."""

from collections.abc import Iterator

from suite.analysis.axes import MACHINE
from suite.core.units import number
from suite.cost.recommendation import Lead
from suite.cost.study import Study
from suite.report.caveats import RISKS
from suite.report.costs import verdict_sentence
from suite.report.names import Names, listed

_QUALITIES = {"time": "speed", "cost": "rent", "energy": "energy"}
_BEST = {"time": "the fastest", "cost": "the cheapest to rent", "energy": "the most frugal"}
_MORE = {"time": "the speed", "cost": "the work per dollar", "energy": "the work per kWh"}


def recommendation(study: Study, names: Names) -> str:
    """The sentence gets quoted alone, so it carries the warnings on the runs behind it."""
    advice, sentence = study.recommendation, _sentence(study, names)
    risks = sorted({code for cell in advice.cells for code in cell.warnings if code in RISKS})
    if risks and advice.leads and not advice.is_toy:
        return f"{sentence.removesuffix('.')}; but some runs were flagged {listed(risks)}."
    return sentence


def _sentence(study: Study, names: Names) -> str:
    advice, axis = study.recommendation, study.comparison.by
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
        only = names.value(advice.finalists[0], axis)
        return f"Of those tried, only {only} finished {work}, so there is no speed to compare."
    if advice.bases == ["throughput"]:
        work += ", by throughput"
    if advice.differences:
        work += ", each at its best settings"
    fastest = names.value(speed.leader, axis)
    rent = advice.leads.get("cost") if _is_about_machines(study) else None
    if rent and rent.leader is speed.leader and _is_clear(speed) and _is_clear(rent):
        return (
            f"For {work}, choose {fastest}: it is {_margin('time', speed, study, names)} and "
            f"{_margin('cost', rent, study, names)}."
        )
    if rent and _is_clear(speed) and _is_clear(rent):
        return (
            f"For {work}, choose {fastest} as {_margin('time', speed, study, names)}, or "
            f"{names.value(rent.leader, axis)} as {_margin('cost', rent, study, names)}."
        )
    clauses = [_clause("time", speed, study, names)]
    if rent:
        clauses.append(_clause("cost", rent, study, names))
    return f"For {work}, {'; '.join(clauses)}."


def _is_about_machines(study: Study) -> bool:
    """On one machine, rent only repeats time."""
    return study.comparison.by in (*MACHINE, "devices", "nodes")


def _is_clear(lead: Lead) -> bool:
    return lead.advantage.side_of(1) == 1


def _ratio(measure: str, lead: Lead, study: Study, names: Names) -> str:
    interval = lead.advantage.interval
    spread = f"95% interval {' to '.join(map(number, interval))}" if interval else "spread unknown"
    rival = names.value(lead.rival, study.comparison.by)
    return f"{number(lead.advantage.value)}x {_MORE[measure]} of {rival}, {spread}"


def _margin(measure: str, lead: Lead, study: Study, names: Names) -> str:
    best = _BEST[measure]
    if lead.left_out:
        best += f" of those with {'a price' if measure == 'cost' else 'a figure'}"
    prices = (cell.price for cell in (lead.leader, lead.rival))
    if measure == "cost" and any(price and price.is_default for price in prices):
        best += " at default prices"
    return f"{best} ({_ratio(measure, lead, study, names)})"


def _clause(measure: str, lead: Lead, study: Study, names: Names) -> str:
    leader, rival = (names.value(cell, study.comparison.by) for cell in (lead.leader, lead.rival))
    if lead.advantage.interval is None:
        return (
            f"no choice on {_QUALITIES[measure]} can be defended yet: {leader} showed "
            f"{_ratio(measure, lead, study, names)}"
        )
    if not _is_clear(lead):
        return f"there is no clear difference in {_QUALITIES[measure]} between {leader} and {rival}"
    if measure == "energy":
        return f"by measured energy, {leader} is {_margin(measure, lead, study, names)}"
    return f"choose {leader} as {_margin(measure, lead, study, names)}"


def _why_none(study: Study) -> str:
    own = [cell for cell in study.comparison.cells if not cell.is_published]
    ran = [cell for cell in own if cell.ranked]
    if not own:
        return "these are all results published by others, which are not like for like"
    if not ran:
        causes = sorted({cause for cell in own for cause in cell.left_out})
        return f"no run can be ranked ({', '.join(causes)})"
    if len(ran) == 1:
        return "only one configuration has a result, so there is nothing to compare it with"
    if study.comparison.by == "model":
        return "different models do different work, so none is the better choice"
    if not any(cell.reached or not cell.attempts for cell in ran):
        return "no run reached its target"
    rows = (row for group in study.comparison.best for row in group.rows if row.cell in ran)
    apart = sorted({n for row in rows if not row.involves_published for n in row.differences})
    why = f" (they also differ in {listed(apart)})" if apart else ""
    return (
        f"no two results that differ in {study.comparison.by} are like for like and finished{why}"
    )


def findings(study: Study, names: Names) -> Iterator[str]:
    advice = study.recommendation
    if (lead := advice.leads.get("energy")) and not advice.is_toy:
        text = _clause("energy", lead, study, names)
        yield f"{text[0].upper()}{text[1:]}."
    if advice.is_toy and (lead := advice.leads.get("time")):
        leader = names.value(lead.leader, study.comparison.by)
        doubt = ": no clear difference" if lead.advantage.side_of(1) == 0 else ""
        yield f"On the toy workload alone, {leader} showed {_ratio('time', lead, study, names)}{doubt}."
    for cell in advice.ruled_out:
        why = cell.failure or "missed the target"
        yield f"Ruled out: {names.value(cell, study.comparison.by)} ({cell.labels['model']}: {why})."
    chosen = {advice.leads[name].leader for name in ("time", "cost") if name in advice.leads}
    for cost in () if advice.is_toy else study.costs:
        if cost.cell and cost.cell in chosen and cost.choice and cost.choice.verdict:
            yield f"Buy or rent {names.machine(cost.cell)} for {cost.cell.labels['model']}? {verdict_sentence(cost.choice)}"
    if any(duel.crossings("time") for duel in study.duels):
        yield "The faster machine changes with the size of the work: see Break-even between devices."
