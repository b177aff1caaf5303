"""UNet as Ronneberger, Fischer and Brox (2015) drew it: unpadded, with cropped skips and no norms."""

from typing import Any

import keras
from keras import layers

from suite.core.spec import Recipe
from suite.trainers.keras.nets.layers import Conv, ConvTranspose


def unet(recipe: Recipe, classes: int, width: int, depth: int) -> keras.Model:
    """Builds a UNet with `depth` poolings, from grey images to a smaller map of class logits."""
    images = keras.Input((recipe.image_size, recipe.image_size, 1))
    skips = [_pair(images, "down.0", width)]
    for level in range(1, depth + 1):
        skips.append(_pair(layers.MaxPooling2D(2)(skips[-1]), f"down.{level}", width << level))
    x = layers.Dropout(recipe.dropout)(skips.pop())
    for level in reversed(range(depth)):
        x = layers.ReLU()(ConvTranspose(f"up.{level}", width << level, 2, 2, bias=True)(x))
        skip = layers.Cropping2D((skips[level].shape[1] - x.shape[1]) // 2)(skips[level])
        x = _pair(layers.Concatenate()([skip, x]), f"merge.{level}", width << level)
    return keras.Model(images, Conv("head", classes, 1, bias=True)(x))


def _pair(x: Any, name: str, filters: int) -> Any:
    for number in (1, 2):
        x = layers.ReLU()(Conv(f"{name}.conv{number}", filters, 3, bias=True, padding=0)(x))
    return x
