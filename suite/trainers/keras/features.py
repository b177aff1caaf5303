"""Real images on a generator's scale of -1 to 1, and the features that images are compared by."""

import keras
import numpy as np
import tensorflow as tf

from suite.core.spec import Recipe
from suite.tasks.image_classification import PIXEL_MEAN, PIXEL_STD
from suite.trainers.keras.augment import augment
from suite.trainers.keras.nets.resnet import resnet18
from suite.trainers.keras.weights import load_weights

# These undo the classifiers' normalisation.
_SCALE = np.array(PIXEL_STD, np.float32) / 127.5
_OFFSET = np.array(PIXEL_MEAN, np.float32) / 127.5 - 1


def pixels_of(batch: dict[str, tf.Tensor], size: int) -> tf.Tensor:
    """The batch's real images, cropped to (sample, size, size, 3) and scaled from -1 to 1."""
    return augment(batch["images"], batch.get("boxes"), size) * _SCALE + _OFFSET


def as_saved(images: tf.Tensor) -> tf.Tensor:
    """Rounds images of -1 to 1 to a file's 0 to 255. They stay floats, so that NaN stays NaN."""
    return tf.clip_by_value(tf.round(tf.cast(images, tf.float32) * 127.5 + 127.5), 0, 255)


class Features:
    """ResNet-18's last pooled layer, in float32 whatever the trial's precision."""

    def __init__(self, weights_file: str, size: int) -> None:
        self._size, policy = size, keras.config.dtype_policy()
        keras.config.set_dtype_policy("float32")
        try:
            whole = resnet18(Recipe(image_size=size, batch_size=0, epochs=0, lr=0), 1)
            self._resnet = keras.Model(whole.input, whole.get_layer("fc").input)
        finally:
            keras.config.set_dtype_policy(policy)
        load_weights(self._resnet, np.load(weights_file).items())

    def __call__(self, saved: tf.Tensor) -> tf.Tensor:
        """Resizes images of 0 to 255 and returns their features, shaped (sample, 512)."""
        boxes = tf.constant([[0.0, 0.0, 1.0, 1.0]] * saved.shape[0])
        return self._resnet(augment(saved, boxes, self._size), training=False)
