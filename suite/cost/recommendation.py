"""Who leads in speed and in energy, from the fair contests among the user's own runs."""

from collections.abc import Mapping
from dataclasses import dataclass

from suite.analysis.axes import free_labels
from suite.analysis.cells import Cell
from suite.analysis.compare import Comparison, Contender, contender_labels
from suite.analysis.contrast import Contrast
from suite.analysis.statistics import Estimate, geometric_mean
from suite.cost.contests import Field, field_of, shares_of


@dataclass(frozen=True)
class Lead:
    """Who is ahead in one measure. Cells stand for their contenders."""

    leader: Cell
    rival: Cell  # the next best, or the first that the leader does not clearly beat
    advantage: Estimate
    margins: list[tuple[Cell, Estimate]]  # the leader's advantage over each other, smallest first
    left_out: list[Cell]  # contenders without this figure

    @property
    def is_clear(self) -> bool:
        """Whether the leader's interval clears every rival."""
        return self.advantage.side_of(1) == 1


@dataclass(frozen=True)
class Recommendation:
    """Without contests in its `field`, no two contenders could be compared."""

    field: Field
    leads: dict[str, Lead]  # by time and energy
    bases: list[str]  # the metrics that stand for speed


def recommend(comparison: Comparison, mix: Mapping[str, float] | None = None) -> Recommendation:
    """Along the comparison's axis, with each contender at its best settings."""
    by = comparison.by
    cells = [] if by == "model" else comparison.cells
    field = field_of(cells, contender_labels(by), free_labels(by), mix)
    weights, finalists = shares_of(field.contests, mix), field.finalists
    leads = {measure: _lead(measure, field, weights) for measure in ("time", "energy")}
    rows = [Contrast(c[key], c[finalists[0]]) for c in field.contests for key in finalists[1:]]
    known = {measure: lead for measure, lead in leads.items() if lead}
    return Recommendation(field, known, sorted({row.basis for row in rows}))


def _lead(measure: str, field: Field, weights: list[float]) -> Lead | None:
    contests = field.contests

    def overall(one: Contender, other: Contender) -> Estimate | None:
        each = [Contrast(contest[one], contest[other]).lead(measure) for contest in contests]
        known = [estimate for estimate in each if estimate]
        return geometric_mean(known, weights) if len(known) == len(each) else None

    able = [k for k in field.finalists if all(each[k].can_decide(measure) for each in contests)]
    standing = dict.fromkeys(able[:1], 1.0) | {
        key: estimate.value for key in able[1:] if (estimate := overall(key, able[0]))
    }
    if len(standing) < 2:
        return None
    leader, *rivals = sorted(standing, key=lambda key: -standing[key])
    margins = [(contests[0][key], margin) for key in rivals if (margin := overall(leader, key))]
    if not margins:
        return None
    rival, margin = next((pair for pair in margins if pair[1].side_of(1) != 1), margins[0])
    left_out = [contests[0][key] for key in field.finalists if key not in standing]
    return Lead(contests[0][leader], rival, margin, margins, left_out)
