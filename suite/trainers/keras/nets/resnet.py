"""ResNets layer for layer as in torchvision. keras.applications has v1, a different network."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
from keras import layers

from suite.core.spec import Recipe
from suite.trainers.keras.nets.layers import BatchNorm, Conv, conv_norm, dense, image_input

# The convolutions of a block, from its name, width and stride.
Block = Callable[[str, int, int], list[Conv]]


def basic_block(name: str, width: int, stride: int) -> list[Conv]:
    """The two 3x3 convolutions of a block of ResNet-18 or ResNet-34."""
    return [Conv(f"{name}.conv1", width, 3, stride), Conv(f"{name}.conv2", width, 3)]


def bottleneck(name: str, width: int, stride: int) -> list[Conv]:
    """The 1x1, 3x3 and 1x1 convolutions of a ResNet-50 block. The 3x3 has the stride (v1.5)."""
    return [
        Conv(f"{name}.conv1", width, 1),
        Conv(f"{name}.conv2", width, 3, stride),
        Conv(f"{name}.conv3", 4 * width, 1),
    ]


def resnet18(recipe: Recipe, classes: int) -> keras.Model:
    """Builds the ResNet-18 classifier: four stages of two basic blocks."""
    return classifier(recipe, classes, basic_block, (2, 2, 2, 2))


def resnet50(recipe: Recipe, classes: int) -> keras.Model:
    """Builds the ResNet-50 v1.5 classifier: stages of 3, 4, 6 and 3 bottlenecks."""
    return classifier(recipe, classes, bottleneck, (3, 4, 6, 3))


def resnext(
    recipe: Recipe, classes: int, depths: Sequence[int], groups: int, group_width: int
) -> keras.Model:
    """Builds a ResNeXt classifier. `group_width` is a group's channels in the first stage."""

    def block(name: str, width: int, stride: int) -> list[Conv]:
        inner = groups * group_width * width // 64
        return [
            Conv(f"{name}.conv1", inner, 1),
            Conv(f"{name}.conv2", inner, 3, stride, groups=groups),
            Conv(f"{name}.conv3", 4 * width, 1),
        ]

    return classifier(recipe, classes, block, depths)


def classifier(recipe: Recipe, classes: int, block: Block, depths: Sequence[int]) -> keras.Model:
    """Builds a ResNet of these blocks, with global average pooling and a linear head."""
    images = image_input(recipe)
    features = layers.GlobalAveragePooling2D()(resnet_stages(images, recipe, block, depths)[-1])
    return keras.Model(images, dense("fc", classes)(features))


def resnet_stages(
    images: Any,
    recipe: Recipe,
    block: Block,
    depths: Sequence[int],
    *,
    prefix: str = "",
    strides: Sequence[int] = (1, 2, 2, 2),
    width: int = 64,
    norm: type[BatchNorm] = BatchNorm,
) -> list[Any]:
    """Applies a ResNet's stem and stages to `images`, and returns the output of each stage.

    `depths` holds each stage's number of blocks: (3, 4, 6, 3) for ResNet-34 (of basic blocks) and
    ResNet-50 (of bottlenecks). `prefix` includes its dot.
    """
    names = (f"{prefix}conv1", f"{prefix}bn1")
    x = layers.ReLU()(conv_norm(images, recipe, names, width, size=7, stride=2, norm=norm))
    x, stages = overlapping_max_pool(x), []
    for stage, depth in enumerate(depths):
        for number in range(depth):
            name, stride = f"{prefix}layer{stage + 1}.{number}", 1 if number else strides[stage]
            x = _residual(x, recipe, name, block(name, width << stage, stride), stride, norm)
        stages.append(x)
    return stages


def overlapping_max_pool(x: Any) -> Any:
    """3x3 max pooling with stride 2. It pads with zeros, which changes no maximum after a ReLU."""
    return layers.MaxPooling2D(3, strides=2)(layers.ZeroPadding2D(1)(x))


def _residual(
    x: Any, recipe: Recipe, name: str, convolutions: list[Conv], stride: int, norm: type[BatchNorm]
) -> Any:
    shortcut, filters = x, convolutions[-1].filters
    if stride > 1 or x.shape[-1] != filters:
        names = (f"{name}.downsample.0", f"{name}.downsample.1")
        shortcut = conv_norm(x, recipe, names, filters, stride=stride, norm=norm)
    for number, convolution in enumerate(convolutions, start=1):
        x = norm(f"{name}.bn{number}", recipe)(convolution(x))
        x = layers.ReLU()(layers.Add()([x, shortcut]) if number == len(convolutions) else x)
    return x
