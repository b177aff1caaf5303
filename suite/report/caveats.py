"""What a reader must know before relying on the recommendation."""

from collections.abc import Iterator

from suite.analysis.cells import Cell
from suite.analysis.compare import grouped
from suite.cost.study import Study
from suite.report.names import Names, listed

RISKS = {
    "input_bound": "waited for data, so they measure the loader more than the device",
    "contended": "shared the machine with other work",
    "drift": "changed speed while they ran",
    "throttled": "were slowed by heat or power",
    "unsettled": "ended before their rate settled",
    "emulated_precision": "emulated their precision",
    "generated_data": "trained on generated data, so their quality and time to target may not hold on real data",
    "not_held_out": "were scored on their own training data",
    "own_model_departs": "did not train the user's model quite as its own code would",
}


def caveats(study: Study, names: Names) -> Iterator[str]:
    advice, cells = study.recommendation, study.comparison.cells
    ran = [cell for cell in cells if cell.ranked and not cell.is_published]

    def who(found: list[Cell]) -> str:
        return listed(list(dict.fromkeys(map(names.machine, found))))

    if advice.differences:
        yield (
            f"Not like for like: the best settings differ in {listed(advice.differences)}. The "
            "table of equal settings holds them fixed."
        )
    if "throughput" in advice.bases:
        yield "Where no run trained to a target, speed is throughput, which says nothing of convergence."
    if len(advice.models) > 1 and advice.leads:
        yield "The ratios are weighted geometric means over the models; one model's order may differ."
    if advice.models and advice.models_left_out:
        yield (
            f"The recommendation leaves out {listed(advice.models_left_out)}: toy workloads, and "
            "those without a like-for-like result on every contender, do not count."
        )
    if absent := _absent(study, names):
        yield f"Not in the recommendation, for want of a like-for-like result: {listed(absent)}."
    if any(figure.interval is None for cell in ran for figure in cell.figures.values()):
        yield "A figure without an interval rests on too few trials: spread unknown. Add repeats=3."
    if toys := [
        f"{c.labels['model']} on {c.labels['dataset']}" for c in ran if "toy_workload" in c.warnings
    ]:
        yield f"Toy workloads, which say nothing about hardware: {listed(sorted(set(toys)))}."
    for code, risk in RISKS.items():
        if flagged := [cell for cell in ran if code in cell.warnings]:
            yield f"Some runs on {who(flagged)} {risk} ({code})."
    for same in grouped(ran, lambda cell: cell.energy_label):
        if same[0].energy_label != "measured":
            yield f"Energy on {who(same)} is {same[0].energy_label}, so it is not ranked."
    if unpriced := [cell for cell in ran if not cell.price]:
        yield f"There is no price for {who(unpriced)}. Give one with --prices FILE."
    if at_list_price := [cell for cell in ran if cell.price and cell.price.is_default]:
        yield (
            f"The rent of {who(at_list_price)} is from the default table, whose providers and dates differ. "
            "Decide on your own quotes."
        )
    if any(c.choice and c.choice.settings["rented_speed"].value != 1 for c in study.costs):
        yield "Rented costs are for a machine of another speed, as the assumptions state."
    if ran and any(cell.is_published for cell in cells):
        yield "Rows marked published are other people's results, and take no part in the recommendation."


def _absent(study: Study, names: Names) -> list[str]:
    advice, axis = study.recommendation, study.comparison.by
    present = {names.value(cell, axis) for cell in (*advice.finalists, *advice.ruled_out)}
    own = (cell for cell in study.comparison.cells if not cell.is_published)
    values = dict.fromkeys(names.value(cell, axis) for cell in own)
    return [value for value in values if value not in present] if present else []
