"""The detectors' fresh weights."""

import math

import numpy as np
from numpy.random import Generator

from suite.core.spec import TrialSpec
from suite.data.splits import Array
from suite.trainers.initial import Shape, fan_average_uniform, torchvision_weight

_RPN_STD = 0.01
_BRANCH_SCALE = 0.25


def ssd_weight(spec: TrialSpec, name: str, shape: Shape, generator: Generator) -> Array:
    """torchvision's rule for the backbone and vectors, and Glorot's uniform rule for the rest."""
    if name.startswith("backbone.") or len(shape) == 1:
        return torchvision_weight(spec, name, shape, generator)
    return fan_average_uniform(shape, generator)


def mask_rcnn_weight(spec: TrialSpec, name: str, shape: Shape, generator: Generator) -> Array:
    """torchvision's rules for Mask R-CNN, except that biases are zero and `bn2` scales 0.25."""
    if name.endswith("bn2.weight"):
        # A frozen norm that was never trained does nothing, and each block would double the variance.
        return np.full(shape, _BRANCH_SCALE)
    if len(shape) == 1 or name.startswith(("backbone.body.", "roi_heads.mask_")):
        return torchvision_weight(spec, name, shape, generator)
    if name.startswith("rpn."):
        return generator.normal(0, _RPN_STD, shape)
    bound = math.sqrt((3 if name.startswith("backbone.fpn.") else 1) / math.prod(shape[1:]))
    return generator.uniform(-bound, bound, shape)
