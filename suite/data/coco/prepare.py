"""What the detection tasks need to know about a set."""

from dataclasses import replace
from importlib import import_module

from suite.core.errors import Refusal
from suite.core.spec import PreparedData, TrialSpec
from suite.data.originals import read_original, synthetic_data

_TOLERATED_REPEATS = 0.01  # of the evaluation images: sets drawn from the web repeat a few


def for_boxes(spec: TrialSpec, masks: bool = False) -> PreparedData:
    """Prepares a COCO-format set for a detector. With `masks`, each object needs a mask."""
    import_module("pycocotools")  # if it is missing, fail now and not after hours of training
    dataset = spec.dataset
    if dataset.synthetic:
        return synthetic_data(dataset, details={"most_objects": dataset.options["most_objects"]})
    if dataset.feed == "decoded":
        raise Refusal("Detectors read the original image files. Leave dataset.feed out.")
    entry, data = read_original(dataset)
    if masks and (bare := entry.facts["without_mask"]):
        raise Refusal(
            f"{spec.model.name} needs a segmentation for every object, and {bare} has none. "
            "Export the set with masks, or use model=ssd_resnet34, which needs only boxes."
        )
    caveats = dict(data.caveats)
    if (repeated := entry.facts["repeated_images"]) > _TOLERATED_REPEATS * data.eval_samples:
        caveats["not_held_out"] = (
            f"{repeated:,} of the {data.eval_samples:,} evaluation images are training images. The "
            "quality shows that the model can memorise them, and says nothing about new images."
        )
    details = {"most_objects": entry.facts["most_objects"]}
    return replace(data, feed="jpeg", caveats=caveats, details=details)


def for_masks(spec: TrialSpec) -> PreparedData:
    """Prepares a COCO-format set for instance segmentation."""
    return for_boxes(spec, masks=True)
