"""Image classification: batches of images with their crops, scored by top-1 accuracy."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from suite.core.errors import Unsupported
from suite.core.spec import PreparedData, TrialSpec
from suite.data.image.crops import cutout_holes, evaluation_boxes, training_boxes
from suite.data.image.random_files import RandomFiles
from suite.data.order import batch_rows
from suite.data.prefetch import Prefetcher
from suite.data.splits import Array, FileSplit, PixelSplit, RandomSplit
from suite.tasks.prefetched import PrefetchedTask

# ImageNet's channel statistics, on the scale of 0 to 255, serve every set.
PIXEL_MEAN = (123.675, 116.28, 103.53)
PIXEL_STD = (58.395, 57.12, 57.375)
_SYNTHETIC_POOL_BYTES = 64 * 2**20
_MAX_DECODING_THREADS = 32

Split = PixelSplit | FileSplit | RandomSplit


class Selection(NamedTuple):
    """The samples of one batch, before any pixel has been read."""

    split: Split
    rows: Array
    boxes: Array | None  # see suite.data.image.crops; None takes each image whole
    labels: Array
    holes: Array | None = None  # to cut out of the crops


class Batch(NamedTuple):
    """What an objective gets, as NumPy arrays or as its framework's tensors."""

    images: Any  # uint8, shaped (sample, row, column, channel)
    boxes: Any  # None when the images are at the network's size already
    labels: Any
    holes: Any = None


# A framework's way from a selection to a batch. It runs in the feed's threads.
Loader = Callable[[Selection], Any]


def load_on_host(selection: Selection, image_size: int, *, antialias: bool = True) -> Batch:
    """Reads the selection's pixels. Files are also decoded and cropped to `image_size` here."""
    split, rows, boxes, labels, holes = selection
    if isinstance(split, FileSplit):
        try:
            from suite.data.image.jpeg import decode_crops  # only this feed needs OpenCV
        except ImportError as error:
            raise Unsupported(
                f"dataset.feed=jpeg decodes with OpenCV, which cannot be imported ({error}). "
                "Run: pip install opencv-python-headless"
            ) from error
        assert boxes is not None
        crops = decode_crops(split, rows, boxes, image_size, antialias=antialias)
        return Batch(crops, None, labels, holes)
    return Batch(split.take(rows), boxes, labels, holes)


def open_images(data: PreparedData, split: str) -> FileSplit | PixelSplit:
    """Opens a prepared split: its files, or its decoded pixels, as the feed says."""
    directory = Path(str(data.directory))
    if data.feed == "jpeg":
        return FileSplit(directory, split)
    return PixelSplit(directory, split, data.side, data.channels)


