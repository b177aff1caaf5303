"""A GAN's batches: real images, and the latents from which as many are generated."""

from suite.data.splits import Array
from suite.tasks.arrays import Arrays
from suite.tasks.generation import SAMPLING_KEY, TRAINING_STREAM, Generation, normal_rows


class ImageGan(Generation):
    """Adds `latents`, shaped (sample, latent_size), to real images. Evaluation has only those."""

    def _latents(self, key: tuple[int, ...], rows: Array) -> Arrays:
        return {"latents": normal_rows(key, rows, (self.spec.model.architecture["latent_size"],))}

    def training_noise(self, step: int, rows: Array) -> Arrays:
        return self._latents((self.spec.seed, TRAINING_STREAM, step), rows)

    def eval_batch(self, number: int) -> Arrays:
        return self._latents(SAMPLING_KEY, self.eval_numbers(number))

    def random_eval_batch(self) -> Arrays:
        return self.eval_batch(0)
