"""Which published results a reader should see. One import can hold thousands."""

from collections.abc import Collection, Sequence
from itertools import chain, zip_longest

from suite.analysis.axes import grouped, labels_of, text_of
from suite.core.result import Result

MOST_BESIDE_MEASURED = 8
MOST_ALONE = 20


def bearing_results(
    results: Sequence[Result], baseline: str | None = None, models: Collection[str] = ()
) -> list[Result]:
    """All the user's own, and the few published ones that bear on them, in their order.

    Those are of a model that the user ran. If there are too many, they must also be of a device that
    the user ran it on, and the nearest in size and precision come first. A published `baseline`, and
    each of `models`, keeps a result.
    """
    measured = [result for result in results if result.source == "measured"]
    published = [result for result in results if result.source != "measured"]
    kept = _beside(published, measured) if measured else _alone(published, models)
    named = (r for r in published if baseline and _has_value(r, baseline))
    by_model = {same[0].model: same[0] for same in grouped(named, lambda result: result.model)}
    shown = {result.model for result in (*measured, *kept)}
    if not any(baseline and _has_value(result, baseline) for result in measured):
        kept += [r for model, r in by_model.items() if model in shown] or [*by_model.values()][:1]
    kept += [next(r for r in results if r.model == model) for model in set(models) - shown]
    ids = set(map(id, (*measured, *kept)))
    return [result for result in results if id(result) in ids]


def _beside(published: list[Result], measured: list[Result]) -> list[Result]:
    models = {result.model for result in measured}
    if len(related := [r for r in published if r.model in models]) <= MOST_BESIDE_MEASURED:
        return related
    ran = {(r.model, r.hw, r.devices, r.precision) for r in measured}
    sizes, pairs = {each[:3] for each in ran}, {each[:2] for each in ran}
    related = [r for r in related if (r.model, r.hw) in pairs]
    nearest = [r for r in related if (r.model, r.hw, r.devices) in sizes] or related
    nearest.sort(key=lambda r: (r.model, r.hw, r.devices, r.precision) not in ran)
    in_turn = zip_longest(*grouped(nearest, lambda result: (result.model, result.hw)))
    return [result for rank in in_turn for result in rank if result][:MOST_BESIDE_MEASURED]


def _alone(published: list[Result], models: Collection[str]) -> list[Result]:
    """Whole models while they fit, since a row says something only beside its model's others."""
    families = grouped(published, lambda result: result.model)
    families.sort(key=lambda same: same[0].model not in models)
    return list(chain.from_iterable(families))[:MOST_ALONE]


def _has_value(result: Result, value: str) -> bool:
    return value.lower() in (text_of(each).lower() for each in labels_of(result).values())
