"""Cross-entropy plus the soft Dice loss, averaged over both classes."""

import tensorflow as tf

from suite.tasks.segmentation import DICE_SMOOTHING, PIXEL_MEAN, PIXEL_STD
from suite.trainers.keras.objectives.base import BaseObjective, Tensors

_PIXELS = (1, 2)


class Objective(BaseObjective):
    """Trains a network to tell foreground pixels from background."""

    def _log_odds(self, images: tf.Tensor, *, training: bool) -> tf.Tensor:
        """Each pixel's log-odds of foreground. With two classes, a softmax is their sigmoid."""
        pixels = (tf.cast(images[..., None], tf.float32) - PIXEL_MEAN) / PIXEL_STD
        logits = tf.cast(self.net(pixels, training=training), tf.float32)
        background, foreground = tf.unstack(logits, axis=3)
        return foreground - background

    def loss(self, part: Tensors) -> tf.Tensor:
        log_odds = self._log_odds(part["images"], training=True)
        shares, wanted = tf.sigmoid(log_odds), tf.cast(part["masks"], tf.float32)
        dice = (_soft_dice(shares, wanted) + _soft_dice(1 - shares, 1 - wanted)) / 2
        return tf.reduce_mean(tf.nn.softplus(log_odds) - log_odds * wanted) + 1 - dice

    def predict(self, batch: Tensors) -> Tensors:
        """Each image's pixel counts as "confusion", shaped (image, true class, predicted class)."""
        is_foreground = self._log_odds(batch["images"], training=False) > 0
        # TensorFlow keeps int32 on the host, so a GPU counts in int64.
        cells = 2 * tf.cast(batch["masks"], tf.int64) + tf.cast(is_foreground, tf.int64)
        counts = [tf.math.count_nonzero(tf.equal(cells, cell), _PIXELS) for cell in range(4)]
        return {"confusion": tf.reshape(tf.stack(counts, axis=1), (-1, 2, 2))}


def _soft_dice(shares: tf.Tensor, wanted: tf.Tensor) -> tf.Tensor:
    overlap = tf.reduce_sum(shares * wanted, _PIXELS)
    sizes = tf.reduce_sum(shares * shares + wanted, _PIXELS)
    return tf.reduce_mean((2 * overlap + DICE_SMOOTHING) / (sizes + DICE_SMOOTHING))
