"""What the money rests on, and where each figure came from."""

from collections.abc import Sequence

from suite.analysis.axes import grouped
from suite.cost.assumptions import ASSUMPTIONS
from suite.cost.costs import Cost
from suite.cost.decision import Decision
from suite.cost.terms import Setting
from suite.report.document import Row, Table
from suite.report.names import Names
from suite.report.wording import value_text


def settings_in_use(
    costs: Sequence[Cost], decision: Decision | None, names: Names
) -> list[tuple[str, Setting, str]]:
    """Each assumption's key and setting, with the name of a machine that it is for."""
    priced = [(cost.cell, cost.choice.settings) for cost in costs if cost.choice]
    priced = [each for each in priced if not (each[0] and each[0].is_published)] or priced
    found = [(names.machine(cell) if cell else "", settings) for cell, settings in priced]
    known = {(machine, name) for machine, settings in found for name in settings}
    for machine in decision.machines if decision else ():
        who = names.machine(machine.cells[0])
        more = {n: s for n, s in machine.settings.items() if (who, n) not in known}
        if any(who == name for name, _ in found):
            found.append((who, more))
    return [(n, settings[n], who) for n in ASSUMPTIONS for who, settings in found if n in settings]


def assumptions_table(costs: Sequence[Cost], decision: Decision | None, names: Names) -> Table:
    """One row for each value and source, with the machines that share it."""
    uses = settings_in_use(costs, decision, names)
    everyone = {machine for *_, machine in uses}
    users: dict[tuple[str, str, str], list[str]] = {}
    for same in grouped(uses, lambda use: (use[0], use[1].source, use[2])):
        (name, setting, machine), values = same[0], [use[1].value for use in same]
        ends = (value_text(name, end(values), costs[0].currency) for end in (min, max))
        span = " to ".join(dict.fromkeys(ends))
        users.setdefault((ASSUMPTIONS[name].label, span, setting.source), []).append(machine)
    rows: list[Row] = [
        {
            "assumption": label,
            "for": ("all" if set(who) == everyone else ", ".join(who)) * (len(everyone) > 1),
            "value": span,
            "source": source,
        }
        for (label, span, source), who in users.items()
    ]
    rates = [f"Exchange rate: {rate}." for rate in decision.exchange.rates] if decision else []
    return Table("Assumptions", rows, rates)
