"""Mask R-CNN (He et al. 2017) with torchvision's settings: its loss, and its detections."""

from typing import Protocol

from suite.core.spec import TrialSpec
from suite.trainers.detection import boxes, proposals
from suite.trainers.detection.align import Pyramid, mask_targets
from suite.trainers.detection.ops import Ops, Tensor, Tensors
from suite.trainers.detection.pixels import normalised

BOX_CROP, MASK_CROP = 7, 14
SUPPRESSION_ROUNDS = 16  # in training, where waiting for it to settle would stall the device
_GAINS = (10.0, 5.0)
_FOREGROUND, _POSITIVE_SHARE = 0.5, 0.25
_CANONICAL_ANCHORS = 7  # 224 px, where the smallest anchor has 32
_CANDIDATES, _LEAST_SIDE = 200, 1e-2


class Net(Protocol):
    """The parts of Mask R-CNN that a framework supplies. Maps and crops are channels last."""

    def features(self, images: Tensor) -> list[Tensor]:
        """The five maps of the pyramid."""

    def score_anchors(self, maps: list[Tensor]) -> list[tuple[Tensor, Tensor]]:
        """The maps of logits and of offsets, for each level."""

    def classify(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """Each crop's class logits (crop, class) and box offsets (crop, 4 x class)."""

    def segment(self, crops: Tensor) -> Tensor:
        """A map of logits with a channel for each class, twice as large as the crop."""


class MaskRcnn:
    """Runs a `Net` through both stages, for its training loss or its detections."""

    def __init__(self, ops: Ops, spec: TrialSpec) -> None:
        self._ops, self._classes, options = ops, spec.prepared.classes, spec.recipe.options
        self._proposals, self._regions = options["proposals"], options["regions"]
        self._detections, self._anchor = options["detections"], options["smallest_anchor"]

    def _first_stage(
        self, net: Net, batch: Tensors
    ) -> tuple[Pyramid, list[proposals.Level], Tensor]:
        """The pyramid, the scored anchors, and each image's (width, height, width, height)."""
        ops = self._ops
        maps = net.features(normalised(ops, batch))
        levels = [
            proposals.level_of(ops, logits, offsets, batch["images"], self._anchor << number)
            for number, (logits, offsets) in enumerate(net.score_anchors(maps))
        ]
        limits = ops.concatenate([batch["sizes"], batch["sizes"]], 1)[:, None]
        return Pyramid(ops, maps[:-1], _CANONICAL_ANCHORS * self._anchor), levels, limits

    def _classified(self, net: Net, pyramid: Pyramid, regions: Tensor) -> tuple[Tensor, Tensor]:
        ops, slots = self._ops, regions.shape[:2]
        logits, offsets = net.classify(pyramid.crops(regions, BOX_CROP))
        return (
            ops.reshape(ops.cast(logits, "float32"), (*slots, -1)),
            ops.reshape(ops.cast(offsets, "float32"), (*slots, -1, 4)),
        )

    def _segmented(self, net: Net, pyramid: Pyramid, regions: Tensor, labels: Tensor) -> Tensor:
        """The logits of each region's own class."""
        ops, logits = self._ops, net.segment(pyramid.crops(regions, MASK_CROP))
        is_label = ops.reshape(labels, (-1, 1, 1, 1)) == ops.arange(logits.shape[3], labels)
        return ops.cast(ops.sum(ops.where(is_label, logits, 0.0), 3), "float32")

    def loss(self, net: Net, batch: Tensors) -> Tensor:
        """The training loss of a batch: the sum of the five `losses`."""
        return sum(self.losses(net, batch).values())

    def losses(self, net: Net, batch: Tensors) -> Tensors:
        """The two proposal losses and the class, box and mask losses, as scalars by name."""
        ops = self._ops
        pyramid, levels, limits = self._first_stage(net, batch)
        objects = batch["boxes"] * limits
        regions, slots, chosen = self._sampled_regions(levels, limits, objects, batch)
        wanted = ops.take(objects, slots)
        labels = ops.where(chosen.positive > 0, ops.take(batch["labels"], slots), 0)

        logits, offsets = self._classified(net, pyramid, regions)
        errors = ops.take(offsets, labels[..., None])[:, :, 0]
        errors = errors - boxes.offsets_to(ops, wanted, regions, _GAINS)
        misplaced = boxes.smooth_l1(ops, errors, proposals.BEND)
        entropy = ops.cross_entropy(logits, labels)

        regions, slots, wanted, labels, positive = (
            x[:, : int(self._regions * _POSITIVE_SHARE)]
            for x in (regions, slots, wanted, labels, chosen.positive)
        )
        masks = mask_targets(ops, batch["masks"], slots, wanted, regions, 2 * MASK_CROP)
        by_pixel = ops.binary_cross_entropy(self._segmented(net, pyramid, regions, labels), masks)
        by_mask = ops.reshape(ops.sum(by_pixel, (1, 2)), positive.shape) / (2 * MASK_CROP) ** 2
        return {
            **proposals.losses(ops, levels, objects, batch["draws"]),
            "classifier": proposals.mean(ops, entropy * chosen.filled, chosen.filled),
            "box_reg": proposals.mean(ops, misplaced * chosen.positive, chosen.filled),
            "mask": proposals.mean(ops, by_mask * positive, positive),
        }

    def _sampled_regions(
        self, levels: list[proposals.Level], limits: Tensor, objects: Tensor, batch: Tensors
    ) -> tuple[Tensor, Tensor, proposals.Sample]:
        """Samples proposals and true boxes to train on, with the slot of each one's object."""
        ops, draws = self._ops, batch["draws"]
        found, valid, origins = proposals.propose(
            ops, levels, limits, self._proposals, SUPPRESSION_ROUNDS
        )
        found = ops.concatenate([found, objects], 1)
        valid = ops.concatenate([valid, batch["labels"] > 0], 1)
        # A draw follows its anchor, not its rank, so that rounding cannot reshuffle the sample.
        region_draws = [ops.take(draws, draws.shape[1] - 1 - origins), draws[:, : objects.shape[1]]]
        overlaps = boxes.overlaps(ops, objects, found)
        is_object = ops.max(overlaps, 1) >= _FOREGROUND
        chosen = proposals.sample(
            ops,
            valid & is_object,
            valid & ~is_object,
            ops.concatenate(region_draws, 1),
            self._regions,
            int(self._regions * _POSITIVE_SHARE),
        )
        slots = ops.take(ops.argmax(overlaps, 1), chosen.places)
        return ops.take(found, chosen.places), slots, chosen

    def detect(self, net: Net, batch: Tensors) -> Tensors:
        """Each image's `boxes` (in shares of its size), `scores`, `labels` and `masks`.

        Masks run from 0 to 255, and each is stretched over its box.
        """
        ops, object_classes = self._ops, slice(1, 1 + self._classes)
        pyramid, levels, limits = self._first_stage(net, batch)
        regions, valid, _ = proposals.propose(ops, levels, limits, self._proposals // 2, None)
        logits, offsets = self._classified(net, pyramid, regions)
        moved = boxes.moved(ops, regions[:, :, None], offsets[:, :, object_classes], _GAINS)
        moved, is_large = proposals.within(ops, moved, limits[:, None], _LEAST_SIDE)
        scores = ops.where(
            valid[..., None] & is_large, ops.softmax(logits, -1)[..., object_classes], 0.0
        )
        found = boxes.detections(ops, moved, scores, _CANDIDATES, self._detections)
        masks = ops.sigmoid(self._segmented(net, pyramid, found["boxes"], found["labels"]))
        masks = ops.reshape(masks, (*found["labels"].shape, *masks.shape[1:]))
        masks = ops.cast(255 * masks + 0.5, "uint8")
        return {**found, "boxes": found["boxes"] / limits, "masks": masks}
