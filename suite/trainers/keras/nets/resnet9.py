"""David Page's ResNet-9, of his DAWNBench entries for CIFAR-10."""

from typing import Any

import keras
from keras import layers

from suite.core.spec import Recipe
from suite.trainers.keras.nets.layers import conv_norm, image_input

_LOGIT_SCALE = 0.125


def resnet9(recipe: Recipe, classes: int, width: int) -> keras.Model:
    """Builds the classifier, whose channels double three times from `width`."""

    def unit(x: Any, name: str, filters: int, pool: bool = False) -> Any:
        x = conv_norm(x, recipe, (f"{name}.conv", f"{name}.bn"), filters, size=3)
        # Pooling first gives the same values, and leaves the ReLU a quarter of them.
        return layers.ReLU()(layers.MaxPooling2D(2)(x) if pool else x)

    def residual(x: Any, name: str) -> Any:
        return x + unit(unit(x, f"{name}.0", x.shape[-1]), f"{name}.1", x.shape[-1])

    images = image_input(recipe)
    x = residual(unit(unit(images, "prep", width), "layer1", 2 * width, pool=True), "residual1")
    x = unit(unit(x, "layer2", 4 * width, pool=True), "layer3", 8 * width, pool=True)
    features = layers.GlobalMaxPooling2D()(residual(x, "residual3"))
    head = layers.Dense(classes, use_bias=False, kernel_initializer="zeros", name="fc")
    return keras.Model(images, head(features) * _LOGIT_SCALE)
