"""ResNets layer for layer as in torchvision. keras.applications has v1, a different network."""

from collections.abc import Callable
from typing import Any

import keras
from keras import layers

from suite.core.spec import Recipe
from suite.trainers.keras.nets.layers import conv_norm, dense, image_input

# (filters, kernel size, stride) of each convolution in a block, from its width and stride.
Block = Callable[[int, int], list[tuple[int, int, int]]]


def resnet18(recipe: Recipe, classes: int) -> keras.Model:
    return _resnet(recipe, classes, (2, 2, 2, 2), lambda w, stride: [(w, 3, stride), (w, 3, 1)])


def resnet50(recipe: Recipe, classes: int) -> keras.Model:
    return _resnet(
        recipe, classes, (3, 4, 6, 3), lambda w, stride: [(w, 1, 1), (w, 3, stride), (4 * w, 1, 1)]
    )


def _resnet(recipe: Recipe, classes: int, depths: tuple[int, ...], block: Block) -> keras.Model:
    images = image_input(recipe)
    x = layers.ReLU()(conv_norm(images, recipe, ("conv1", "bn1"), 64, size=7, stride=2))
    # Nothing is below zero after a ReLU, so padding with zeros leaves every maximum as it is.
    x = layers.MaxPooling2D(3, strides=2)(layers.ZeroPadding2D(1)(x))
    for stage, depth in enumerate(depths):
        for number in range(depth):
            stride = 2 if stage > 0 and number == 0 else 1
            x = _residual(
                x, recipe, f"layer{stage + 1}.{number}", block(64 << stage, stride), stride
            )
    return keras.Model(images, dense("fc", classes)(layers.GlobalAveragePooling2D()(x)))


def _residual(
    x: Any, recipe: Recipe, name: str, convolutions: list[tuple[int, int, int]], stride: int
) -> Any:
    shortcut, filters = x, convolutions[-1][0]
    if stride > 1 or x.shape[-1] != filters:
        names = (f"{name}.downsample.0", f"{name}.downsample.1")
        shortcut = conv_norm(x, recipe, names, filters, stride=stride)
    for number, convolution in enumerate(convolutions, start=1):
        x = conv_norm(x, recipe, (f"{name}.conv{number}", f"{name}.bn{number}"), *convolution)
        x = layers.ReLU()(layers.Add()([x, shortcut]) if number == len(convolutions) else x)
    return x
