"""Arithmetic on boxes, which are (left, top, right, bottom) along the last axis."""

import math

from suite.trainers.detection.ops import Ops, Tensor, Tensors

_TINY = 1e-6  # keeps the empty boxes of padding finite
_MOST_GROWTH = math.log(1000 / 16)
_LEAST_SCORE, _SAME_OBJECT = 0.05, 0.5
_PAIRS_AT_ONCE = 2**25


def overlaps(ops: Ops, first: Tensor, second: Tensor) -> Tensor:
    """Intersection over union, with a row for each of `first` and a column for each of `second`."""
    left, top, right, bottom = (x[..., :, None] for x in ops.unstack(first))
    left2, top2, right2, bottom2 = (x[..., None, :] for x in ops.unstack(second))
    across = ops.clip(ops.minimum(right, right2) - ops.maximum(left, left2), 0, math.inf)
    down = ops.clip(ops.minimum(bottom, bottom2) - ops.maximum(top, top2), 0, math.inf)
    area = ops.clip((right - left) * (bottom - top), _TINY**2, math.inf)
    shared = across * down
    return shared / (area + (right2 - left2) * (bottom2 - top2) - shared)


def centres_and_sides(ops: Ops, boxes: Tensor) -> tuple[Tensor, Tensor]:
    """Each box's centre (x, y) and its (width, height), which is clipped to stay above zero."""
    near, far = boxes[..., :2], boxes[..., 2:]
    return (near + far) / 2, ops.clip(far - near, _TINY, math.inf)


def offsets_to(ops: Ops, boxes: Tensor, anchors: Tensor, gains: tuple[float, float]) -> Tensor:
    """What a network must predict to move the anchors onto the boxes."""
    (centres, sides), (origins, units) = (centres_and_sides(ops, b) for b in (boxes, anchors))
    shift, growth = (centres - origins) / units, ops.log(sides / units)
    return ops.concatenate([gains[0] * shift, gains[1] * growth], -1)


def moved(ops: Ops, anchors: Tensor, offsets: Tensor, gains: tuple[float, float]) -> Tensor:
    """Applies predicted offsets to the anchors and returns boxes: the inverse of `offsets_to`."""
    origins, units = centres_and_sides(ops, anchors)
    centres = origins + offsets[..., :2] / gains[0] * units
    sides = ops.exp(ops.clip(offsets[..., 2:] / gains[1], -math.inf, _MOST_GROWTH)) * units
    return ops.concatenate([centres - sides / 2, centres + sides / 2], -1)


def smooth_l1(ops: Ops, errors: Tensor, bend: float) -> Tensor:
    """The smooth L1 loss, quadratic below `bend`, summed over each box's four coordinates."""
    near = ops.clip(abs(errors), 0, bend)
    return ops.sum(near * near / (2 * bend) + (abs(errors) - near), -1)


def unsuppressed(
    ops: Ops, boxes: Tensor, valid: Tensor, most_overlap: float, rounds: int | None = None
) -> Tensor:
    """Which boxes, sorted by falling score, are left by greedy non-maximum suppression.

    Each round drops the boxes that overlap a better one which the last round kept. That settles on
    the greedy result; a number of `rounds` is exact for chains of up to so many overlapping boxes.
    """
    order = ops.arange(boxes.shape[-2], boxes)
    rivals = (overlaps(ops, boxes, boxes) > most_overlap) & (order < order[:, None])

    def thinned(kept: Tensor) -> Tensor:
        return valid & ~ops.any(rivals & kept[..., None, :], -1)

    if rounds is None:
        return ops.settle(thinned, valid)
    kept = valid
    for _ in range(rounds):
        kept = thinned(kept)
    return kept


def detections(ops: Ops, boxes: Tensor, scores: Tensor, candidates: int, most: int) -> Tensors:
    """Each image's `most` best boxes, scores and labels, after non-maximum suppression.

    Suppression runs among each class's best `candidates`. `scores` is (image, region, class)
    without the background. `boxes` is (image, region, class, 4), or has one box for all classes.
    Labels count from 1, and empty slots score zero.
    """
    images, regions, classes = scores.shape
    candidates, kinds = min(candidates, regions), boxes.shape[2]
    scores, places = ops.top_k(ops.transpose(scores, (0, 2, 1)), candidates)
    places = places * kinds + (ops.arange(classes, scores) % kinds)[:, None]
    boxes = ops.take(ops.reshape(boxes, (images, -1, 4)), ops.reshape(places, (images, -1)))
    by_class = ops.reshape(boxes, (images, classes, candidates, 4))
    group = max(1, _PAIRS_AT_ONCE // (images * candidates**2))
    valid = scores > _LEAST_SCORE
    kept = [
        unsuppressed(ops, by_class[:, n : n + group], valid[:, n : n + group], _SAME_OBJECT)
        for n in range(0, classes, group)
    ]
    scores = ops.reshape(ops.where(ops.concatenate(kept, 1), scores, 0.0), (images, -1))
    scores, best = ops.top_k(scores, min(most, classes * candidates))
    boxes = ops.where(scores[..., None] > 0, ops.take(boxes, best), 0.0)
    return {"boxes": boxes, "scores": scores, "labels": 1 + best // candidates}
