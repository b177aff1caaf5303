"""Predicts the noise in a noised image. Evaluation runs on a moving average of the weights."""

import keras
import tensorflow as tf

from suite.core.imports import is_ours, load
from suite.core.spec import TrialSpec
from suite.tasks.image_diffusion import early_average_decay, mixed, sampling_plan, sampling_step
from suite.trainers import own
from suite.trainers.keras.features import pixels_of
from suite.trainers.keras.objectives.base import Tensors
from suite.trainers.keras.objectives.generation import GenerationObjective


class Objective(GenerationObjective):
    """Trains on the mean squared error of the noise, and keeps a moving average of the weights."""

    def __init__(self, spec: TrialSpec, net: keras.Model) -> None:
        super().__init__(spec, net)
        if is_ours(spec.model.net):
            build = load(spec.model.net)
            self.average = build(spec.recipe, spec.prepared.classes, **spec.net_arguments)
        else:  # a user's builder takes its arguments by name
            self.average = own.construct(spec, keras.Model)
        self._pairs = list(zip(self.average.weights, net.weights, strict=True))
        self._updates = tf.Variable(0.0, trainable=False)

    def _noise(self, noisy: tf.Tensor, times: tf.Tensor, *, training: bool) -> tf.Tensor:
        net = self.net if training else self.average
        return tf.cast(net([noisy, times], training=training), tf.float32)

    def _losses(self, batch: Tensors, *, training: bool) -> tf.Tensor:
        noisy = mixed(pixels_of(batch, self.spec.recipe.image_size), batch)
        predicted = self._noise(noisy, batch["times"], training=training)
        return tf.reduce_mean(tf.square(predicted - batch["noise"]), (1, 2, 3))

    def loss(self, part: Tensors) -> tf.Tensor:
        return tf.reduce_mean(self._losses(part, training=True))

    def update(self, batch: Tensors, *optimizers: keras.optimizers.Optimizer) -> tf.Tensor:
        loss = super().update(batch, *optimizers)
        early = early_average_decay(self._updates.assign_add(1.0))
        share = tf.maximum(1 - self.spec.recipe.options["average_decay"], 1 - early)
        for average, weight in self._pairs:
            average.value.assign_add(share * (weight.value - average.value))
        return loss

    def reset(self) -> None:
        self._updates.assign(0.0)
        for average, weight in self._pairs:
            average.assign(weight.numpy())

    def saved_net(self) -> keras.Model:
        return self.average

    def predict(self, batch: Tensors) -> Tensors:
        """Generates images and describes them, and adds each real image's loss as "losses"."""
        draws, steps = batch["draws"], self.spec.recipe.options["sampling_steps"]
        times, factors = map(tf.constant, sampling_plan(self.spec.recipe.options))

        def advance(number: tf.Tensor, images: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            noise = self._noise(images, tf.fill(images.shape[:1], times[number]), training=False)
            draw = tf.gather(draws, (number + 1) % draws.shape[1], axis=1)
            return number + 1, sampling_step(images, noise, draw, factors[number], tf.clip_by_value)

        _, images = tf.while_loop(lambda number, _: number < steps, advance, (0, draws[:, 0]))
        return {**self.describe(images), "losses": self._losses(batch, training=False)}
