"""From the data set that was asked for to a cache entry that a worker can read."""

from dataclasses import replace

from suite.core.errors import Refusal, naming_the_extra
from suite.core.imports import load
from suite.core.spec import Phase, PreparedData, TrialSpec
from suite.data.weights import prepare_weights


def stage(spec: TrialSpec) -> TrialSpec:
    """The spec with its data, and any pretrained weights, ready in the cache."""
    with naming_the_extra(spec.task.extra, spec.model.name):
        data, *later_data = map(load(spec.task.prepare), spec.phases)
    if spec.protocol.name == "full" and not data.eval_samples:
        of_images = spec.dataset.kind == "images"
        raise Refusal(
            f"This copy of {spec.dataset.name} has no evaluation {'images' if of_images else 'data'}, "
            f"so its quality cannot be measured. Add {'val/CLASS/FILE' if of_images else 'some'} "
            "to it, or type protocol=throughput."
        )
    target, model = spec.target, spec.model
    if target and target.kind != "custom" and data.caveats.keys() - {"not_held_out"}:
        target = replace(target, kind="provisional", source="set for the whole published set")
    if model.pretrained:
        model = replace(model, weights_file=str(prepare_weights(model.pretrained)))
    later = [Phase(p.recipe, d) for p, d in zip(spec.later_phases, later_data, strict=True)]
    batch_size = data.batch_samples or spec.batch_size
    return replace(
        spec, data=data, target=target, model=model, later_phases=later, batch_size=batch_size
    )


def prepare_images(spec: TrialSpec) -> PreparedData:
    """Prepares an image set. Task files and stored specs name this function by its path."""
    from suite.data.image.feeds import prepare

    return prepare(spec.dataset, spec.recipe.image_size)
