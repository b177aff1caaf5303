"""The statistics of real images: made once, on the CPU, and read by trials of every framework."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from suite.core.spec import PreparedData, Recipe
from suite.data.splits import REFERENCE_FILE, Array
from suite.tasks.frechet import Gaussian, frechet_distance
from suite.tasks.generation import GRID_SIDE, RealImages
from suite.trainers.lightning.features import Features, Pixels, as_saved

_BATCH_SIZE = 32
_NOISE_BATCHES = 4  # images of random pixels differ little from each other


def write(
    directory: str, data: dict[str, Any], settings: dict[str, Any], weights_file: str, threads: int
) -> None:
    """Saves the held-out images' feature mean and covariance as `REFERENCE_FILE`.

    It also saves their distance to training images (`floor`) and to random pixels (`chance`), and a
    few of them for a grid (`shown`).
    """
    torch.set_num_threads(threads)
    recipe = Recipe(**settings)
    size, most = recipe.image_size, recipe.options["distance_samples"]
    pixels, features = Pixels(size), Features(weights_file, recipe.options["feature_size"])

    def saved(images: RealImages, numbers: Array) -> torch.Tensor:
        return as_saved(pixels.of({k: torch.tensor(a) for k, a in images.take(numbers).items()}))

    def fitted(images: RealImages) -> Gaussian:
        batches = np.array_split(np.arange(images.count), images.count // _BATCH_SIZE + 1)
        return Gaussian.fit(np.concatenate([features(saved(images, n)).numpy() for n in batches]))

    held_out, training = (
        RealImages(PreparedData(**data), recipe, split, most) for split in ("eval", "train")
    )
    real, shown = fitted(held_out), min(GRID_SIDE**2, held_out.count)
    noise = np.random.default_rng(0).integers(
        256, size=(_NOISE_BATCHES, _BATCH_SIZE, size, size, 3)
    )
    of_noise = np.concatenate([features(torch.tensor(batch)).numpy() for batch in noise])
    np.savez(
        Path(directory, REFERENCE_FILE),
        mean=real.mean,
        covariance=real.covariance,
        floor=frechet_distance(real, fitted(training)),
        chance=frechet_distance(real, Gaussian.fit(of_noise)),
        shown=saved(held_out, np.arange(shown) * held_out.count // shown).byte().numpy(),
    )
