"""The starting weights of the generators' recipes."""

from numpy.random import Generator

from suite.core.spec import TrialSpec
from suite.data.splits import Array
from suite.trainers.initial import Shape, fan_average_uniform, torchvision_weight

_DCGAN_STD = 0.02


def dcgan_weight(spec: TrialSpec, name: str, shape: Shape, generator: Generator) -> Array:
    """Kernels scatter around 0, and the norms' scales around 1."""
    if name.endswith("weight"):
        return generator.normal(len(shape) == 1, _DCGAN_STD, shape)
    return torchvision_weight(spec, name, shape, generator)


def ddpm_weight(spec: TrialSpec, name: str, shape: Shape, generator: Generator) -> Array:
    """Glorot's uniform rule, for all but vectors."""
    if len(shape) == 1:
        return torchvision_weight(spec, name, shape, generator)
    return fan_average_uniform(shape, generator)
