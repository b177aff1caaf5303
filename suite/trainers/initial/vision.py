"""Starting weights of the vision models that do not follow torchvision's rule for ResNets."""

import math

import numpy as np
from numpy.random import Generator

from suite.core.spec import TrialSpec
from suite.data.splits import Array
from suite.trainers.initial import Shape, torchvision_weight

_POSITION_STD = 0.02


def he_by_fan_in(spec: TrialSpec, name: str, shape: Shape, generator: Generator) -> Array:
    """He initialisation by fan-in for convolutions, as DenseNet and UNet use it."""
    if len(shape) < 4:
        return torchvision_weight(spec, name, shape, generator)
    # The taps of UNet's up-convolutions do not overlap, and their input channels come first.
    fan_in = shape[0] if name.startswith("up.") else math.prod(shape[1:])
    return generator.standard_normal(shape, np.float32) * np.float32(math.sqrt(2 / fan_in))


def pytorch_default(spec: TrialSpec, name: str, shape: Shape, generator: Generator) -> Array:
    """PyTorch's default, uniform within 1 / sqrt(fan-in), which ResNet-9's recipe was tuned on."""
    if len(shape) == 1:
        return torchvision_weight(spec, name, shape, generator)
    return generator.uniform(-1, 1, shape) / math.sqrt(math.prod(shape[1:]))


def vit(spec: TrialSpec, name: str, shape: Shape, generator: Generator) -> Array:
    """ViT's weights as in the paper's code, except that the head is small and random, not zero."""
    if name == "class_token":
        return np.zeros(shape)
    if name.endswith("pos_embedding"):
        return generator.standard_normal(shape) * _POSITION_STD
    if len(shape) == 4:
        return generator.standard_normal(shape) / math.sqrt(math.prod(shape[1:]))
    if len(shape) == 2 and name.startswith("encoder."):
        fan_out = shape[1] if name.endswith("in_proj_weight") else shape[0]  # three matrices in one
        return generator.uniform(-1, 1, shape) * math.sqrt(6 / (shape[1] + fan_out))
    return torchvision_weight(spec, name, shape, generator)
