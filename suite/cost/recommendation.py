"""Who leads in speed, rent and energy, from the fair contests among the user's own runs."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from suite.analysis.axes import TUNABLE, differing, free_labels
from suite.analysis.cells import Cell
from suite.analysis.compare import Comparison, Contender, agreeing, contender_of, merit
from suite.analysis.contrast import MEASURES, Contrast
from suite.analysis.score import common_ground
from suite.analysis.statistics import Estimate, geometric_mean

Contest = dict[Contender, Cell]  # one workload, and each contender's best try at it


@dataclass(frozen=True)
class Lead:
    """Who is ahead in one measure. Cells stand for their contenders."""

    leader: Cell
    rival: Cell  # the next best, or the first that the leader does not clearly beat
    advantage: Estimate
    left_out: list[Cell]  # contenders without this figure


@dataclass(frozen=True)
class Recommendation:
    """Without `models`, no two contenders could be compared."""

    leads: dict[str, Lead] = field(default_factory=dict)  # by time, cost and energy
    finalists: list[Cell] = field(default_factory=list)
    ruled_out: list[Cell] = field(default_factory=list)  # did not fit, or missed a target
    cells: list[Cell] = field(default_factory=list)  # what the leads rest on
    models: list[str] = field(default_factory=list)
    differences: list[str] = field(default_factory=list)  # settings that were tuned apart
    bases: list[str] = field(default_factory=list)
    is_toy: bool = False


def recommend(comparison: Comparison, mix: Mapping[str, float] | None = None) -> Recommendation:
    """Each contender at its best settings. One that lacks a model of the mix leaves the contest.

    Without a mix, the question is the most models that two contenders have both tried.
    """
    every = [] if comparison.by == "model" else _contests(comparison)
    if mix is None:
        contests = _shared([each for each in every if not _is_toy(each)]) or _shared(every)
    else:
        contests = _shared([each for each in every if _model(each) in mix])
    per_model = Counter(map(_model, contests))
    if not contests or (mix and per_model.keys() != mix.keys()):
        return Recommendation()
    losers = {k: cell for each in contests for k, cell in each.items() if not cell.is_finished}
    finalists = [k for k in contests[0] if k not in losers and all(k in c for c in contests)]
    weights = [(mix[_model(each)] if mix else 1) / per_model[_model(each)] for each in contests]
    rows = [Contrast(each[key], each[finalists[0]]) for each in contests for key in finalists[1:]]
    tuned = set(TUNABLE) - {comparison.by}
    leads = {measure: _lead(measure, finalists, contests, weights) for measure in MEASURES}
    return Recommendation(
        {measure: lead for measure, lead in leads.items() if lead},
        [contests[0][key] for key in finalists],
        [cell for cell in losers.values() if not cell.is_capped],
        [each[key] for each in contests for key in finalists],
        list(per_model),
        sorted({name for row in rows for name in row.differences if name in tuned}),
        sorted({row.basis for row in rows}),
        all(map(_is_toy, contests)),
    )


def _contests(comparison: Comparison) -> list[Contest]:
    """Each workload that someone finished, with those whom it defeated. A crash decides nothing."""
    free = free_labels(comparison.by) | {*TUNABLE, "software"}
    own = [cell for cell in comparison.cells if not cell.is_published]
    unfinished = [cell for cell in own if not cell.is_finished]
    contests = []
    for same in agreeing((cell for cell in own if cell.is_finished), free):
        tries = defaultdict(list)
        others = (cell for cell in unfinished if not differing(cell.labels, same[0].labels, free))
        for cell in (*same, *others):
            tries[contender_of(cell, comparison.by)].append(cell)
        contests.append(
            {
                k: max(cells, key=merit)
                for k, cells in tries.items()
                if any(c.is_tried for c in cells)
            }
        )
    return contests


def _shared(contests: list[Contest]) -> list[Contest]:
    """The contests of two contenders that cover the most models."""
    tried = defaultdict(set)
    for number, contest in enumerate(contests):
        for key in contest:
            tried[key].add(number)
    chosen = common_ground(tried.values(), lambda number: _model(contests[number]))
    return [contests[number] for number in sorted(chosen)]


def _model(contest: Contest) -> str:
    return str(next(iter(contest.values())).labels["model"])


def _is_toy(contest: Contest) -> bool:
    return any("toy_workload" in cell.warnings for cell in contest.values())


def _lead(
    measure: str, finalists: list[Contender], contests: list[Contest], weights: list[float]
) -> Lead | None:
    def overall(one: Contender, other: Contender) -> Estimate | None:
        each = [Contrast(contest[one], contest[other]).lead(measure) for contest in contests]
        known = [estimate for estimate in each if estimate]
        return geometric_mean(known, weights) if len(known) == len(each) else None

    able = [key for key in finalists if all(each[key].can_decide(measure) for each in contests)]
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
