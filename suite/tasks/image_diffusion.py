"""Denoising diffusion: its batches, and the arithmetic that both frameworks share."""

from functools import cached_property
from typing import Any

import numpy as np

from suite.core.protocols import Score
from suite.data.splits import Array
from suite.tasks.arrays import Arrays
from suite.tasks.generation import (
    DENOISING_KEY,
    SAMPLING_KEY,
    TRAINING_STREAM,
    Generation,
    RealImages,
    normal_rows,
)

NOISE_STEPS = 1000
_SIGNAL_POWER = np.cumprod(1 - np.linspace(1e-4, 0.02, NOISE_STEPS))
# How much of the image, and of the noise, is in the mixture at each time.
MIXTURES = np.sqrt(np.stack([_SIGNAL_POWER, 1 - _SIGNAL_POWER], axis=1)).astype(np.float32)
# This is near 1,000 over the golden ratio, and has no factor in common with 1,000, so consecutive
# evaluation samples are spread evenly over the times.
_TIME_STRIDE = 619


def sampling_plan(options: dict[str, Any]) -> tuple[Array, Array]:
    """The sampler's times, spaced quadratically, and (time, 5) factors for `sampling_step`.

    With `fresh_noise` this is DDPM's sampler on fewer steps, and without it DDIM's.
    """
    steps = options["sampling_steps"]
    times = np.round((NOISE_STEPS - 1) * (np.arange(steps, 0, -1) / steps) ** 2).astype(np.int32)
    now = _SIGNAL_POWER[times]
    then = np.append(now[1:], 1)
    fresh = options["fresh_noise"] * (1 - then) / (1 - now) * (1 - now / then)
    powers = np.stack([now, 1 - now, then, (1 - then - fresh) / (1 - now), fresh], axis=1)
    return times, np.sqrt(powers).astype(np.float32)


def sampling_step(noisy: Any, predicted_noise: Any, draw: Any, factors: Any, clip: Any) -> Any:
    """Denoises images from one time of `sampling_plan` to the next, adding some of `draw`.

    It takes any framework's tensors, with that framework's `clip`.
    """
    signal, noise, next_signal, kept, fresh = (factors[place] for place in range(5))
    image = clip((noisy - noise * predicted_noise) / signal, -1.0, 1.0)
    return next_signal * image + kept * (noisy - signal * image) + fresh * draw


def mixed(images: Any, batch: dict[str, Any]) -> Any:
    """Mixes the batch's noise into `images`: any framework's (sample, row, column, channel)."""
    shares = batch["mixtures"][:, None, None]
    return shares[..., :1] * images + shares[..., 1:] * batch["noise"]


def early_average_decay(updates: Any) -> Any:
    """A cap on the moving average's decay, so that it soon forgets the starting weights."""
    return (1 + updates) / (10 + updates)


class ImageDiffusion(Generation):
    """Batches of real images with the noise and the time at which to noise each.

    An evaluation batch's `draws` hold each sample's starting noise, then any for its steps.
    Training noise is drawn on the host, so it is the same for both frameworks and any number of
    ranks.
    """

    def _normal(self, key: tuple[int, ...], rows: Array, *axes: int) -> Array:
        return normal_rows(key, rows, (*axes, self.recipe.image_size, self.recipe.image_size, 3))

    def _noising(self, key: tuple[int, ...], rows: Array, times: Array) -> Arrays:
        noise = self._normal(key, rows)
        return {"noise": noise, "times": times.astype(np.int32), "mixtures": MIXTURES[times]}

    def training_noise(self, step: int, rows: Array) -> Arrays:
        times = self.generator(step, 1).integers(NOISE_STEPS, size=rows.max() + 1)[rows]
        return self._noising((self.spec.seed, TRAINING_STREAM, step), rows, times)

    def _evaluation_noise(self, numbers: Array) -> Arrays:
        times = (NOISE_STEPS // 2 + numbers * _TIME_STRIDE) % NOISE_STEPS
        count = self.recipe.options["sampling_steps"] if self.recipe.options["fresh_noise"] else 1
        draws = {"draws": self._normal(SAMPLING_KEY, numbers, count)}
        return draws | self._noising(DENOISING_KEY, numbers, times)

    @cached_property
    def _held_out(self) -> RealImages:
        return RealImages(self.data, self.recipe, "eval", self.sample_count)

    def eval_batch(self, number: int) -> Arrays:
        numbers = self.eval_numbers(number)
        return self._held_out.take(numbers) | self._evaluation_noise(numbers)

    def random_eval_batch(self) -> Arrays:
        return self.random_images(training=False) | self._evaluation_noise(self.eval_numbers(0))

    def evaluate(self, outputs: list[Arrays]) -> Score:
        """Scores the Fréchet distance, and adds the held-out denoising loss if it is finite."""
        score, loss = super().evaluate(outputs), float(self.joined(outputs, "losses").mean())
        held_out = {"denoising_loss": loss} if np.isfinite(loss) else {}
        return score._replace(others={**score.others, **held_out})
