"""MobileNetV2 layer for layer as in torchvision, whole or as a frozen backbone."""

from typing import Any

import keras
from keras import layers

from suite.core.spec import Recipe
from suite.trainers.keras.nets.layers import conv_norm, dense, image_input

# Expansion, filters, blocks and first stride of each stage (Sandler et al. 2018, table 2).
_STAGES = (
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
)


def mobilenet_v2(recipe: Recipe, classes: int) -> keras.Model:
    """Builds the MobileNetV2 classifier at width 1.0, with every layer trainable."""
    images = image_input(recipe)
    x = _activated(images, recipe, "features.0", 32, size=3, stride=2)
    blocks = [
        (expansion, filters, 1 if number else stride)
        for expansion, filters, count, stride in _STAGES
        for number in range(count)
    ]
    for number, block in enumerate(blocks, start=1):
        x = _inverted_residual(x, recipe, f"features.{number}.conv", *block)
    x = layers.GlobalAveragePooling2D()(_activated(x, recipe, "features.18", 1280))
    return keras.Model(images, dense("classifier.1", classes)(layers.Dropout(recipe.dropout)(x)))


def mobilenet_v2_head(recipe: Recipe, classes: int) -> keras.Model:
    """Builds MobileNetV2 with its backbone frozen, so that only the classifier trains."""
    net = mobilenet_v2(recipe, classes)
    for layer in net.layers:
        layer.trainable = not layer.name.startswith("features.")
    return net


def _activated(x: Any, recipe: Recipe, name: str, filters: int, **convolution: Any) -> Any:
    x = conv_norm(x, recipe, (f"{name}.0", f"{name}.1"), filters, **convolution)
    return layers.Activation("relu6")(x)


def _inverted_residual(
    x: Any, recipe: Recipe, name: str, expansion: int, filters: int, stride: int
) -> Any:
    shortcut, width, place = x, x.shape[-1] * expansion, 0
    if expansion > 1:
        x, place = _activated(x, recipe, f"{name}.0", width), 1
    x = _activated(x, recipe, f"{name}.{place}", width, size=3, stride=stride, depthwise=True)
    x = conv_norm(x, recipe, (f"{name}.{place + 1}", f"{name}.{place + 2}"), filters)
    return layers.Add()([x, shortcut]) if stride == 1 and shortcut.shape[-1] == filters else x
