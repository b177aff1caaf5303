"""SSD on the first three stages of a ResNet, the last of which keeps its resolution."""

from collections.abc import Sequence

import keras
from keras import layers

from suite.core.spec import Recipe
from suite.trainers.detection.ssd import ANCHORS_PER_CELL, extras
from suite.trainers.keras.nets.layers import Conv, image_input
from suite.trainers.keras.nets.resnet import basic_block, resnet_stages


def ssd(recipe: Recipe, classes: int, depths: Sequence[int], width: int) -> keras.Model:
    """Builds SSD: it gives offsets (image, anchor, 4) and logits (image, anchor, 1 + classes)."""
    images = image_input(recipe)
    stages = resnet_stages(
        images, recipe, basic_block, depths, prefix="backbone.", strides=(1, 2, 1)
    )
    maps = stages[-1:]
    for number, extra in enumerate(extras(recipe.image_size, width)):
        narrow = Conv(f"extras.{number}.0", extra.inner_width, 1, bias=True)
        shrink = Conv(
            f"extras.{number}.2", extra.width, 3, extra.stride, bias=True, padding=extra.padding
        )
        maps.append(layers.ReLU()(shrink(layers.ReLU()(narrow(maps[-1])))))
    each = 4 + 1 + classes
    outputs = [
        layers.Reshape((-1, each))(Conv(f"heads.{number}", anchors * each, 3, bias=True)(level))
        for number, (level, anchors) in enumerate(zip(maps, ANCHORS_PER_CELL, strict=True))
    ]
    return keras.Model(images, keras.ops.split(layers.Concatenate(1)(outputs), [4], axis=2))
