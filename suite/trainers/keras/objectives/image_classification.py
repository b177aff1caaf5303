"""Cross-entropy on class labels."""

import keras
import tensorflow as tf

from suite.core.spec import TrialSpec
from suite.tasks.image_classification import Batch
from suite.trainers.keras.augment import augment


class Objective:
    def __init__(self, spec: TrialSpec, net: keras.Model) -> None:
        self.net = net
        self._recipe, self._parts = spec.recipe, spec.accumulate

    def logits(self, batch: Batch, *, training: bool) -> tf.Tensor:
        images = augment(batch.images, batch.boxes, self._recipe.image_size)
        return tf.cast(self.net(images, training=training), tf.float32)

    def update(self, batch: Batch, optimizer: keras.optimizers.Optimizer) -> tf.Tensor:
        """One optimizer update. Returns the mean loss."""
        compute = self._gradients if self._parts == 1 else self._accumulated_gradients
        loss, *gradients = compute(batch, optimizer)
        optimizer.apply(gradients, self.net.trainable_variables)
        return loss

    def _gradients(self, batch: Batch, optimizer: keras.optimizers.Optimizer) -> list[tf.Tensor]:
        """The loss, then the gradients: this batch's part of each."""
        with tf.GradientTape() as tape:
            logits = self.logits(batch, training=True)
            classes, smoothing = logits.shape[-1], self._recipe.label_smoothing
            wanted = tf.one_hot(batch.labels, classes) * (1 - smoothing) + smoothing / classes
            loss = (
                tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(wanted, logits))
                / self._parts
            )
            scaled_loss = optimizer.scale_loss(loss)
        return [loss, *tape.gradient(scaled_loss, self.net.trainable_variables)]

    def _accumulated_gradients(
        self, batch: Batch, optimizer: keras.optimizers.Optimizer
    ) -> list[tf.Tensor]:
        parts = [None if x is None else tf.stack(tf.split(x, self._parts)) for x in batch]

        def add_part(
            number: tf.Tensor, totals: list[tf.Tensor]
        ) -> tuple[tf.Tensor, list[tf.Tensor]]:
            part = Batch(*(None if x is None else x[number] for x in parts))
            return number + 1, list(map(tf.add, totals, self._gradients(part, optimizer)))

        zeros = [
            tf.zeros(()),
            *(tf.zeros(variable.shape) for variable in self.net.trainable_variables),
        ]
        # One part at a time, or their activations would all be held at once.
        _, totals = tf.while_loop(
            lambda n, _: n < self._parts, add_part, (0, zeros), parallel_iterations=1
        )
        return list(totals)

    def predict(self, batch: Batch) -> tf.Tensor:
        return tf.argmax(self.logits(batch, training=False), axis=1)
