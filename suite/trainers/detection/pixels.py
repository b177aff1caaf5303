"""From a batch's bytes to a network's input."""

from suite.tasks.image_classification import PIXEL_MEAN, PIXEL_STD
from suite.trainers.detection.ops import Ops, Tensor, Tensors


def normalised(ops: Ops, batch: Tensors) -> Tensor:
    """The batch's images as normalised float32, channels last, after any colour jitter.

    The jitter is applied channel by channel: a matrix product would lose precision in autocast.
    """
    channels = ops.unstack(ops.cast(batch["images"], "float32"))
    if "colours" in batch:
        red, green, blue = channels
        rows = (ops.unstack(batch["colours"][:, None, None, number]) for number in range(3))
        channels = [ops.clip(r * red + g * green + b * blue + s, 0, 255) for r, g, b, s in rows]
    return ops.stack([(channels[n] - PIXEL_MEAN[n]) / PIXEL_STD[n] for n in range(3)], -1)
