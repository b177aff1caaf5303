"""Everything that a report says, worked out once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from suite.analysis.axes import MACHINE
from suite.analysis.compare import VIEWS, Comparison, compare
from suite.analysis.crossing import Duel, duels
from suite.analysis.scaling import Series, scaling_series
from suite.analysis.score import Scoreboard, scoreboard
from suite.core.result import Result
from suite.cost.costs import Cost, cost_of
from suite.cost.recommendation import Recommendation, recommend
from suite.cost.terms import Terms


@dataclass(frozen=True)
class Study:
    """All the analyses of one set of results."""

    results: Sequence[Result]
    comparison: Comparison
    mix: Mapping[str, float] | None  # as the user gave it
    recommendation: Recommendation
    scoreboards: dict[str, Scoreboard | None]  # by view
    duels: list[Duel]
    scaling: list[Series]
    costs: list[Cost]  # one for each cell


def study_of(
    results: Sequence[Result],
    terms: Terms,
    by: str | None = None,
    baseline: str | None = None,
    mix: Mapping[str, float] | None = None,
) -> Study:
    """`by`, `baseline` and `mix` are those of a comparison."""
    comparison = compare(results, by, baseline, terms)
    terms.check_fit(comparison.cells)
    models = {model: n for n, model in enumerate(dict.fromkeys(r.model for r in results))}
    cells = sorted(comparison.cells, key=lambda c: (c.is_published, models[c.labels["model"]]))
    return Study(
        results,
        comparison,
        mix,
        recommend(comparison, mix),
        {view: scoreboard(comparison, view, mix) for view in VIEWS},
        duels(comparison) if comparison.by in MACHINE else [],
        scaling_series(results),
        [cost_of(cell, terms) for cell in cells],
    )
