"""SSD (Liu et al. 2016) in the form of MLPerf Training 0.5 to 1.1: its layout, loss and decoding."""

import math
from typing import NamedTuple

import numpy as np

from suite.data.splits import Array
from suite.trainers.detection import boxes
from suite.trainers.detection.ops import Ops, Tensor, Tensors

ANCHORS_PER_CELL = (4, 6, 6, 6, 4, 4)
_ANCHOR_SIDES = np.array([21, 45, 99, 153, 207, 261, 315]) / 300
_EXTRA_WIDTHS = ((1, 2), (1, 2), (0.5, 1), (0.5, 1), (0.5, 1))
_BACKBONE_STRIDE, _HALVED_LEVELS = 8, 3
_GAINS = (10.0, 5.0)
_LEAST_OVERLAP, _NEGATIVES_PER_POSITIVE, _MOST_DETECTIONS = 0.5, 3, 200


class Extra(NamedTuple):
    """A 1x1 and a 3x3 convolution, which make the next map."""

    inner_width: int
    width: int
    stride: int
    padding: int
    side: int


def extras(image_size: int, width: int = 256) -> list[Extra]:
    """The five blocks after the backbone, each of which makes a smaller map.

    At 300 px, maps of 19, 10, 5, 3 and 1 follow the backbone's 38.
    """
    side, found = math.ceil(image_size / _BACKBONE_STRIDE), []
    for number, (inner, outer) in enumerate(_EXTRA_WIDTHS):
        halves = number < _HALVED_LEVELS or side < 3
        side = math.ceil(side / 2) if halves else side - 2
        found.append(Extra(int(inner * width), int(outer * width), 1 + halves, int(halves), side))
    return found


def anchors(image_size: int) -> Array:
    """All anchor boxes, (anchor, 4) in shares of the image, by map, row, column and shape."""
    sides = [math.ceil(image_size / _BACKBONE_STRIDE), *(e.side for e in extras(image_size))]
    found = []
    for level, side in enumerate(sides):
        step = (_BACKBONE_STRIDE << level) / image_size if level <= _HALVED_LEVELS else 1 / side
        small, large = _ANCHOR_SIDES[level : level + 2]
        shapes = [(small, small), (math.sqrt(small * large),) * 2]
        for stretch in (math.sqrt(2), math.sqrt(3)):
            shapes += [(small * stretch, small / stretch), (small / stretch, small * stretch)]
        halves = np.minimum(shapes[: ANCHORS_PER_CELL[level]], 1) / 2
        steps = np.minimum((np.arange(side) + 0.5) * step, 1)
        centres = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 1, 2)
        found.append(np.concatenate([centres - halves, centres + halves], -1).reshape(-1, 4))
    return np.concatenate(found).astype(np.float32)


def match(ops: Ops, anchors: Tensor, batch: Tensors) -> tuple[Tensor, Tensor]:
    """Each anchor's label and box. An object also claims its best anchor, however poor the fit."""
    overlaps, labels = boxes.overlaps(ops, batch["boxes"], anchors), batch["labels"]
    best = ops.where(labels > 0, ops.argmax(overlaps, 2), -1)
    is_claimed = best[..., None] == ops.arange(anchors.shape[0], anchors)
    claims = 2 + ops.cast(ops.arange(labels.shape[1], labels), "float32")  # the last one wins
    fits = ops.where(is_claimed, claims[:, None], overlaps)
    slots = ops.argmax(fits, 1)
    matched = ops.where(ops.max(fits, 1) > _LEAST_OVERLAP, ops.take(labels, slots), 0)
    return matched, ops.take(batch["boxes"], slots)


def loss(ops: Ops, anchors: Tensor, offsets: Tensor, logits: Tensor, batch: Tensors) -> Tensor:
    """The batch's mean loss, over matched anchors and three hard negatives for each of them.

    An image without objects adds nothing.
    """
    labels, wanted = match(ops, anchors, batch)
    positive = ops.cast(labels > 0, "float32")
    errors = ops.cast(offsets, "float32") - boxes.offsets_to(ops, wanted, anchors, _GAINS)
    entropy = ops.cross_entropy(ops.cast(logits, "float32"), labels)
    count = ops.sum(positive, 1)
    hardest, _ = ops.top_k(entropy * (1 - positive), anchors.shape[0])
    rank = ops.cast(ops.arange(anchors.shape[0], anchors), "float32")
    mined = ops.where(rank < _NEGATIVES_PER_POSITIVE * count[:, None], hardest, 0.0)
    total = ops.sum(positive * (entropy + boxes.smooth_l1(ops, errors, 1.0)) + mined, 1)
    return ops.sum(total / ops.clip(count, 1, math.inf), 0) / labels.shape[0]


def detect(ops: Ops, anchors: Tensor, offsets: Tensor, logits: Tensor) -> Tensors:
    """Decodes the network's outputs into each image's 200 best boxes, scores and labels."""
    found = boxes.moved(ops, anchors, ops.cast(offsets, "float32"), _GAINS)
    scores = ops.softmax(ops.cast(logits, "float32"), -1)[..., 1:]
    return boxes.detections(ops, found[:, :, None], scores, _MOST_DETECTIONS, _MOST_DETECTIONS)
