"""Mean average precision, by pycocotools."""

import io
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from suite.data.coco.masks import paste, runs_of
from suite.data.coco.split import CocoSplit
from suite.data.splits import Array

Found = dict[str, Array]  # one image's `boxes` in its shares, `scores`, `labels` and any `masks`
Entry = dict[str, Any]
_AREA = 1  # only sorts objects into sizes, and all sizes are scored together


class Scorer:
    """Scores detections against a split's annotations: boxes, and with `masks` also masks."""

    def __init__(self, split: CocoSplit, masks: bool) -> None:
        self._split, self._kinds = split, {"box": "bbox", **({"mask": "segm"} if masks else {})}
        self._labels = np.unique(split.objects["label"]).tolist()
        self._truth = self._indexed(map(self._annotated, split.objects))

    def score(self, found: Iterable[tuple[int, Found]]) -> dict[str, float]:
        """`box_map`, `box_ap50` and `box_ap75` from 0 to 1, and with masks the same for `mask_`.

        `found` holds each image's row and detections. A score of zero marks an empty slot.
        """
        results = self._indexed(entry for each in found for entry in self._detected(*each))
        metrics = {}
        for name, kind in self._kinds.items():
            evaluation = COCOeval(self._truth, results, kind)
            settings = evaluation.params
            settings.areaRng, settings.maxDets = settings.areaRng[:1], settings.maxDets[-1:]
            with redirect_stdout(io.StringIO()):
                evaluation.evaluate()
                evaluation.accumulate()
            precision = evaluation.eval["precision"]  # by overlap, from 0.5 in steps of 0.05
            for part, values in (
                ("map", precision),
                ("ap50", precision[0]),
                ("ap75", precision[5]),
            ):
                metrics[f"{name}_{part}"] = float(values[values >= 0].mean())
        return metrics

    def _annotated(self, annotation: Any) -> Entry:
        row = int(annotation["image"])
        entry = {
            "image_id": row,
            "category_id": int(annotation["label"]),
            "bbox": annotation["box"].tolist(),
            "iscrowd": int(annotation["crowd"]),
        }
        if "mask" in self._kinds:
            entry["segmentation"] = runs_of(self._split.outline(annotation), *self._split.size(row))
        return entry

    def _detected(self, row: int, found: Found) -> Iterator[Entry]:
        height, width = self._split.size(row)
        boxes = found["boxes"].astype(float) * ([width, height] * 2)
        for slot in np.flatnonzero((found["scores"] > 0) & np.isfinite(boxes).all(1)):
            left, top, right, bottom = boxes[slot].tolist()
            entry = {
                "image_id": row,
                "category_id": int(found["labels"][slot]),
                "bbox": [left, top, right - left, bottom - top],
                "score": float(found["scores"][slot]),
            }
            if "mask" in self._kinds:
                entry["segmentation"] = paste(found["masks"][slot], boxes[slot], height, width)
            yield entry

    def _indexed(self, entries: Iterable[Entry]) -> COCO:
        sizes = map(self._split.size, range(len(self._split.index)))
        indexed = COCO()
        indexed.dataset = {
            "images": [{"id": row, "height": h, "width": w} for row, (h, w) in enumerate(sizes)],
            "categories": [{"id": label} for label in self._labels],
            # pycocotools takes the id 0 for "unmatched".
            "annotations": [{**e, "id": n, "area": _AREA} for n, e in enumerate(entries, start=1)],
        }
        with redirect_stdout(io.StringIO()):
            indexed.createIndex()
        return indexed
