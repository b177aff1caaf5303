"""The starting weights of the generators' recipes."""

import math

import numpy as np

from suite.core.spec import TrialSpec
from suite.data.splits import Array
from suite.trainers.initial import torchvision_weight

_DCGAN_STD = 0.02


def dcgan_weight(
    spec: TrialSpec, name: str, shape: tuple[int, ...], generator: np.random.Generator
) -> Array:
    """Kernels scatter around 0, and the norms' scales around 1."""
    if name.endswith("weight"):
        return generator.normal(len(shape) == 1, _DCGAN_STD, shape)
    return torchvision_weight(spec, name, shape, generator)


def ddpm_weight(
    spec: TrialSpec, name: str, shape: tuple[int, ...], generator: np.random.Generator
) -> Array:
    """Glorot's uniform rule, for all but vectors."""
    if len(shape) == 1:
        return torchvision_weight(spec, name, shape, generator)
    limit = math.sqrt(6 / ((shape[0] + shape[1]) * math.prod(shape[2:])))
    return generator.uniform(-limit, limit, shape)
