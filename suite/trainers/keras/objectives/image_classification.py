"""Cross-entropy on class labels."""

from contextlib import AbstractContextManager

import tensorflow as tf

from suite.tasks.image_classification import Batch, Loader
from suite.trainers.keras.augment import augment
from suite.trainers.keras.feed import loader_for
from suite.trainers.keras.kernels import plain_kernels, tuned_layers, use_cpu_kernels
from suite.trainers.keras.objectives.base import BaseObjective


class Objective(BaseObjective):
    """Trains with label smoothing on images augmented on the device, and predicts class ids."""

    def logits(self, batch: Batch, *, training: bool) -> tf.Tensor:
        """Crops and normalises the images, and returns float32 logits shaped (sample, class)."""
        images = augment(batch.images, batch.boxes, self.spec.recipe.image_size, batch.holes)
        return tf.cast(self.net(images, training=training), tf.float32)

    def loss(self, part: Batch) -> tf.Tensor:
        logits = self.logits(part, training=True)
        classes, smoothing = logits.shape[-1], self.spec.recipe.label_smoothing
        wanted = tf.one_hot(part.labels, classes) * (1 - smoothing) + smoothing / classes
        return tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(wanted, logits))

    def predict(self, batch: Batch) -> tf.Tensor:
        return tf.argmax(self.logits(batch, training=False), axis=1)

    def loader(self, device: str) -> Loader:
        return loader_for(device, self.spec.recipe.image_size)

    def parts(self, batch: Batch) -> Batch:
        count = self.spec.accumulate
        return Batch(
            *(None if x is None else tf.reshape(x, (count, -1, *x.shape[1:])) for x in batch)
        )

    def rehearse(self, part: Batch) -> list[tf.Tensor]:
        """Traces an update without the crop, whose products are not the network's FLOPs."""
        size = self.spec.recipe.image_size
        images = tf.zeros((part.labels.shape[0], size, size, 3), tf.uint8)
        return super().rehearse(Batch(images, None, part.labels))

    def tune_for_cpu(self) -> None:
        use_cpu_kernels(self.net)

    def as_published(self) -> AbstractContextManager[None] | None:
        return plain_kernels(self.net) if tuned_layers(self.net) else None
