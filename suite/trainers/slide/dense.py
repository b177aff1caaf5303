"""SLIDE's dense work: evaluation, and the matrix product that measures the CPU's speed."""

import numpy as np
from numba import prange

from suite.data.splits import Array
from suite.trainers.slide.compiling import kernel, threaded

_BLOCK_LABELS = 512  # their logits stay in the cache


def best_labels(hidden: Array, weights: Array, bias: Array, count: int, threads: int) -> Array:
    """The ids of each sample's `count` best labels, best first, from scoring every label."""
    scores = np.full((threads, len(hidden), count), -np.inf, np.float32)
    labels = np.zeros(scores.shape, np.int64)
    _rank(hidden, weights, bias, scores, labels)
    order = np.argsort(-np.hstack(list(scores)), kind="stable")[:, :count]
    return np.take_along_axis(np.hstack(list(labels)), order, 1)


@threaded
def _rank(hidden: Array, weights: Array, bias: Array, scores: Array, labels: Array) -> None:
    threads, count = len(scores), len(weights)
    for thread in prange(threads):
        start, stop = thread * count // threads, (thread + 1) * count // threads
        _rank_range(hidden, weights, bias, start, stop, scores[thread], labels[thread])


@kernel
def _rank_range(
    hidden: Array, weights: Array, bias: Array, start: int, stop: int, scores: Array, labels: Array
) -> None:
    last = scores.shape[1] - 1
    for first in range(start, stop, _BLOCK_LABELS):
        end = min(first + _BLOCK_LABELS, stop)
        logits, offsets = hidden @ weights[first:end].T, bias[first:end]
        for sample in range(len(hidden)):
            worst, better = scores[sample, last], 0
            for j in range(len(offsets)):  # vectorises, and nearly always finds none
                better += logits[sample, j] + offsets[j] > worst
            for j in range(len(offsets) if better else 0):
                score, place = logits[sample, j] + offsets[j], last
                if score > scores[sample, last]:
                    while place and score > scores[sample, place - 1]:
                        scores[sample, place] = scores[sample, place - 1]
                        labels[sample, place] = labels[sample, place - 1]
                        place -= 1
                    scores[sample, place], labels[sample, place] = score, first + j


@threaded
def square(matrix: Array, product: Array, threads: int) -> None:
    """Writes `matrix @ matrix` into `product`, with the rows split among the threads."""
    for thread in prange(threads):
        start, stop = thread * len(matrix) // threads, (thread + 1) * len(matrix) // threads
        np.dot(matrix[start:stop], matrix, product[start:stop])
