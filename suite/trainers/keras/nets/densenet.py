"""DenseNet layer for layer as in torchvision."""

from typing import Any

import keras
from keras import layers

from suite.core.spec import Recipe
from suite.trainers.keras.nets.layers import BatchNorm, Conv, conv_norm, dense, image_input
from suite.trainers.keras.nets.resnet import overlapping_max_pool


def densenet(recipe: Recipe, classes: int, depths: list[int], growth: int) -> keras.Model:
    """Builds a DenseNet with `depths` layers per block, each of which adds `growth` channels."""

    def activated(x: Any, name: str) -> Any:
        return layers.ReLU()(BatchNorm(name, recipe)(x))

    images = image_input(recipe)
    x = conv_norm(images, recipe, ("features.conv0", "features.norm0"), 2 * growth, 7, stride=2)
    x = overlapping_max_pool(layers.ReLU()(x))
    for block, depth in enumerate(depths, start=1):
        for number in range(1, depth + 1):
            name = f"features.denseblock{block}.denselayer{number}"
            narrow = Conv(f"{name}.conv1", 4 * growth, 1)(activated(x, f"{name}.norm1"))
            grown = Conv(f"{name}.conv2", growth, 3)(activated(narrow, f"{name}.norm2"))
            x = layers.Concatenate()([x, grown])
        if block < len(depths):
            name = f"features.transition{block}"
            x = Conv(f"{name}.conv", x.shape[-1] // 2, 1)(activated(x, f"{name}.norm"))
            x = layers.AveragePooling2D(2)(x)
    features = layers.GlobalAveragePooling2D()(activated(x, "features.norm5"))
    return keras.Model(images, dense("classifier", classes)(features))
