"""SSD's batches: crops stretched to a square, each with a colour change for the device to make."""

import numpy as np

from suite.data.coco import augment
from suite.data.image.jpeg import decode_crops
from suite.data.splits import Array
from suite.tasks.arrays import Arrays
from suite.tasks.detection import DetectionTask


class ObjectDetection(DetectionTask):
    """Builds SSD's randomly cropped and mirrored batches, and scores them by box mAP."""

    def canvases(self) -> list[tuple[int, int]]:
        return [(self.recipe.image_size, self.recipe.image_size)]

    def real_batch(self, step: int) -> Arrays:
        generator, samples = self.generator(step), self.spec.batch_size
        rows, flips = self.of_rank(self.rows(step)), self.flips(generator)
        colours = self.of_rank(generator.uniform(-1, 1, (samples, 4)))
        boxes, labels = self.slots(rows)
        windows = np.tile(augment.WHOLE, (len(rows), 1))
        if self.recipe.options["random_crop"]:
            tries = self.of_rank(augment.draw_tries(generator, samples))
            windows = augment.crop_windows(tries, boxes, labels)
            boxes, labels = augment.seen_through(windows, boxes, labels)
        # suite.data.image.crops puts the top first, and mirrors by swapping left and right.
        crops = np.where(flips[:, None], windows[:, [1, 2, 3, 0]], windows[:, [1, 0, 3, 2]])
        return {
            "images": decode_crops(self.train_split, rows, crops, self.recipe.image_size),
            "boxes": augment.mirrored(boxes, flips),
            "labels": labels,
            "colours": augment.colour_changes(colours * self.recipe.options["colour_jitter"]),
        }

    def random_extras(self, samples: int, canvas: tuple[int, int]) -> Arrays:
        return {"colours": augment.colour_changes(self.generator(0).uniform(-1, 1, (samples, 4)))}

    def eval_groups(self) -> list[Array]:
        return [np.arange(self.data.eval_samples)]

    def eval_inputs(self, rows: Array) -> Arrays:
        whole = np.tile(augment.WHOLE, (len(rows), 1))
        return {"images": decode_crops(self.eval_split, rows, whole, self.recipe.image_size)}
