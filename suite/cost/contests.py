"""Who may be compared with whom, and on which workloads."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from suite.analysis.axes import TUNABLE, by_key, differing
from suite.analysis.cells import Cell
from suite.analysis.compare import Contender, agreeing, merit
from suite.analysis.score import common_ground

Contest = dict[Contender, Cell]  # one workload, and each contender's best try at it


@dataclass(frozen=True)
class Field:
    """The workloads of a question, and the contenders that finished all of them."""

    contests: list[Contest] = field(default_factory=list)
    finalists: list[Contender] = field(default_factory=list)
    ruled_out: list[Cell] = field(default_factory=list)  # did not fit, or missed a target

    @property
    def models(self) -> list[str]:
        """Each once, though it may have several workloads."""
        return list(dict.fromkeys(map(model_of, self.contests)))

    @property
    def is_toy(self) -> bool:
        """Whether every workload is too small to say anything about hardware."""
        return bool(self.contests) and all(map(_is_toy, self.contests))

    @property
    def cells(self) -> list[Cell]:
        """What the finalists' figures rest on."""
        return [contest[key] for contest in self.contests for key in self.finalists]

    @property
    def differences(self) -> list[str]:
        """The settings that the finalists had tuned apart."""
        pairs = [(c[key], c[self.finalists[0]]) for c in self.contests for key in self.finalists]
        found = {name for one, other in pairs for name in differing(one.labels, other.labels)}
        return sorted(found.intersection(TUNABLE))


def field_of(
    cells: Sequence[Cell],
    names: Sequence[str],
    free: Collection[str],
    mix: Mapping[str, float] | None,
    *,
    may_be_alone: bool = False,
) -> Field:
    """The labels `names` make a contender, and those in `free` may differ between contenders.

    One that lacks a model of the mix leaves the contest. Without a mix, the question is the most
    models that two contenders have both tried.
    """
    every = _contests(cells, names, {*free, *TUNABLE, "software"})
    every = [each for each in every if mix is None or model_of(each) in mix]
    real = [each for each in every if mix or not _is_toy(each)]
    if may_be_alone and len({key for each in every for key in each}) == 1:
        contests = real or every
    else:
        contests = _shared(real) or _shared(every)
    if not contests or (mix and set(map(model_of, contests)) != mix.keys()):
        return Field()
    losers = {k: cell for each in contests for k, cell in each.items() if not cell.is_finished}
    finalists = [k for k in contests[0] if k not in losers and all(k in c for c in contests)]
    return Field(contests, finalists, [cell for cell in losers.values() if not cell.is_capped])


def model_of(contest: Contest) -> str:
    """The model that all its cells trained."""
    return next(iter(contest.values())).model


def shares_of(contests: Sequence[Contest], mix: Mapping[str, float] | None) -> list[float]:
    """Each contest's share of the mix. The workloads of one model split its weight evenly."""
    counts = Counter(map(model_of, contests))
    weights = [(mix[model] if mix else 1) / counts[model] for model in map(model_of, contests)]
    return [weight / sum(weights) for weight in weights]


def _contests(cells: Sequence[Cell], names: Sequence[str], free: set[str]) -> list[Contest]:
    """Each workload that someone finished, with those whom it defeated. A crash decides nothing."""
    measured = [cell for cell in cells if not cell.is_published]
    unfinished = [cell for cell in measured if not cell.is_finished]
    contests = []
    for same in agreeing((cell for cell in measured if cell.is_finished), free):
        others = (cell for cell in unfinished if not differing(cell.labels, same[0].labels, free))
        tries = by_key((*same, *others), lambda cell: cell.key(*names))
        tried = {key: each for key, each in tries.items() if any(c.is_tried for c in each)}
        contests.append({key: max(each, key=merit) for key, each in tried.items()})
    return contests


def _shared(contests: list[Contest]) -> list[Contest]:
    """The contests of two contenders that cover the most models."""
    tried = defaultdict(set)
    for number, contest in enumerate(contests):
        for key in contest:
            tried[key].add(number)
    chosen = common_ground(tried.values(), lambda number: model_of(contests[number]))
    return [contests[number] for number in sorted(chosen)]


def _is_toy(contest: Contest) -> bool:
    return any("toy_workload" in cell.warnings for cell in contest.values())
