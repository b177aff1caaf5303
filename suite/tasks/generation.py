"""What the tasks of image generators share: real images, seeded noise, the distance and grids."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from PIL import Image

from suite.core.protocols import Score
from suite.core.spec import PreparedData, Recipe, TrialSpec
from suite.data.image.crops import evaluation_boxes
from suite.data.splits import Array
from suite.tasks.arrays import ArrayLoader, Arrays, ArrayTask
from suite.tasks.frechet import Gaussian, frechet_distance
from suite.tasks.image_classification import (
    ImageClassification,
    Selection,
    load_on_host,
    open_images,
)

GRID_SIDE = 8
_ROWS_PER_DRAW = 16
_MOST_EVAL_ROWS = 128  # the feature network needs far more memory for a sample than a GAN does
# A random generator is seeded by (seed, stream, ...). The order of samples and the batches have
# streams 0 and 1. Evaluation noise always has seed 0, so that it is the same for all trials.
TRAINING_STREAM, SAMPLING_KEY, DENOISING_KEY = 2, (0, 3), (0, 4)


def normal_rows(key: tuple[int, ...], rows: Array, shape: tuple[int, ...]) -> Array:
    """Draws standard normal float32 noise, shaped (row, *shape).

    A row's noise depends only on `key` and its number, so a rank need not draw the whole batch.
    """
    blocks, places = np.unique(rows // _ROWS_PER_DRAW, return_inverse=True)
    noise = np.empty((len(blocks), _ROWS_PER_DRAW, *shape), np.float32)
    for block, out in zip(blocks.tolist(), noise, strict=True):
        np.random.default_rng([*key, block]).standard_normal(dtype=np.float32, out=out)
    picked: Array = noise[places, rows % _ROWS_PER_DRAW]
    return picked


def image_arrays(selection: Selection, image_size: int) -> Arrays:
    """Reads a selection's `images`, with `boxes` if the device has still to crop them."""
    images, boxes, *_ = load_on_host(selection, image_size, antialias=False)
    return {"images": images} if boxes is None else {"images": images, "boxes": boxes}


class RealImages:
    """Up to `most` images of a split, spread evenly, since a set may be sorted by class."""

    def __init__(self, data: PreparedData, recipe: Recipe, split: str, most: int) -> None:
        self._split, self._recipe = open_images(data, split), recipe
        self.count = min(most, len(self._split.index))

    def take(self, numbers: Array) -> Arrays:
        """Reads those images as `image_arrays`. Numbers from `count` on wrap around."""
        rows = numbers % self.count * len(self._split.index) // self.count
        index = self._split.index[rows]
        selection = Selection(self._split, rows, evaluation_boxes(self._recipe, index), rows)
        return image_arrays(selection, self._recipe.image_size)


def shown_per_batch(spec: TrialSpec, rows: int) -> int:
    """How many images each evaluation batch of `rows` must send to the host to fill a grid."""
    return math.ceil(GRID_SIDE**2 / max(1, spec.recipe.options["distance_samples"] // rows))


def grid(images: Array) -> Image.Image:
    """Tiles up to 64 images, shaped (sample, row, column, 3) and from 0 to 255, in rows of 8."""
    images = np.nan_to_num(images[: GRID_SIDE**2]).astype(np.uint8)
    margins = ((0, -len(images) % GRID_SIDE), (1, 1), (1, 1), (0, 0))
    tiles = np.pad(images, margins, constant_values=128)
    lines = tiles.reshape(-1, GRID_SIDE, *tiles.shape[1:]).swapaxes(1, 2)
    return Image.fromarray(lines.reshape(-1, GRID_SIDE * tiles.shape[2], 3))


class Generation(ArrayTask):
    """Base of the image generators' tasks, scored by Fréchet distance to held-out images.

    An objective's prediction holds the `features` of its samples, and a few images as `shown`.
    """

    most_workers = 8

    def __init__(self, spec: TrialSpec, load: ArrayLoader, threads: int) -> None:
        super().__init__(spec, load, threads)
        self.sample_count: int = self.recipe.options["distance_samples"]
        self._eval_rows = min(self.part_size, _MOST_EVAL_ROWS)
        self._classification = ImageClassification(spec, lambda selection: selection, threads)
        self._shown: list[Array] = []
        self._reference: Arrays = {}
        if "reference" in self.data.details:
            self._reference = dict(np.load(self.data.details["reference"]))

    @abstractmethod
    def training_noise(self, step: int, rows: Array) -> Arrays:
        """Draws the generator's random inputs for those rows of the step's global batch."""

    @abstractmethod
    def random_eval_batch(self) -> Arrays:
        """Makes a batch in the shape of an evaluation batch, without reading real images."""

    def random_images(self, *, training: bool) -> Arrays:
        """Makes random `image_arrays` for one training or evaluation batch."""
        selection = self._classification.throwaway_batch(training=training)
        rows = None if training else self._eval_rows
        return {k: a[:rows] for k, a in image_arrays(selection, self.recipe.image_size).items()}

    def training_batch(self, step: int) -> Arrays:
        selection = self._classification.training_selection(step)
        noise = self.training_noise(step, self.of_rank(np.arange(self.spec.batch_size)))
        return image_arrays(selection, self.recipe.image_size) | noise

    def random_batches(self, *, training: bool) -> Iterable[Arrays]:
        if not training:
            return [self.random_eval_batch()]
        images = self.random_images(training=True)
        return [images | self.training_noise(0, np.arange(self.rank_batch_size))]

    def typical_rows(self) -> Arrays:
        """Two blank images with their noise. They need no crop, whose FLOPs must not count."""
        size, rows = self.recipe.image_size, np.arange(2)
        return {"images": np.zeros((2, size, size, 3), np.uint8)} | self.training_noise(0, rows)

    def eval_batch_count(self) -> int:
        return math.ceil(self.sample_count / self._eval_rows)

    def eval_numbers(self, batch_number: int) -> Array:
        """The sample numbers of that evaluation batch. The last may pass `sample_count`."""
        return batch_number * self._eval_rows + np.arange(self._eval_rows)

    def joined(self, outputs: list[Arrays], name: str) -> Array:
        """Concatenates one named output over all batches, and keeps at most `sample_count`."""
        return np.concatenate([output[name] for output in outputs])[: self.sample_count]

    def evaluate(self, outputs: list[Arrays]) -> Score:
        """Scores the Fréchet distance, and keeps some generated images for `save_artifacts`."""
        self._shown.append(self.joined(outputs, "shown")[: GRID_SIDE**2].copy())
        real = Gaussian(self._reference["mean"], self._reference["covariance"])
        distance = frechet_distance(real, Gaussian.fit(self.joined(outputs, "features")))
        others = {"frechet_floor": float(self._reference["floor"])}
        return Score(distance, self.sample_count, others)

    def chance_quality(self) -> float:
        """The Fréchet distance between images of random pixels and the held-out images."""
        return float(self._reference["chance"])

    def artifact_state(self) -> Arrays:
        return {str(number): images for number, images in enumerate(self._shown)}

    def restore_artifacts(self, state: Mapping[str, Array]) -> None:
        self._shown = [state[str(number)] for number in range(len(state))]

    def save_artifacts(self, directory: Path) -> None:
        """Writes a PNG grid of real images, and one for each evaluation, under `samples/`."""
        (folder := directory / "samples").mkdir(exist_ok=True)
        grid(self._reference["shown"]).save(folder / "real.png")
        for number, images in enumerate(self._shown, start=1):
            grid(images).save(folder / f"evaluation_{number:03}.png")
