"""The starting weights of the text models."""

import math

import numpy as np
from numpy.random import Generator

from suite.core.spec import TrialSpec
from suite.data.splits import Array
from suite.trainers.initial import Shape

_STD, _NARROW_NET_STD, _EMBEDDING_BOUND = 0.02, 0.1, 0.1


def normal_weight(spec: TrialSpec, name: str, shape: Shape, generator: Generator) -> Array:
    """Matrices from N(0, 0.02), the scales of norm layers one, and biases zero."""
    if len(shape) == 1:
        return np.full(shape, name.endswith("weight"), np.float32)
    weight = generator.standard_normal(shape, np.float32)
    weight *= np.float32(_STD)
    return weight


def narrow_net_weight(spec: TrialSpec, name: str, shape: Shape, generator: Generator) -> Array:
    """`normal_weight` with N(0, 0.1): at width 64, 0.02 lets almost no signal through attention."""
    weight = normal_weight(spec, name, shape, generator)
    return weight if len(shape) == 1 else weight * np.float32(_NARROW_NET_STD / _STD)


def gpt2_weight(spec: TrialSpec, name: str, shape: Shape, generator: Generator) -> Array:
    """`normal_weight`, with projections into the residual stream divided by sqrt(2 x layers)."""
    weight = normal_weight(spec, name, shape, generator)
    if name.endswith("c_proj.weight"):
        weight /= math.sqrt(2 * spec.model.architecture["layers"])
    return weight


def lstm_weight(spec: TrialSpec, name: str, shape: Shape, generator: Generator) -> Array:
    """Uniform, as in PyTorch's word_language_model example."""
    if name == "output_bias":
        return np.zeros(shape)
    width = spec.model.architecture["width"]
    bound = _EMBEDDING_BOUND if name == "embedding.weight" else 1 / math.sqrt(width)
    return generator.uniform(-bound, bound, shape)


def transformer_weight(spec: TrialSpec, name: str, shape: Shape, generator: Generator) -> Array:
    """Glorot's uniform rule. Embeddings have unit variance once they are scaled by sqrt(width)."""
    if len(shape) == 1:
        return normal_weight(spec, name, shape, generator)
    if name == "embedding.weight":
        return generator.standard_normal(shape, np.float32) / np.float32(math.sqrt(shape[1]))
    return (generator.random(shape, np.float32) * 2 - 1) * np.float32(math.sqrt(6 / sum(shape)))


def language_weight(spec: TrialSpec, name: str, shape: Shape, generator: Generator) -> Array:
    """LoRA's matrices as peft starts them, and the others as `normal_weight` does.

    The others are cut to bf16's digits, so they are the same numbers in either storage type.
    """
    if ".lora_B." in name:
        return np.zeros(shape, np.float32)
    if ".lora_A." in name:
        return (generator.random(shape, np.float32) * 2 - 1) / np.float32(math.sqrt(shape[1]))
    weight = normal_weight(spec, name, shape, generator)
    weight.view(np.uint32)[...] &= np.uint32(0xFFFF0000)
    return weight
