"""Prepares sparse samples, or text as skip-grams, for extreme classification."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from suite.core.spec import Dataset, PreparedData, TrialSpec
from suite.data.originals import find_original, read_original, synthetic_data
from suite.data.sparse import generated
from suite.data.sparse.skipgram import prepare_skipgrams

_GENERATED = (
    "Quality and time-to-accuracy are from generated data. They compare trainers with each other, "
    "and say nothing of what a real set of this shape would reach."
)


def prepare(spec: TrialSpec) -> PreparedData:
    """Prepares a sparse set or skip-grams in the cache, or gives the shapes of synthetic data."""
    if spec.dataset.synthetic:
        return _of_shapes(spec.dataset)
    is_text = spec.dataset.kind == "text"
    entry, data = prepare_skipgrams(spec) if is_text else read_original(spec.dataset)
    caveats = {"generated_data": _GENERATED} if entry.facts.get("generated") else {}
    return replace(
        data,
        feed="sparse",
        eval_samples=_scored(spec, data.eval_samples),
        caveats={**data.caveats, **caveats},
        details={**_details(entry.facts), "observed": {"labels": data.classes}},
    )


def expected(spec: TrialSpec) -> PreparedData | None:
    """What `prepare` would give, for planning, without reading a set for the first time.

    The network's width depends on the data, so text and a set not yet in the cache give None.
    """
    dataset = spec.dataset
    if dataset.synthetic:
        return _of_shapes(dataset)
    if dataset.reader == f"{generated.__name__}:write":
        data = _of_shapes(replace(dataset, options=generated.shapes(dataset.options)))
        return replace(data, eval_samples=_scored(spec, dataset.options["eval_samples"]))
    is_there = dataset.kind != "text" and (not dataset.path or Path(dataset.path).exists())
    return prepare(spec) if is_there and find_original(dataset) else None


def _of_shapes(dataset: Dataset) -> PreparedData:
    shapes = dataset.options
    lengths = {"feature": shapes["sample_features"], "label": shapes["sample_labels"]}
    details = _details({"features": shapes["features"], "mean": lengths, "longest": lengths})
    return synthetic_data(dataset, details=details)


def _scored(spec: TrialSpec, eval_samples: int) -> int:
    return int(min(eval_samples, spec.recipe.options["eval_rows"] or eval_samples))


def _details(facts: dict[str, Any]) -> dict[str, Any]:
    return {
        "net_arguments": {"features": facts["features"]},
        "mean": facts["mean"],
        "longest": facts["longest"],
    }
