"""What a reader must know before relying on the recommendation."""

from collections.abc import Iterator

from suite.analysis.axes import grouped
from suite.analysis.cells import Cell
from suite.core.warnings import WARNINGS
from suite.cost.study import Study
from suite.report.names import Names
from suite.report.wording import listed, named_warnings


def caveats(study: Study, names: Names) -> Iterator[str]:
    """Whole sentences, those that bear most on the choice first."""
    advice, cells = study.recommendation, study.comparison.cells
    ran = [cell for cell in cells if cell.ranked and not cell.is_published]

    def who(found: list[Cell]) -> str:
        return listed(list(dict.fromkeys(map(names.machine, found))))

    if advice.differences:
        yield f"Not like for like: the best settings differ in {listed(advice.differences)}."
    if "throughput" in advice.bases:
        yield "Where no run trained to a target, speed is throughput, which says nothing of convergence."
    if len(advice.models) > 1 and advice.leads:
        yield "The ratios are weighted geometric means over the models; one model's order may differ."
    others = dict.fromkeys(c.labels["model"] for c in ran if c.labels["model"] not in advice.models)
    if advice.models and others and not study.mix:
        yield (
            f"The recommendation leaves out {listed(list(others))}: it covers the most models that "
            "two contenders ran like for like, toy workloads aside. --mix chooses others."
        )
    if any(cell.speed and not cell.speed.interval for cell in ran):
        yield "A speed without an interval rests on too few trials: spread unknown. Add repeats=3."
    for code, flagged in named_warnings(ran).items():
        models = listed(list(dict.fromkeys(cell.labels["model"] for cell in flagged)))
        kind = WARNINGS[code]
        yield f"{models} on {who(flagged)} ({code}): {kind.sentence} {kind.remedy}"
    for same in grouped(ran, lambda cell: cell.energy_label):
        if same[0].energy_label != "measured":
            yield f"Energy on {who(same)} is {same[0].energy_label}, so it is not ranked."
    if unpriced := [cell for cell in ran if not cell.price]:
        yield f"There is no price for {who(unpriced)}. Give one with --prices FILE."
    if at_list_price := [cell for cell in ran if cell.price and cell.price.is_default]:
        yield (
            f"The rent of {who(at_list_price)} is only indicative: it is from the default table, whose "
            "providers and dates differ. To learn the cheapest, give usd_per_hour in a --prices file."
        )
    speeds = (c.choice.settings["rented_speed"] for c in study.costs if c.choice)
    if any(speed.value != 1 for speed in speeds):
        yield "Rented costs are for a machine of another speed, as the assumptions state."
    if ran and any(cell.is_published for cell in cells):
        yield "Rows marked published are other people's results, and take no part in the recommendation."
