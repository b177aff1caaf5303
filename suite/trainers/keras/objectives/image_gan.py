"""A step of the discriminator, then one of the generator against the updated discriminator."""

from typing import Any

import keras
import tensorflow as tf

from suite.trainers.keras.features import pixels_of
from suite.trainers.keras.objectives.base import Tensors
from suite.trainers.keras.objectives.generation import GenerationObjective
from suite.trainers.keras.parallel import summed_over_replicas


class Objective(GenerationObjective):
    """Trains a GAN on the non-saturating loss, with an optimizer for each of its two networks."""

    def trained_variables(self) -> list[list[Any]]:
        names = ("generator", "discriminator")
        return [self.net.get_layer(name).trainable_variables for name in names]

    def generate(self, part: Tensors, *, training: bool = True) -> tf.Tensor:
        """Images from the part's latents, shaped (sample, row, column, 3), from -1 to 1."""
        return self.net.get_layer("generator")(part["latents"], training=training)

    def _logits(self, images: tf.Tensor) -> tf.Tensor:
        return tf.cast(self.net.get_layer("discriminator")(images, training=True), tf.float32)

    def discriminator_loss(self, part: Tensors, fakes: tf.Tensor) -> tf.Tensor:
        """The mean binary cross-entropy of real images, plus that of `fakes`.

        It takes two passes, so that each kind has its own batch statistics.
        """
        real = self._logits(pixels_of(part, self.spec.recipe.image_size))
        fake = self._logits(tf.stop_gradient(fakes))
        return tf.reduce_mean(tf.nn.softplus(-real) + tf.nn.softplus(fake))

    def generator_loss(self, fakes: tf.Tensor) -> tf.Tensor:
        """The mean of -log D(fake), which falls as the discriminator takes `fakes` for real."""
        return tf.reduce_mean(tf.nn.softplus(-self._logits(fakes)))

    def update(self, batch: Tensors, *optimizers: keras.optimizers.Optimizer) -> tf.Tensor:
        """Updates both networks, and returns the discriminator's loss.

        The generator's loss has no bound, even in a sound run.
        """
        generator, discriminator = zip(self.trained_variables(), optimizers, strict=True)
        if batch["latents"].shape[0] > 1:
            # Parts are generated again, or all would stay in memory.
            loss = self.minimise(
                lambda part: self.discriminator_loss(part, self.generate(part)),
                batch,
                *discriminator,
            )
            self.minimise(lambda part: self.generator_loss(self.generate(part)), batch, *generator)
            return loss

        variables, optimizer = generator
        replicas = tf.distribute.get_strategy().num_replicas_in_sync
        generate, generator_loss = (
            tf.function(each, jit_compile=True, autograph=False)
            if self.compiles_gradients
            else each
            for each in (self.generate, self.generator_loss)
        )
        with tf.GradientTape() as tape:
            fakes = generate({"latents": batch["latents"][0]})
        loss = self.minimise(
            lambda part: self.discriminator_loss(part, fakes), batch, *discriminator
        )
        with tape:
            scaled = optimizer.scale_loss(generator_loss(fakes) / replicas)
        optimizer.apply(summed_over_replicas(tape.gradient(scaled, variables)), variables)
        return loss

    def rehearse(self, part: Tensors) -> list[tf.Tensor]:
        with tf.GradientTape(persistent=True) as tape:
            fakes = self.generate(part)
            losses = [self.generator_loss(fakes), self.discriminator_loss(part, fakes)]
        gradients = map(tape.gradient, losses, self.trained_variables())
        return list(tf.nest.flatten([losses, *gradients]))

    def predict(self, batch: Tensors) -> Tensors:
        return self.describe(self.generate(batch, training=False))
