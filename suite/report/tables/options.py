"""The options among which a report chooses: by cost, or by speed where there are no prices."""

from collections.abc import Sequence

from suite.analysis.contrast import NO_CLEAR_DIFFERENCE, SPREAD_UNKNOWN
from suite.analysis.statistics import Estimate
from suite.core.units import duration, number
from suite.cost.decision import Decision
from suite.cost.options import Option
from suite.cost.recommendation import Lead
from suite.report import wording
from suite.report.document import Quantity, Remarks, Row, Table, remarks_of
from suite.report.names import Names
from suite.report.verdict import option_name

# By the side of 1 on which the leader's advantage lies.
_OF_A_RIVAL = {1: "slower", 0: NO_CLEAR_DIFFERENCE, None: SPREAD_UNKNOWN}
_ENERGY = "Energy includes cooling, and idle time on a machine that you own."
_IN_BRACKETS = "In brackets: 95% intervals, from the spread of the measured speeds."


def option_remarks(option: Option) -> Remarks:
    """Why it is not ranked, if it is not."""
    return remarks_of(
        option.is_late and "Not ranked: one job takes longer than the deadline.",
        option.guessed and "Not ranked: it rests on a default price or an assumed power.",
    )


def options_table(title: str, decision: Decision, options: Sequence[Option], names: Names) -> Table:
    """`options` are some of the decision's."""
    if not options:
        return Table(title, [])
    money = wording.money(decision.exchange.currency)
    labels = {option.energy_label for option in options if option.energy_kwh}
    label = next(iter(labels)) if len(labels) == 1 else None
    cost_heading = f"cost over {wording.value_text('years', decision.years)}"
    energy_heading = f"energy, {label}" if label else "energy"
    rows: list[Row] = [
        {
            "option": wording.capitalised(option_name(option, names)),
            "machines": sum(option.outcome.counts),
            cost_heading: wording.quantity(option.cost, money, "indicative" * bool(option.guessed)),
            energy_heading: _rounded(
                option.energy_kwh, ("kWh", "MWh"), "" if label else option.energy_label
            ),
            "CO2": _rounded(option.co2_kg, ("kg", "t"), ""),
            "time for one job": wording.quantity(option.job_s, duration),
            "notes": option_remarks(option),
        }
        for option in options
    ]
    note = f"{_IN_BRACKETS} {_ENERGY}" if labels else _IN_BRACKETS
    return Table(title, rows, [note], keeps_columns=True)


def _rounded(estimate: Estimate | None, units: tuple[str, str], remark: str) -> Quantity | None:
    """In the larger of two units, a thousand apart, where it is large."""
    size = 1000 if estimate and estimate.value >= 1000 else 1
    return wording.quantity(estimate, lambda v: f"{number(v / size)} {units[size > 1]}", remark)


def speed_table(lead: Lead, names: Names, most: int) -> Table:
    """The fastest contenders, each with how much longer it takes than the first."""
    of_leader = "the fastest" if lead.is_clear else ""
    rows: list[Row] = [
        {
            "option": names.value(cell),
            "time for the same work": wording.times(margin) or "the shortest",
            "verdict": _OF_A_RIVAL.get(margin.side_of(1)) if margin else of_leader,
        }
        for cell, margin in ((lead.leader, None), *lead.margins[: most - 1])
    ]
    return Table("", rows, [wording.INTERVALS], keeps_columns=True)
