"""An image set for a generator, with the statistics that its samples are measured against."""

import hashlib
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from suite.core.child import call_in_child
from suite.core.errors import Refusal
from suite.core.spec import PreparedData, TrialSpec
from suite.core.text import note
from suite.data import cache
from suite.data.prepare import prepare_images
from suite.data.splits import REFERENCE_FILE, Array
from suite.data.weights import prepare_weights
from suite.hardware.cpu import usable_cores

FEATURE_NETWORK = "timm/resnet18.a1_in1k"
# Of its tensors. A distance on any other weights would be another metric under the same name.
_FEATURES_SHA256 = "2ef46f0ae2c67041b48f97f2c721d816701dce30d2ccc33d147867bddff6c316"


def prepare_gan(spec: TrialSpec) -> PreparedData:
    """Prepares images for a GAN, whose image size must be a power of two from 8.

    A full run also gets the feature network's weights and the set's reference statistics.
    """
    size = spec.recipe.image_size
    if size < 8 or size.bit_count() > 1:
        raise Refusal(
            f"{spec.model.name} doubles its images from 4 px, so recipe.image_size={size} must "
            "be a power of two, from 8."
        )
    return _prepare(spec)


def prepare_diffusion(spec: TrialSpec) -> PreparedData:
    """Prepares images for a diffusion model, whose image size must divide evenly at each halving.

    A full run also gets the feature network's weights and the set's reference statistics.
    """
    size, halvings = spec.recipe.image_size, len(spec.model.architecture["widths"]) - 1
    if size % 2**halvings:
        raise Refusal(
            f"{spec.model.name} halves its images on the way down, so recipe.image_size={size} "
            f"must be a multiple of {2**halvings}."
        )
    return _prepare(spec)


def feature_weights(checkpoint: dict[str, Array]) -> dict[str, Array]:
    """The feature network's weights without its classifier. Raises KeyError for any other weights.

    They need no renaming: timm names a ResNet's weights as torchvision does.
    """
    weights = {
        name: weight
        for name, weight in sorted(checkpoint.items())
        if weight.dtype.kind == "f" and not name.startswith("fc.")
    }
    if (
        hashlib.sha256(b"".join(w.tobytes() for w in weights.values())).hexdigest()
        != _FEATURES_SHA256
    ):
        raise KeyError("it holds other weights")
    return weights


def prepare_feature_network(path: str | None) -> Path:
    """The cached weights file of the Fréchet distance's network, from `path` or the hub."""
    source = {"repo": FEATURE_NETWORK, "convert": f"{__name__}:feature_weights"}
    try:
        return prepare_weights({**source, "path": str(path or "")})
    except Refusal as refusal:
        key = "model.options.features_path"
        raise Refusal(str(refusal).replace("model.pretrained.path", key)) from None


def _prepare(spec: TrialSpec) -> PreparedData:
    data, recipe = prepare_images(spec), spec.recipe
    if spec.protocol.name != "full" or not data.eval_samples:
        return data
    if min(data.train_samples, data.eval_samples) < 2:
        raise Refusal(
            f"A Fréchet distance needs at least 2 images in each split of {spec.dataset.name}. "
            "Add some, or type protocol=throughput."
        )
    weights = str(prepare_feature_network(spec.model.options.get("features_path")))

    def build(directory: Path) -> dict[str, Any]:
        note(f"Measuring {spec.dataset.name} with {FEATURE_NETWORK}, once")
        arguments = (asdict(data), asdict(recipe), weights, spec.threads or usable_cores())
        call_in_child("suite.trainers.lightning.reference:write", str(directory), *arguments)
        return {}

    sizes = (recipe.image_size, recipe.options["feature_size"], recipe.options["distance_samples"])
    name = cache.entry_name(
        f"{spec.dataset.name}_features", data.fingerprint, data.feed, _FEATURES_SHA256, sizes
    )
    reference = cache.find_or_build(name, build).directory / REFERENCE_FILE
    return replace(data, details={"feature_weights": weights, "reference": str(reference)})
