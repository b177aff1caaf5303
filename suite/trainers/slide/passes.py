"""The sparse forward and backward passes. Threads take different samples, and only read weights."""

import math
from typing import NamedTuple

import numpy as np
from numba import prange

from suite.data.splits import Array
from suite.trainers.slide.compiling import LINE_FLOATS, kernel, prefetch, threaded

_AHEAD = 8  # rows that are on their way from memory
_SMALLEST_EXPONENT = np.float32(-30)  # smaller gradients would square to slow, denormal floats


class Active(NamedTuple):
    """Each sample's output neurons, end to end. An id of -1 is an unused place."""

    starts: Array  # one more than there are samples
    rows: Array  # the sample
    ids: Array
    gradients: Array  # of the mean loss, by the neuron's logit


@threaded
def hidden_layer(
    starts: Array, ids: Array, values: Array, weights: Array, bias: Array, hidden: Array
) -> None:
    """Fills `hidden`, (sample, width), with the ReLU layer's output for sparse features.

    A sample's entries in `ids` and `values` begin at `starts[sample]`.
    """
    for sample in prange(len(hidden)):
        end = starts[sample + 1] if sample + 1 < len(starts) else len(ids)
        _hidden_vector(
            ids[starts[sample] : end], values[starts[sample] : end], weights, bias, hidden[sample]
        )


@kernel
def _hidden_vector(ids: Array, values: Array, weights: Array, bias: Array, hidden: Array) -> None:
    width = len(hidden)
    for k in range(width):
        hidden[k] = bias[k]
    for i in range(len(ids)):
        ahead = ids[min(i + _AHEAD, len(ids) - 1)] * width
        for k in range(0, width, LINE_FLOATS):
            prefetch(weights, ahead + k)
        row, value = ids[i], values[i]
        if value:
            for k in range(width):
                hidden[k] += value * weights[row, k]
    for k in range(width):
        hidden[k] = 0 if hidden[k] < 0 else hidden[k]


@threaded
def output_layer(
    hidden: Array,
    label_starts: Array,
    label_ids: Array,
    retrieved: Array,
    draws: int,
    shifts: Array,
    weights: Array,
    bias: Array,
    marks: Array,
    active: Active,
    slopes: Array,
    losses: Array,
) -> None:
    """Fills `active`, each sample's loss, and `slopes`: the gradient before the hidden ReLU."""
    threads, samples = len(marks), len(hidden)
    starts, rows, all_ids, all_gradients = active
    for thread in prange(threads):
        for sample in range(thread * samples // threads, (thread + 1) * samples // threads):
            start, end = starts[sample], starts[sample + 1]
            true = label_ids[label_starts[sample] : label_starts[sample + 1]]
            ids, gradients = all_ids[start:end], all_gradients[start:end]
            exact, count = _choose(
                true, retrieved[sample], draws, shifts[sample], marks[thread], ids
            )
            _label_rows(rows[start:end], sample)
            _logits(hidden[sample], ids[:count], weights, bias, gradients)
            stands_for = len(weights) / max(1, draws)
            losses[sample] = _softmax(gradients[:count], len(true), exact, stands_for, samples)
            _back(hidden[sample], ids[:count], gradients, weights, slopes[sample])


@kernel
def _label_rows(rows: Array, sample: int) -> None:
    rows[:] = sample


@kernel
def _choose(
    true: Array, retrieved: Array, draws: int, shift: float, marks: Array, ids: Array
) -> tuple[int, int]:
    """The true labels, the retrieved neurons, then evenly spaced draws; each neuron once.

    Gives the number before the draws, and with them.
    """
    count = 0
    if len(true):
        for neuron in true:
            ids[count], marks[neuron], count = neuron, True, count + 1
        for neuron in retrieved:
            if neuron >= 0 and not marks[neuron]:
                ids[count], marks[neuron], count = neuron, True, count + 1
    exact, labels = count, len(marks)
    spacing = labels / max(1, draws)
    for draw in range(draws if len(true) else 0):
        neuron = min(int((draw + shift) * spacing), labels - 1)
        if not marks[neuron]:
            ids[count], count = neuron, count + 1
    for i in range(exact):
        marks[ids[i]] = False
    ids[count:] = -1
    return exact, count


@kernel
def _logits(hidden: Array, ids: Array, weights: Array, bias: Array, logits: Array) -> None:
    width = len(hidden)
    for i in range(len(ids)):
        ahead = ids[min(i + _AHEAD, len(ids) - 1)]
        prefetch(bias, ahead)
        for k in range(0, width, LINE_FLOATS):
            prefetch(weights, ahead * width + k)
        row, total = ids[i], np.float32(0)
        for k in range(width):
            total += hidden[k] * weights[row, k]
        logits[i] = total + bias[row]


@kernel
def _softmax(values: Array, true: int, exact: int, stands_for: float, samples: int) -> float:
    """Turns logits into gradients, and gives the loss. The first `true` share the target.

    A neuron after the first `exact` was drawn, and counts for all those that were not.
    """
    if not true:
        return 0.0
    for i in range(exact, len(values)):
        values[i] += np.float32(math.log(stands_for))
    top, total = values.max(), np.float32(0)
    loss = top - values[:true].mean()
    for i in range(len(values)):
        values[i] = math.exp(max(values[i] - top, _SMALLEST_EXPONENT))
        total += values[i]
    scale = np.float32(1 / (total * samples))
    for i in range(len(values)):
        values[i] *= scale
    for i in range(true):
        values[i] -= np.float32(1 / (true * samples))
    return float(loss + math.log(total))


@kernel
def _back(hidden: Array, ids: Array, gradients: Array, weights: Array, slope: Array) -> None:
    """Fills `slope` with one sample's gradient before the hidden ReLU.

    The rows are still in the cache. Four at a time, so that `slope` is loaded less often.
    """
    slope[:] = 0
    whole = len(ids) - len(ids) % 4
    for i in range(0, whole, 4):
        a, b, c, d = ids[i], ids[i + 1], ids[i + 2], ids[i + 3]
        ga, gb, gc, gd = gradients[i], gradients[i + 1], gradients[i + 2], gradients[i + 3]
        for k in range(len(slope)):
            slope[k] += (
                ga * weights[a, k] + gb * weights[b, k] + gc * weights[c, k] + gd * weights[d, k]
            )
    for i in range(whole, len(ids)):
        for k in range(len(slope)):
            slope[k] += gradients[i] * weights[ids[i], k]
    for k in range(len(slope)):
        slope[k] = slope[k] if hidden[k] > 0 else 0
