"""Everything that a report says, worked out once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from suite.analysis.axes import MACHINE
from suite.analysis.compare import VIEWS, Comparison, compare
from suite.analysis.crossing import Duel, duels
from suite.analysis.relevance import bearing_results
from suite.analysis.scaling import Series, scaling_series
from suite.analysis.score import Scoreboard, scoreboard
from suite.core.result import Result
from suite.cost.costs import Cost, cost_of
from suite.cost.decision import Answer, Decision, decide
from suite.cost.recommendation import Recommendation, recommend
from suite.cost.terms import Terms
from suite.cost.work import Question


@dataclass(frozen=True)
class Study:
    """All the analyses of one set of results."""

    results: Sequence[Result]
    terms: Terms
    question: Question
    named_baseline: str | None
    mix: Mapping[str, float] | None  # as the user gave it
    comparison: Comparison
    recommendation: Recommendation
    decision: Decision
    scoreboards: dict[str, Scoreboard | None]  # by view
    duels: list[Duel]
    scaling: list[Series]
    costs: list[Cost]  # one for each cell
    hidden: int = 0  # published results that were left out of it

    @property
    def is_about_machines(self) -> bool:
        """Whether the axis compared is one along which something is bought or rented."""
        return self.comparison.by in (*MACHINE, "devices", "nodes")

    @property
    def is_decided_by_cost(self) -> bool:
        """Whether the decision is the report's answer. Otherwise speed is."""
        return self.is_about_machines and self.decision.answer is not Answer.NONE

    def for_readers(self) -> "Study":
        """Without the published results that do not bear on the measured ones."""
        kept = bearing_results(self.results, self.named_baseline, self.mix or ())
        if len(kept) == len(self.results):
            return self
        is_measured = any(result.source == "measured" for result in kept)
        by = self.comparison.by if self.named_baseline or is_measured else None
        narrow = study_of(kept, self.terms, by, self.named_baseline, self.mix, self.question)
        return replace(narrow, hidden=len(self.results) - len(kept))


def study_of(
    results: Sequence[Result],
    terms: Terms,
    by: str | None = None,
    baseline: str | None = None,
    mix: Mapping[str, float] | None = None,
    question: Question | None = None,
) -> Study:
    """`by`, `baseline` and `mix` are those of a comparison."""
    question = question or Question()
    comparison = compare(results, by, baseline, terms)
    terms.check_fit(comparison.cells)
    models = {model: n for n, model in enumerate(dict.fromkeys(r.model for r in results))}
    cells = sorted(comparison.cells, key=lambda c: (c.is_published, models[c.model]))
    boards = {view: scoreboard(comparison, view, mix) for view in VIEWS}
    return Study(
        results,
        terms,
        question,
        baseline,
        mix,
        comparison,
        recommend(comparison, mix),
        decide(comparison.cells, terms, question, mix, baseline),
        boards,
        duels(comparison) if comparison.by in MACHINE else [],
        scaling_series(results),
        [cost_of(cell, terms, question.job) for cell in cells],
    )
