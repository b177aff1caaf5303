"""One LSTM layer over a sequence, by the fastest means of each device.

Inputs are (time, row, width). Weights are in PyTorch's layout, which is also cuDNN's: (4 x width,
width), for the input, forget, cell and output gates. Each kernel gives the outputs and the last cell.
"""

from typing import Any, NamedTuple

import tensorflow as tf

from suite.trainers.keras.nets.products import flat_product


class Weights(NamedTuple):
    """One layer's matrices and biases, for its input (ih) and its previous output (hh)."""

    weight_ih: Any
    weight_hh: Any
    bias_ih: Any
    bias_hh: Any


def cudnn(inputs: Any, output: Any, cell: Any, weights: Weights) -> tuple[Any, Any]:
    """Runs the whole sequence in one call of cuDNN, on an NVIDIA GPU."""
    steps, rows, _ = inputs.shape
    outputs, _, cell, *_ = tf.raw_ops.CudnnRNNV3(
        input=inputs,
        input_h=output[None],
        input_c=cell[None],
        params=tf.concat([tf.reshape(weight, [-1]) for weight in weights], 0),
        sequence_lengths=tf.fill([rows], steps),
        rnn_mode="lstm",
        is_training=True,
        time_major=True,
    )
    return outputs, cell[0]


def stepwise(inputs: Any, output: Any, cell: Any, weights: Weights) -> tuple[Any, Any]:
    """For `kernels=stock`: the operations of Keras's unrolled layer, with the tape's own gradient."""
    outputs, bias = [], weights.bias_ih + weights.bias_hh
    for step in tf.unstack(inputs):
        gates = tf.matmul(step, weights.weight_ih, transpose_b=True) + bias
        i, f, g, o = tf.split(gates + tf.matmul(output, weights.weight_hh, transpose_b=True), 4, 1)
        cell = tf.sigmoid(f) * cell + tf.sigmoid(i) * tf.tanh(g)
        outputs.append(output := tf.sigmoid(o) * tf.tanh(cell))
    return tf.stack(outputs), cell


def unrolled(inputs: Any, output: Any, cell: Any, weights: Weights) -> tuple[Any, Any]:
    """Projects all inputs in one product, and takes only the recurrent products step by step.

    Keras's layer and TensorFlow's BlockLSTM take both step by step, which is slower on a CPU. The
    state that is passed in gets no gradient.
    """
    bias = weights.bias_ih + weights.bias_hh
    projected = flat_product(inputs, weights.weight_ih, bias, transposed=True)

    @tf.custom_gradient  # type: ignore[untyped-decorator]
    def recur(projected: Any, recurrent: Any) -> Any:
        outputs, cells, saved, transposed = [output], [cell], [], tf.transpose(recurrent)
        for step in tf.unstack(projected):
            i, f, g, o = tf.split(step + tf.matmul(outputs[-1], transposed), 4, 1)
            i, f, g, o = tf.sigmoid(i), tf.sigmoid(f), tf.tanh(g), tf.sigmoid(o)
            cells.append(f * cells[-1] + i * g)
            saved.append((i, f, g, o, cells[-2], squashed := tf.tanh(cells[-1])))
            outputs.append(o * squashed)

        def gradients(d_outputs: Any, d_cell: Any) -> tuple[Any, Any]:
            """Forms the weight's gradient in one product; the tape would make one for each step."""
            sigmoid, tanh = tf.raw_ops.SigmoidGrad, tf.raw_ops.TanhGrad
            d_gates: list[Any] = []
            for d_output, (i, f, g, o, before, squashed) in zip(
                tf.unstack(d_outputs)[::-1], saved[::-1], strict=True
            ):
                if d_gates:
                    d_output += tf.matmul(d_gates[-1], recurrent)
                d_cell += tanh(y=squashed, dy=d_output * o)
                d_step = [
                    sigmoid(y=i, dy=d_cell * g),
                    sigmoid(y=f, dy=d_cell * before),
                    tanh(y=g, dy=d_cell * i),
                    sigmoid(y=o, dy=d_output * squashed),
                ]
                d_gates.append(tf.concat(d_step, 1))
                d_cell *= f
            d_projected = tf.stack(d_gates[::-1])
            flat = tf.reshape(d_projected, (-1, d_projected.shape[-1]))
            return d_projected, tf.matmul(flat, tf.concat(outputs[:-1], 0), transpose_a=True)

        return (tf.stack(outputs[1:]), cells[-1]), gradients

    outputs, last_cell = recur(projected, weights.weight_hh)
    return outputs, last_cell
