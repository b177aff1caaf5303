"""Break-even between devices."""

from collections.abc import Sequence

from suite.analysis.compare import Comparison
from suite.analysis.contrast import MEASURES
from suite.analysis.crossing import Crossing, Duel, Point
from suite.analysis.evidence import DOES_NOT_FIT
from suite.core.units import number
from suite.report import wording
from suite.report.document import Block, Table, Value, listing, remarks_of
from suite.report.names import Names
from suite.report.tables.footnotes import price_notes, run_notes

_ALONG = {
    "batch_size": "batch size",
    "flops_per_sample": "FLOPs per sample",
    "flops_per_step": "FLOPs per step",
    "trainable_params": "trainable parameters",
}
_NONE = (
    "These runs can show no crossing: no two machines ran like for like at two or more batch sizes "
    "or model sizes. On each machine, run a sweep such as: "
    "python -m suite -m model=resnet18,resnet50 batch_size=16,64,256 protocol=throughput repeats=3"
)
_NEEDS = {
    "energy": " It needs measured energy, from meters of one scope.",
    "cost": " It needs your own hourly rents for both, in a --prices file.",
}


def break_even_blocks(comparison: Comparison, duels: Sequence[Duel]) -> list[Block]:
    """What `suite compare --break-even` shows."""
    cells = comparison.cells
    tables = duel_tables(duels, Names(cells, comparison.by))
    blocks: list[Block] = [*tables, *price_notes(cells)] if tables else [_NONE]
    return [*blocks, *run_notes(cells)]


def _names(duel: Duel) -> tuple[str, str]:
    """Of the rival and of the baseline."""
    rival, baseline = duel.points[0].rival, duel.points[0].baseline
    name = Names([rival, baseline]).machine
    return name(rival), name(baseline)


def duel_tables(duels: Sequence[Duel], names: Names) -> list[Table]:
    """For each duel, who leads at each size, and then the conclusions."""
    tables = []
    for duel in duels:
        first, cells = duel.points[0], [point.rival for point in duel.points]
        labels = wording.telling_labels(cells, ["model", "batch_size"])
        rows = [
            {
                **wording.label_columns(point.rival, labels),
                _ALONG[duel.along]: None if duel.along == "batch_size" else number(point.size),
                "per": "sample" if point.row.basis == "throughput" else "training",
                **{measure: _lead(point, measure, names) for measure in MEASURES},
                "notes": remarks_of(*wording.sentences(point.warnings)),
            }
            for point in duel.points
        ]
        pair = f"{names.machine(first.rival)} against {names.machine(first.baseline)}"
        notes = [f"Above 1x the first is ahead. {wording.INTERVALS}"]
        lead = [wording.shared_labels(cells, [*labels, "hw"])]
        tables += [
            Table(f"{pair}, over {_ALONG[duel.along]}", rows, notes, lead),
            listing("", ("measure", "conclusion"), [(m, conclusion(duel, m)) for m in MEASURES]),
        ]
    return tables


def _lead(point: Point, measure: str, names: Names) -> Value:
    if (lead := point.lead(measure)) is None:
        return None
    if lead.doubt == DOES_NOT_FIT:
        loser = point.rival if point.rival.failure else point.baseline
        return f"{names.machine(loser)} {DOES_NOT_FIT}"
    return wording.times(lead.advantage, lead.doubt or "")


def _place(duel: Duel, point: Point) -> str:
    batch = f"batch {point.rival.labels['batch_size']}"
    if duel.along == "batch_size":
        return batch
    model = point.rival.model
    return model if duel.along == "flops_per_sample" else f"{model} at {batch}"


def _crossing_text(duel: Duel, crossing: Crossing) -> str:
    first, then = _names(duel)[:: 1 if crossing.rival_led_before else -1]
    doubt = f" ({crossing.doubt})" if crossing.doubt else ""
    return (
        f"{first} stops beating {then} between {_place(duel, crossing.before)} and "
        f"{_place(duel, crossing.after)}{doubt}."
    )


def conclusion(duel: Duel, measure: str) -> str:
    """Where the lead in time, energy or cost changes hands, in a sentence."""
    leads = duel.leads(measure)
    if len(leads) < 2:
        return (
            "Unknown: fewer than two sizes have a comparable figure on both machines."
            + _NEEDS.get(measure, "")
        )
    cells = [cell for point, _ in leads for cell in (point.rival, point.baseline)]
    is_metered = measure == "energy" and any(lead.advantage for _, lead in leads)
    sentence = wording.with_warnings(_conclusion(duel, measure), cells)
    return f"{sentence} Energy is measured." if is_metered else sentence


def _conclusion(duel: Duel, measure: str) -> str:
    leads = duel.leads(measure)
    if crossings := duel.crossings(measure):
        return " ".join(_crossing_text(duel, crossing) for crossing in crossings)
    span = f"from {_place(duel, leads[0][0])} to {_place(duel, leads[-1][0])}"
    if not (decided := [(point, lead) for point, lead in leads if lead.leader]):
        return f"No crossing in these runs: no clear difference {span}."
    point, lead = decided[0]
    leader = _names(duel)[lead.leader is point.baseline]
    doubts = sorted({lead.doubt for _, lead in leads if lead.doubt})
    doubt = f" ({', '.join(doubts)} at some)" if doubts else ""
    return (
        f"No crossing in these runs: {leader} is ahead at {len(decided)} of {len(leads)} sizes "
        f"{span}{doubt}."
    )
