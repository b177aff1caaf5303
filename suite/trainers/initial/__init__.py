"""The recipe's starting weights. For one seed they are the same numbers in every framework.

Weights are exchanged under the PyTorch network's names and in its layouts.
"""

import math
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch

import numpy as np
from numpy.random import Generator

from suite.core.imports import load
from suite.core.spec import TrialSpec
from suite.data.prefetch import in_order
from suite.data.splits import Array

Shape = tuple[int, ...]
_CLASSIFIER_STD = 0.01
_MOST_DRAWING_THREADS = 8
INITIAL_LOSS_SCALE = 2.0**15
LOSS_SCALE_GROWTH_STEPS = 2000


def initial_weights(spec: TrialSpec, shapes: dict[str, Shape]) -> Iterator[tuple[str, Array]]:
    """Yields a (name, weight) for each of `shapes`: pretrained, zeroed, or drawn by its rule.

    Each weight has its own generator, seeded by the trial's seed and its name, so order is
    irrelevant.
    """
    pretrained = dict(np.load(spec.model.weights_file)) if spec.model.weights_file else {}
    for name, weight in pretrained.items():
        if shapes.get(name) != weight.shape:
            raise ValueError(f"The pretrained weight {name} does not fit {spec.model.name}.")
    rule = load(spec.model.init) if spec.model.init else torchvision_weight
    for name, shape in shapes.items():
        if name in pretrained:
            yield name, pretrained.pop(name)
        elif any(fnmatch(name, pattern) for pattern in spec.recipe.zero_init.split()):
            yield name, np.zeros(shape, np.float32)
        else:
            generator = np.random.default_rng([spec.seed, zlib.crc32(name.encode())])
            yield name, rule(spec, name, shape, generator).astype(np.float32, copy=False)


def drawn_in_threads(
    spec: TrialSpec, shapes: dict[str, Shape], threads: int
) -> Iterator[tuple[str, Array]]:
    """Yields the `initial_weights` of a large network sooner, and holds only a few at a time."""

    def draw(name: str) -> tuple[str, Array]:
        return next(initial_weights(spec, {name: shapes[name]}))

    threads = min(threads, _MOST_DRAWING_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        yield from in_order(pool, draw, shapes, threads)


def fan_average_uniform(shape: Shape, generator: Generator) -> Array:
    """Glorot's rule: a matrix or a kernel, drawn within sqrt(6 / (fan-in + fan-out)) of zero."""
    bound = math.sqrt(6 / (sum(shape[:2]) * math.prod(shape[2:])))
    return generator.uniform(-bound, bound, shape)


def torchvision_weight(spec: TrialSpec, name: str, shape: Shape, generator: Generator) -> Array:
    """The default rule, for a model without `init`: He for convolutions, N(0, 0.01) for matrices.

    Norm scales and running variances start at one. Other vectors are zero.
    """
    if len(shape) == 1:
        return np.full(shape, name.endswith(("weight", "running_var")), np.float32)
    # He initialisation by fan-out for convolutions, as torchvision has it.
    std = math.sqrt(2 / (shape[0] * math.prod(shape[2:]))) if len(shape) > 2 else _CLASSIFIER_STD
    return generator.standard_normal(shape, np.float32) * np.float32(std)
