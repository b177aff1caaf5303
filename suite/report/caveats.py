"""What a reader must know before relying on the recommendation."""

from collections.abc import Iterator, Sequence

from suite.analysis.axes import by_key, label_words
from suite.analysis.cells import Cell
from suite.core.money import USD, public_name
from suite.core.warnings import WARNINGS
from suite.cost.decision import Decision
from suite.cost.exchange import Exchange
from suite.cost.machines import KEEP, RENT
from suite.cost.study import Study
from suite.cost.terms import DEFAULT
from suite.report.names import Names
from suite.report.wording import listed, named_warnings, value_text

_BY_RATE = (
    "Where no run trained to a target, speed is throughput, which says nothing of convergence."
)
_PLACEHOLDERS = {"years": "a lifetime of {}", "cost_per_kwh": "electricity at {} a kWh"}


def caveats(study: Study, names: Names) -> Iterator[str]:
    """Whole sentences, those that bear most on the choice first."""
    advice, cells = study.recommendation, study.comparison.cells
    field = study.decision.field if study.is_decided_by_cost else advice.field
    ran = [cell for cell in cells if cell.ranked and not cell.is_published]
    if study.is_decided_by_cost:
        yield from cost_caveats(study.decision, names)
    else:
        yield from _tuned([name for name in field.differences if name != study.comparison.by])
        if study.is_about_machines:
            yield from _prices(ran, study.decision.exchange, names)
        if "throughput" in advice.bases:
            yield _BY_RATE
        if len(field.models) > 1 and advice.leads:
            yield "The ratio is a weighted geometric mean over the models; one model's may differ."
    others = dict.fromkeys(c.model for c in ran if c.model not in field.models)
    if field.models and others and not study.mix:
        yield (
            f"The recommendation leaves out {listed(list(others))}: it covers the most models that "
            "two contenders ran like for like, toy workloads aside. --mix chooses others."
        )
    if any(cell.speed and not cell.speed.interval for cell in ran):
        yield "A speed without an interval rests on too few trials: spread unknown. Add repeats=3."
    for code, flagged in named_warnings(ran).items():
        models = listed(list(dict.fromkeys(cell.model for cell in flagged)))
        yield f"With {models} on {_who(flagged, names)}: {WARNINGS[code].sentence} {WARNINGS[code].remedy}"
    for label, same in by_key(ran, lambda cell: cell.energy_label).items():
        if label != "measured":
            yield f"Energy on {_who(same, names)} is {label}, so it is not ranked."


def cost_caveats(decision: Decision, names: Names) -> Iterator[str]:
    """What a ranking of the options takes for granted."""
    if not (ranked := decision.ranked):
        return
    yield from _tuned(decision.field.differences)
    owning = [(way, m) for option in ranked for way, m in option.plan.steps if way != RENT]
    partial = [m for _, m in owning if "host_kw" in m.settings and not m.values["host_kw"]]
    if partial:
        yield (
            f"The power of {_who([m.cells[0] for m in partial], names)} is only what the meters "
            "covered, which favours owning. Give the rest of the machine's as host_kw."
        )
    if any(load.unit != "trainings" for load in decision.loads):
        yield _BY_RATE
    if any(way == KEEP for way, _ in owning):
        yield "A machine that you keep is taken to last the whole time, and its purchase is not counted."
    settings, currency = decision.machines[0].settings, decision.exchange.currency
    defaults = [
        form.format(value_text(name, settings[name].value, currency))
        for name, form in _PLACEHOLDERS.items()
        if owning and name in settings and settings[name].source == DEFAULT
    ]
    if defaults:
        yield f"The costs assume {listed(defaults)}, which you did not state."
    if any(machine.values["rented_speed"] != 1 for machine in decision.machines):
        yield "Rented costs are for a machine of another speed, as the assumptions state."


def _tuned(differences: Sequence[str]) -> Iterator[str]:
    if differences:
        words = listed(list(map(label_words, differences)))
        yield f"Not like for like: each contender ran at its best settings, which differ in {words}."


def _prices(ran: Sequence[Cell], exchange: Exchange, names: Names) -> Iterator[str]:
    if at_list_price := [cell for cell in ran if cell.price and cell.price.is_default]:
        yield (
            f"The rent of {_who(at_list_price, names)} is only indicative: it is from the default "
            "table, whose providers and dates differ. To learn the cheapest, give "
            f"{public_name('cost_per_hour', exchange.currency)} in a --prices file."
        )
    if unpriced := [cell for cell in ran if not cell.price]:
        rate = f" The default table is in US dollars, and needs {exchange.wanted_flag(USD)}."
        yield (
            f"There is no price for {_who(unpriced, names)}. Give one with --prices FILE."
            + rate * (not exchange.knows(USD))
        )


def _who(cells: Sequence[Cell], names: Names) -> str:
    return listed(list(dict.fromkeys(map(names.machine, cells))))
