"""RoIAlign as weighted sums of the rows of one table, so that no shape depends on the regions."""

import math

from suite.tasks.instance_segmentation import STRIDES
from suite.trainers.detection.ops import Ops, Tensor

_CANONICAL_LEVEL = 2  # the map of stride 16, which takes regions of the canonical side
_SAMPLES = 2  # along each side of a bin


class Pyramid:
    """The feature maps that regions are read from, finest first and channels last."""

    def __init__(self, ops: Ops, maps: list[Tensor], canonical_side: float) -> None:
        self._ops, self._canonical_side = ops, canonical_side
        self._shapes = [(level.shape[1], level.shape[2]) for level in maps]
        images, channels = maps[0].shape[0], maps[0].shape[3]
        cells = ops.concatenate([ops.reshape(level, (images, -1, channels)) for level in maps], 1)
        self._cells = cells.shape[1]
        self._table = ops.cast(ops.reshape(cells, (-1, channels)), "float32")

    def crops(self, regions: Tensor, side: int) -> Tensor:
        """Pools each region from the level for its size, as torchvision's MultiScaleRoIAlign.

        `regions` is (image, region, 4) in pixels. Returns (image x region, side, side, channel).
        """
        ops, sides = self._ops, regions[..., 2:] - regions[..., :2]
        area = ops.clip(sides[..., 0] * sides[..., 1], 1, math.inf) / self._canonical_side**2
        level = ops.floor(_CANONICAL_LEVEL + ops.log(area) / math.log(4) + 1e-6)
        level = ops.cast(ops.clip(level, 0, len(self._shapes) - 1), "int64")

        def by_level(values: list[int]) -> Tensor:
            return sum(ops.cast(level == n, "int64") * value for n, value in enumerate(values))

        counts = [height * width for height, width in self._shapes]
        first = by_level([sum(counts[:n]) for n in range(len(counts))])
        first = first + self._cells * ops.arange(regions.shape[0], regions)[:, None]
        stride = ops.cast(by_level(list(STRIDES[: len(counts)])), "float32")[..., None]
        shape = (by_level([h for h, _ in self._shapes]), by_level([w for _, w in self._shapes]))
        corners, sides = regions[..., :2] / stride, ops.clip(sides / stride, 1, math.inf)
        return _pooled(ops, self._table, first, shape, corners, sides, side)


def mask_targets(
    ops: Ops, masks: Tensor, slots: Tensor, boxes: Tensor, regions: Tensor, side: int
) -> Tensor:
    """Crops the true mask of each region's object to that region, with values from 0 to 1.

    `masks` is (image, object, row, column) from 0 to 255, each stretched over its object's box.
    `slots` and `boxes` give each region's object and its box. Returns (image x region, side, side).
    """
    images, count, stored = masks.shape[:3]
    first = (slots + count * ops.arange(images, slots)[:, None]) * stored**2
    scale = stored / ops.clip(boxes[..., 2:] - boxes[..., :2], 1e-3, math.inf)
    corners = (regions[..., :2] - boxes[..., :2]) * scale - 0.5
    sides = (regions[..., 2:] - regions[..., :2]) * scale
    table, size = ops.reshape(ops.cast(masks, "float32"), (-1, 1)), first * 0 + stored
    return _pooled(ops, table, first, (size, size), corners, sides, side)[..., 0] / 255


def _pooled(
    ops: Ops,
    table: Tensor,
    first: Tensor,
    shape: tuple[Tensor, Tensor],
    corners: Tensor,
    sides: Tensor,
    bins: int,
) -> Tensor:
    """RoIAlign of regions that each lie on a map of their own `shape`, from table row `first`."""
    rows, down = _taps(ops, corners[..., 1], sides[..., 1], shape[0], bins)
    columns, across = _taps(ops, corners[..., 0], sides[..., 0], shape[1], bins)
    rows = ops.reshape(first, (-1, 1, 1)) + rows * ops.reshape(shape[1], (-1, 1, 1))
    cells = rows[:, :, None, :, None] + columns[:, None, :, None, :]
    weights = down[:, :, None, :, None] * across[:, None, :, None, :]
    flat = (-1, (2 * _SAMPLES) ** 2)
    sums = ops.sum_rows(table, ops.reshape(cells, flat), ops.reshape(weights, flat))
    return ops.reshape(sums, (-1, bins, bins, table.shape[1]))


def _taps(
    ops: Ops, start: Tensor, length: Tensor, cells: Tensor, bins: int
) -> tuple[Tensor, Tensor]:
    """Along one axis: the cells that each bin reads, and their bilinear weights."""
    start, length, cells = (ops.reshape(x, (-1, 1)) for x in (start, length, cells))
    last = ops.cast(cells, "float32") - 1
    shares = (ops.cast(ops.arange(bins * _SAMPLES, start), "float32") + 0.5) / (bins * _SAMPLES)
    places = start + length * shares
    is_inside = (places >= -1) & (places <= last + 1)
    places = ops.minimum(ops.clip(ops.where(is_inside, places, 0.0), 0, math.inf), last)
    below, weight = ops.floor(places), ops.cast(is_inside, "float32") / _SAMPLES
    taps = ops.cast(ops.stack([below, ops.minimum(below + 1, last)], -1), "int64")
    weights = ops.stack([weight * (1 - (places - below)), weight * (places - below)], -1)
    return ops.reshape(taps, (-1, bins, 2 * _SAMPLES)), ops.reshape(
        weights, (-1, bins, 2 * _SAMPLES)
    )
