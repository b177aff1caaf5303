"""Stages images and masks for a UNet, whose unpadded convolutions fit only some input sizes."""

from dataclasses import replace

from suite.core.errors import Refusal
from suite.core.spec import PreparedData, TrialSpec
from suite.data.originals import read_original, synthetic_data

_CLASSES = 2


def prepare(spec: TrialSpec) -> PreparedData:
    """Prepares grey images with two-class masks. `details` has the UNet's `margin` in pixels."""
    margin = unet_margin(spec.recipe.image_size, spec.model.architecture["depth"])
    if spec.dataset.synthetic:
        data = synthetic_data(spec.dataset)
    else:
        _, data = read_original(spec.dataset)
    details = {"margin": margin, "samples_never_repeat": True}
    return replace(data, classes=_CLASSES, channels=1, details=details)


def unet_margin(image_size: int, depth: int) -> int:
    """The pixels that each side loses, with `depth` poolings, each of which needs an even side."""
    step = 1 << depth
    margin = 6 * step - 4
    smallest = 2 * margin + 4
    if image_size < smallest or (image_size - smallest) % step:
        below = max(smallest, image_size - (image_size - smallest) % step)
        raise Refusal(
            f"recipe.image_size={image_size} does not fit a UNet with {depth} poolings. "
            f"Choose {below} or {below + step}."
        )
    return margin
