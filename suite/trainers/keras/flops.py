"""Counts the FLOPs of the convolutions and matrix products in a traced graph."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

_CONVOLUTIONS = ("Conv2D", "Conv3D", "DepthwiseConv2dNative")
_PRODUCTS = ("MatMul", "BatchMatMul")
# The passes that cuDNN's recurrent layers make over their weights.
_RECURRENCES = {"CudnnRNN": 1, "CudnnRNNBackprop": 2}


def _flops(op: tf.Operation) -> int:
    kind = re.sub(r"V\d$", "", op.type)
    if kind in _PRODUCTS:
        transposed = op.get_attr("transpose_a" if kind == "MatMul" else "adj_x")
        return int(
            2 * math.prod(op.outputs[0].shape) * op.inputs[0].shape[-2 if transposed else -1]
        )
    if kind == "Einsum":
        return _einsum_flops(op)
    if passes := _RECURRENCES.get(kind):
        return int(2 * passes * math.prod(op.inputs[0].shape[:-1]) * math.prod(op.inputs[3].shape))
    if kind in _CONVOLUTIONS:
        kernel, output = op.inputs[1], op.outputs[0]
    elif kind.removesuffix("BackpropInput") in _CONVOLUTIONS:
        kernel, output = op.inputs[1], op.inputs[2]
    elif kind.removesuffix("BackpropFilter") in _CONVOLUTIONS:
        kernel, output = op.outputs[0], op.inputs[2]
    else:
        return 0
    return int(2 * math.prod(output.shape[:-1]) * math.prod(kernel.shape))


def _einsum_flops(op: tf.Operation) -> int:
    if len(op.inputs) < 2:
        return 0
    sizes: dict[Any, int] = {}
    terms = op.get_attr("equation").decode().partition("->")[0].split(",")
    for term, tensor in zip(terms, op.inputs, strict=True):
        before, _, after = term.partition("...")
        unnamed = range(len(before) + len(after) - tensor.shape.rank, 0)
        for axis, size in zip([*before, *unnamed, *after], tensor.shape, strict=True):
            sizes[axis] = max(size, sizes.get(axis, 1))
    return 2 * math.prod(sizes.values())


def flops_by_type(function: Callable[[Any], list[tf.Tensor]], argument: Any) -> Counter[str]:
    """Traces `function` and counts, by dtype, the FLOPs that its outputs depend on.

    Shapes must be static, and loops are not entered.
    """
    traced = tf.function(function, autograph=False).get_concrete_function(argument)
    counts: Counter[str] = Counter()
    # The tape also builds gradients that nothing uses, such as the input's; they never run.
    for op in _ancestors(traced.outputs):
        if flops := _flops(op):
            counts[op.outputs[0].dtype.name] += flops
    return counts


def _ancestors(tensors: list[tf.Tensor]) -> Iterator[tf.Operation]:
    pending, seen = [tensor.op for tensor in tensors], set()
    while pending:
        if (op := pending.pop()) not in seen:
            seen.add(op)
            pending += [tensor.op for tensor in op.inputs]
            yield op