class ImageClassification(PrefetchedTask):
    """Chooses each batch's images and crops, and leaves reading them to the trainer's `load`."""

    def __init__(self, spec: TrialSpec, load: Loader, threads: int) -> None:
        super().__init__(spec, load, threads)
        # A CPU trainer needs every core itself, and one thread outruns it many times over.
        on_accelerator = spec.found_device.kind != "cpu"
        spare = min(max(1, threads - 1), _MAX_DECODING_THREADS if self.data.feed == "jpeg" else 4)
        self.workers = spare if on_accelerator else 1 + threads // 16

    def _open(self, split: str) -> Split:
        data = self.data
        if data.directory is None:
            samples = min(data.train_samples, _SYNTHETIC_POOL_BYTES // (3 * data.side**2) + 1)
            return RandomSplit(samples, data.side, 3, data.classes, self.spec.seed)
        return open_images(data, split)

    @cached_property
    def _train_split(self) -> Split:
        return self._open("train")

    @cached_property
    def _eval_split(self) -> Split:
        return self._open("eval")

    def splits_in_use(self) -> list[Split]:
        """The splits that this trial will read, for a loader that keeps them on its device."""
        evaluates = self.spec.protocol.name == "full" and self.data.eval_samples
        return [self._train_split, *([self._eval_split] if evaluates else [])]

    @property
    def _crops_on_device(self) -> bool:
        return self.data.feed == "decoded"

    @property
    def _cuts_holes(self) -> bool:
        return bool(self.recipe.cutout_px) and not self.spec.dataset.synthetic

    def throwaway_batch(self, *, training: bool) -> Any:
        spec = self.spec
        samples = self.rank_batch_size if training else self.part_size
        with_holes = training and self._cuts_holes
        if self.data.feed != "jpeg":
            return self._random_batch(self._random_pixels(samples), samples, with_holes)
        # Real files, so that the trial's decoder is loaded and tried before the clock starts.
        files = RandomFiles(spec.recipe.image_size * 3 // 2, self.data.classes, spec.seed)
        return self._random_batch(files, samples, with_holes)

    def typical_part(self) -> tuple[Any, int]:
        """Loads two random samples, the fewest that batch norm trains on, and gives their count."""
        return self._random_batch(self._random_pixels(2), 2), 2

    def _random_pixels(self, samples: int) -> RandomSplit:
        spec, data = self.spec, self.data
        side = data.side if self._crops_on_device else spec.recipe.image_size
        return RandomSplit(min(samples, 64), side, data.channels, data.classes, spec.seed)

    def _random_batch(self, split: Split, samples: int, with_holes: bool = False) -> Any:
        rows = np.arange(samples) % len(split.index)
        is_cropped = self._crops_on_device or isinstance(split, FileSplit)
        boxes = evaluation_boxes(self.recipe, split.index[rows]) if is_cropped else None
        if self.data.directory is None:
            _ = self._train_split  # generating the pool is no part of training
        labels = split.index["label"][rows].astype(np.int64)
        holes = np.zeros((samples, 4), np.float32) if with_holes else None
        return self._load(Selection(split, rows, boxes, labels, holes))

    def training_selection(self, step: int) -> Selection:
        """Draws the step's global batch with its crops and holes; returns this process's share."""
        spec, split = self.spec, self._train_split
        rows = batch_rows(spec.seed, len(split.index), spec.batch_size, step)
        index, boxes, holes = split.index[rows], None, None
        if not spec.dataset.synthetic:
            generator = self.generator(step)
            boxes = self.of_rank(training_boxes(spec.recipe, index, generator))
            if self._cuts_holes:
                holes = self.of_rank(cutout_holes(spec.recipe, len(rows), generator))
        labels = self.of_rank(index["label"].astype(np.int64))
        return Selection(split, self.of_rank(rows), boxes, labels, holes)

    def train_feed(self, first_step: int = 0) -> Prefetcher[Any]:
        _ = self._train_split  # opened once, before the threads share it
        return self.prefetched(lambda step: self._load(self.training_selection(step)), first_step)

    def _eval_selection(self, number: int) -> Selection:
        """Selects that evaluation batch, padded to full size so that nothing recompiles."""
        split = self._eval_split
        rows = np.minimum(self.eval_places(number), len(split.index) - 1)
        index = split.index[rows]
        boxes = evaluation_boxes(self.recipe, index)
        return Selection(split, rows, boxes, index["label"].astype(np.int64))

    def eval_batches(self) -> Iterator[Any]:
        count = math.ceil(len(self._eval_split.index) / self.part_size)
        yield from self.loaded_for_evaluation(self._eval_selection, count)

    def score(self, outputs: Iterable[Array]) -> tuple[float, int]:
        """Returns top-1 accuracy and the sample count, from each batch's predicted classes."""
        labels = self._eval_split.index["label"]
        predicted = np.concatenate(list(outputs))[: len(labels)]
        return float(np.mean(predicted == labels)), len(labels)

    def chance_quality(self) -> float:
        """The accuracy of always guessing the commonest class."""
        labels = self._eval_split.index["label"]
        return float(np.bincount(labels).max() / len(labels))
