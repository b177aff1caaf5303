"""Mask R-CNN's networks, layer for layer as in torchvision."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf
from keras import layers

from suite.core.spec import Recipe
from suite.tasks.instance_segmentation import ANCHOR_SHAPES
from suite.trainers.detection.mask_rcnn import BOX_CROP, MASK_CROP
from suite.trainers.keras.nets.layers import Conv, ConvTranspose, FrozenBatchNorm, dense
from suite.trainers.keras.nets.resnet import basic_block, bottleneck, resnet_stages

_FROZEN = ("backbone.body.conv1", "backbone.body.layer1.")


class MaskRcnnNet(keras.Model):
    """A ResNet feature pyramid and three heads: the `Net` of `detection.mask_rcnn`."""

    def __init__(
        self,
        recipe: Recipe,
        classes: int,
        depths: Sequence[int],
        bottlenecks: bool,
        width: int,
        least_outputs: int,
    ) -> None:
        super().__init__()
        outputs = max(least_outputs, 1 + classes)
        self.features = _pyramid(recipe, depths, bottlenecks, width)
        self.rpn_head = _rpn_head(width)
        self.classify = _box_head(width, outputs)
        self.segment = _mask_head(width, outputs)
        self.built = True

    def score_anchors(self, maps: list[tf.Tensor]) -> list[tuple[tf.Tensor, tf.Tensor]]:
        return [self.rpn_head(level) for level in maps]


class _AddCoarser(layers.Layer):
    """Adds a map at twice its size, by broadcasting, which never stores the enlarged map."""

    def compute_output_shape(self, shapes: list[Any]) -> Any:
        return shapes[0]

    def call(self, maps: list[tf.Tensor]) -> tf.Tensor:
        fine, coarse = maps
        _, rows, columns, channels = coarse.shape
        blocks = tf.reshape(fine, (-1, 2, columns, 2, channels))
        total = blocks + tf.reshape(coarse, (-1, 1, columns, 1, channels))
        return tf.reshape(total, (-1, 2 * rows, 2 * columns, channels))


def _pyramid(recipe: Recipe, depths: Sequence[int], bottlenecks: bool, width: int) -> keras.Model:
    images, block = keras.Input((None, None, 3)), bottleneck if bottlenecks else basic_block
    stages = resnet_stages(
        images, recipe, block, depths, prefix="backbone.body.", norm=FrozenBatchNorm
    )
    maps, merged = [], None
    for number, stage in reversed(list(enumerate(stages))):
        lateral = Conv(f"backbone.fpn.inner_blocks.{number}.0", width, 1, bias=True)(stage)
        merged = lateral if merged is None else _AddCoarser()([lateral, merged])
        maps.append(Conv(f"backbone.fpn.layer_blocks.{number}.0", width, 3, bias=True)(merged))
    pyramid = keras.Model(images, [*maps[::-1], layers.MaxPooling2D(1, 2)(maps[0])])
    for layer in pyramid.layers:
        if layer.name.startswith(_FROZEN):
            layer.trainable = False
    return pyramid


def _rpn_head(width: int) -> keras.Model:
    level = keras.Input((None, None, width))
    x = layers.ReLU()(Conv("rpn.head.conv.0.0", width, 3, bias=True)(level))
    logits = Conv("rpn.head.cls_logits", len(ANCHOR_SHAPES), 1, bias=True)(x)
    offsets = Conv("rpn.head.bbox_pred", 4 * len(ANCHOR_SHAPES), 1, bias=True)(x)
    return keras.Model(level, (logits, offsets))


def _box_head(width: int, outputs: int) -> keras.Model:
    crops = keras.Input((BOX_CROP, BOX_CROP, width))
    x = layers.Flatten()(layers.Permute((3, 1, 2))(crops))
    for name in ("fc6", "fc7"):
        x = dense(f"roi_heads.box_head.{name}", 4 * width, "relu")(x)
    logits = dense("roi_heads.box_predictor.cls_score", outputs)(x)
    return keras.Model(crops, (logits, dense("roi_heads.box_predictor.bbox_pred", 4 * outputs)(x)))


def _mask_head(width: int, outputs: int) -> keras.Model:
    x = crops = keras.Input((MASK_CROP, MASK_CROP, width))
    for number in range(4):
        x = layers.ReLU()(Conv(f"roi_heads.mask_head.{number}.0", width, 3, bias=True)(x))
    x = ConvTranspose("roi_heads.mask_predictor.conv5_mask", width, 2, 2, bias=True)(x)
    logits = Conv("roi_heads.mask_predictor.mask_fcn_logits", outputs, 1, bias=True)
    return keras.Model(crops, logits(layers.ReLU()(x)))
