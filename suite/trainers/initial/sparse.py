"""Starting weights for extreme classification."""

import numpy as np
from numpy.random import Generator

from suite.core.spec import TrialSpec
from suite.data.splits import Array
from suite.trainers.initial import Shape

# SLIDE's authors use 0.01 for both, but each layer's gradient then starts tiny, and every trainer
# learns slowly.
_STD = {"input.weight": 0.01, "output.weight": 0.1}


def xc_weight(spec: TrialSpec, name: str, shape: Shape, generator: Generator) -> Array:
    """Normal matrices, with deviation 0.01 for the input and 0.1 for the output; zero biases."""
    if name not in _STD:
        return np.zeros(shape, np.float32)
    weight = generator.standard_normal(shape, np.float32)
    weight *= _STD[name]  # in place: the output layer is hundreds of megabytes
    return weight
