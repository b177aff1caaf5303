"""Reads the convolutions and matrix products in a traced graph."""

import math
from collections.abc import Iterator

import keras
import tensorflow as tf

_CONVOLUTIONS = ("Conv2D", "DepthwiseConv2dNative")
_PRODUCTS = ("MatMul", "BatchMatMulV2")


def _flops(op: tf.Operation) -> int:
    if op.type in _PRODUCTS:
        transposed = op.get_attr("transpose_a" if op.type == "MatMul" else "adj_x")
        return int(
            2 * math.prod(op.outputs[0].shape) * op.inputs[0].shape[-2 if transposed else -1]
        )
    if op.type in _CONVOLUTIONS:
        kernel, output = op.inputs[1], op.outputs[0]
    elif op.type.removesuffix("BackpropInput") in _CONVOLUTIONS:
        kernel, output = op.inputs[1], op.inputs[2]
    elif op.type.removesuffix("BackpropFilter") in _CONVOLUTIONS:
        kernel, output = op.outputs[0], op.inputs[2]
    else:
        return 0
    return int(2 * math.prod(output.shape[:-1]) * math.prod(kernel.shape))


def read_graph(net: keras.Model, image_size: int) -> tuple[float, str]:
    """FLOPs per sample of a forward and backward pass, and the types they are computed in."""

    def gradients(images: tf.Tensor) -> list[tf.Tensor]:
        with tf.GradientTape() as tape:
            total = tf.reduce_sum(net(images, training=True))
        return [total, *tape.gradient(total, net.trainable_variables)]

    images = tf.TensorSpec((1, image_size, image_size, 3))
    traced = tf.function(gradients, autograph=False).get_concrete_function(images)
    # The tape also builds gradients that nothing uses, such as the image's; they never run.
    flops_by_op = {op: flops for op in _ancestors(traced.outputs) if (flops := _flops(op))}
    dtypes = {op.outputs[0].dtype.name for op in flops_by_op}
    return float(sum(flops_by_op.values())), "+".join(sorted(dtypes))


def _ancestors(tensors: list[tf.Tensor]) -> Iterator[tf.Operation]:
    pending, seen = [tensor.op for tensor in tensors], set()
    while pending:
        if (op := pending.pop()) not in seen:
            seen.add(op)
            pending += [tensor.op for tensor in op.inputs]
            yield op
