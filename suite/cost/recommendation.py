"""Who leads in speed, rent and energy, from the fair contests among the user's own runs."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from suite.analysis.cells import Cell
from suite.analysis.compare import Comparison, Contender, Group, contender_of
from suite.analysis.contrast import Contrast, has_missed
from suite.analysis.crossing import DOES_NOT_FIT, MEASURES
from suite.analysis.statistics import Estimate, geometric_mean

Contest = dict[Contender, Cell]  # one workload


@dataclass(frozen=True)
class Lead:
    """Cells stand for their contenders."""

    leader: Cell
    rival: Cell  # the next best, or the first that the leader does not clearly beat
    advantage: Estimate
    left_out: list[Cell]  # contenders without this figure


@dataclass(frozen=True)
class Recommendation:
    leads: dict[str, Lead] = field(default_factory=dict)  # by time, cost and energy
    finalists: list[Cell] = field(default_factory=list)
    ruled_out: list[Cell] = field(default_factory=list)  # did not fit, or missed a target
    cells: list[Cell] = field(default_factory=list)  # what the leads rest on
    models: list[str] = field(default_factory=list)
    models_left_out: list[str] = field(default_factory=list)
    differences: list[str] = field(default_factory=list)  # settings that were tuned apart
    bases: list[str] = field(default_factory=list)
    is_toy: bool = False


def recommend(comparison: Comparison, mix: Mapping[str, float] | None = None) -> Recommendation:
    """Each contender at its best settings. Published rows never take part."""
    contests = [
        contest
        for group in comparison.best
        if len(contest := _contest(group, comparison.by)) > 1
        and any(map(_finished, contest.values()))
        and (mix is None or _model(contest) in mix)
    ]
    if comparison.by == "model" or not contests:
        return Recommendation()
    real = [contest for contest in contests if not _is_toy(contest)]
    contests = real or contests
    losers = {k: cell for each in contests for k, cell in each.items() if not _finished(cell)}
    everyone = list(dict.fromkeys(key for contest in contests for key in contest))
    finalists = [key for key in everyone if key not in losers]
    shared = [each for each in contests if finalists and all(key in each for key in finalists)]
    if not shared:
        widest = max(contests, key=lambda each: sum(map(_finished, each.values())))
        finalists, shared = [key for key, cell in widest.items() if _finished(cell)], [widest]
    per_model = Counter(map(_model, shared))
    weights = [(mix[_model(each)] if mix else 1) / per_model[_model(each)] for each in shared]
    rows = [Contrast(each[key], each[finalists[0]]) for each in shared for key in finalists[1:]]
    tuned = comparison.best[0].tolerated - {comparison.by}
    leads = {measure: _lead(measure, finalists, shared, weights) for measure in MEASURES}
    models = (c.labels["model"] for c in comparison.cells if not c.is_published)
    return Recommendation(
        {measure: lead for measure, lead in leads.items() if lead},
        [shared[0][key] for key in finalists],
        [cell for key, cell in losers.items() if key not in finalists],
        [each[key] for each in shared for key in finalists],
        list(per_model),
        [model for model in dict.fromkeys(mix or models) if model not in per_model],
        sorted({name for row in rows for name in row.differences if name in tuned}),
        sorted({row.basis for row in rows}),
        not real,
    )


def _contest(group: Group, axis: str) -> Contest:
    """Those that ran, and those that the workload itself defeated. A crash decides nothing."""
    return {
        contender_of(row.cell, axis): row.cell
        for row in group.rows
        if group.is_fair(row)
        and not row.involves_published
        and (row.cell.ranked or row.cell.failure in (DOES_NOT_FIT, "diverged"))
    }


def _finished(cell: Cell) -> bool:
    return bool(cell.ranked) and not has_missed(cell)


def _model(contest: Contest) -> str:
    return str(next(iter(contest.values())).labels["model"])


def _is_toy(contest: Contest) -> bool:
    return any("toy_workload" in cell.warnings for cell in contest.values())


def _advantage(measure: str, cell: Cell, rival: Cell) -> Estimate | None:
    row = Contrast(cell, rival)
    if measure == "time":
        return row.speedup
    if measure == "energy" and row.energy_scope_differs:
        return None
    return row.advantage(MEASURES[measure][row.basis == "throughput"])


def _has_figure(measure: str, cell: Cell) -> bool:
    if measure == "energy":  # an estimate is mostly time in disguise
        return cell.energy_label == "measured"
    return measure == "time" or cell.price is not None


def _lead(
    measure: str, finalists: list[Contender], contests: list[Contest], weights: list[float]
) -> Lead | None:
    def overall(one: Contender, other: Contender) -> Estimate | None:
        each = [_advantage(measure, contest[one], contest[other]) for contest in contests]
        known = [estimate for estimate in each if estimate]
        return geometric_mean(known, weights) if len(known) == len(each) else None

    able = [key for key in finalists if all(_has_figure(measure, each[key]) for each in contests)]
    standing = dict.fromkeys(able[:1], 1.0) | {
        key: estimate.value for key in able[1:] if (estimate := overall(key, able[0]))
    }
    if len(standing) < 2:
        return None
    leader, *rivals = sorted(standing, key=lambda key: -standing[key])
    margins = [(key, margin) for key in rivals if (margin := overall(leader, key))]
    if not margins:
        return None
    rival, margin = next((pair for pair in margins if pair[1].side_of(1) != 1), margins[0])
    left_out = [contests[0][key] for key in finalists if key not in standing]
    return Lead(contests[0][leader], contests[0][rival], margin, left_out)
