"""The region proposal stage of Faster R-CNN (Ren et al. 2015), with torchvision's settings."""

import math
from typing import NamedTuple

from suite.tasks.instance_segmentation import ANCHOR_SHAPES
from suite.trainers.detection import boxes
from suite.trainers.detection.ops import Ops, Tensor

_GAINS = (1.0, 1.0)
_FOREGROUND, _BACKGROUND, _SAME_OBJECT = 0.7, 0.3, 0.7
_SAMPLED_ANCHORS, _LEAST_SIDE = 256, 1e-3
_TIE = 1 - 1e-5  # a compiler may round the same overlap differently in two places
BEND = 1 / 9


class Level(NamedTuple):
    """One pyramid level's anchors in pixels, and the proposal head's predictions for them."""

    anchors: Tensor  # (anchor, 4)
    logits: Tensor  # (image, anchor)
    offsets: Tensor  # (image, anchor, 4)


class Sample(NamedTuple):
    """The candidates chosen for training: (image, slot) tensors, with the positives first."""

    places: Tensor
    positive: Tensor  # 1 or 0
    filled: Tensor  # 1 or 0


def level_of(ops: Ops, logits: Tensor, offsets: Tensor, canvas: Tensor, side: int) -> Level:
    """Flattens the head's maps into a `Level` whose anchors have an area of `side` squared."""
    images, rows, columns = logits.shape[:3]
    cells = ops.arange(rows * columns, logits)
    x = ops.cast(cells % columns * (canvas.shape[2] // columns), "float32")
    y = ops.cast(cells // columns * (canvas.shape[1] // rows), "float32")
    halves = [(round(side / r**0.5 / 2), round(side * r**0.5 / 2)) for r in ANCHOR_SHAPES]
    anchors = ops.stack([edge for w, h in halves for edge in (x - w, y - h, x + w, y + h)], -1)
    return Level(
        ops.reshape(anchors, (-1, 4)),
        ops.reshape(ops.cast(logits, "float32"), (images, -1)),
        ops.reshape(ops.cast(offsets, "float32"), (images, -1, 4)),
    )


def within(ops: Ops, found: Tensor, limits: Tensor, least_side: float) -> tuple[Tensor, Tensor]:
    """The boxes cut to the image, and which are still large enough. The others become zeros."""
    found = ops.minimum(ops.clip(found, 0, math.inf), limits)
    sides = found[..., 2:] - found[..., :2]
    valid = (sides[..., 0] >= least_side) & (sides[..., 1] >= least_side)
    return ops.where(valid[..., None], found, 0.0), valid


def propose(
    ops: Ops, levels: list[Level], limits: Tensor, count: int, rounds: int | None
) -> tuple[Tensor, Tensor, Tensor]:
    """Each image's best regions, which slots hold one, and the anchors that they came from."""
    regions, scores, origins, first = [], [], [], 0
    for anchors, logits, offsets in levels:
        best, places = ops.top_k(ops.stop_gradient(logits), min(count, anchors.shape[0]))
        moved = boxes.moved(
            ops,
            _rows(ops, anchors, places),
            ops.take(ops.stop_gradient(offsets), places),
            _GAINS,
        )
        found, valid = within(ops, moved, limits, _LEAST_SIDE)
        kept = boxes.unsuppressed(ops, found, valid, _SAME_OBJECT, rounds)
        regions.append(found)
        scores.append(ops.where(kept, best, -math.inf))
        origins.append(first + places)
        first += anchors.shape[0]
    joined = ops.concatenate(scores, 1)
    best, places = ops.top_k(joined, min(count, joined.shape[1]))
    chosen, origin = (ops.take(ops.concatenate(parts, 1), places) for parts in (regions, origins))
    return chosen, best > -math.inf, origin


def sample(
    ops: Ops, positive: Tensor, negative: Tensor, draws: Tensor, slots: int, most_positives: int
) -> Sample:
    """Fills `slots` with up to `most_positives` positives, then negatives, by highest draw."""
    slots = min(slots, draws.shape[1])
    most_positives = min(most_positives, slots)
    best, positives = ops.top_k(ops.where(positive, draws, -1.0), most_positives)
    others, negatives = ops.top_k(ops.where(negative, draws, -1.0), slots)
    count = ops.sum(ops.cast(best >= 0, "int64"), 1)[:, None]
    slot = ops.arange(slots, draws)
    order = ops.where(slot < count, slot, most_positives + slot - count)
    return Sample(
        ops.take(ops.concatenate([positives, negatives], 1), order),
        ops.cast(slot < count, "float32"),
        ops.cast(ops.take(ops.concatenate([best, others], 1), order) >= 0, "float32"),
    )


def mean(ops: Ops, losses: Tensor, counted: Tensor) -> Tensor:
    """The sum of the (image, slot) losses, divided by the number of slots that count."""
    return ops.sum(losses, (0, 1)) / ops.clip(ops.sum(counted, (0, 1)), 1, math.inf)


def losses(ops: Ops, levels: list[Level], objects: Tensor, draws: Tensor) -> dict[str, Tensor]:
    """The objectness and box losses of the proposal head, on up to 256 anchors of each image."""
    anchors = ops.concatenate([level.anchors for level in levels], 0)
    overlaps = boxes.overlaps(ops, objects, anchors)
    fit, best_fit = ops.max(overlaps, 1), ops.max(overlaps, 2)[..., None]
    # The best anchors of an object are positive, however poor the fit.
    is_best = ops.any(overlaps >= ops.where(best_fit > 0, best_fit * _TIE, 2.0), 1)
    positive = (fit >= _FOREGROUND) | is_best
    negative, draws = (fit < _BACKGROUND) & ~is_best, draws[:, : anchors.shape[0]]
    chosen = sample(ops, positive, negative, draws, _SAMPLED_ANCHORS, _SAMPLED_ANCHORS // 2)

    anchors = _rows(ops, anchors, chosen.places)
    wanted = ops.take(objects, ops.argmax(boxes.overlaps(ops, objects, anchors), 1))
    logits = ops.take(ops.concatenate([level.logits for level in levels], 1), chosen.places)
    offsets = ops.take(ops.concatenate([level.offsets for level in levels], 1), chosen.places)
    misplaced = boxes.smooth_l1(ops, offsets - boxes.offsets_to(ops, wanted, anchors, _GAINS), BEND)
    entropy = ops.binary_cross_entropy(logits, chosen.positive)
    return {
        "objectness": mean(ops, entropy * chosen.filled, chosen.filled),
        "rpn_box_reg": mean(ops, misplaced * chosen.positive, chosen.filled),
    }


def _rows(ops: Ops, anchors: Tensor, places: Tensor) -> Tensor:
    return ops.reshape(ops.take(anchors, ops.reshape(places, (-1,))), (*places.shape, 4))
