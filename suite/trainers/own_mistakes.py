"""Finds the mistakes in a user's network that raise no error, but spoil its quality."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from suite.core.spec import TrialSpec
from suite.data.splits import Array
from suite.trainers.own import SCORING_TASKS

# These are shares of the largest output. They allow for kernels that add in a new order each time.
_FP32_TOLERANCE, _NARROW_TOLERANCE = 1e-4, 2e-2
_WATCHED_CLASSES = 64  # copies of a whole vocabulary's scores would count as the trial's memory


def silent_mistakes(
    spec: TrialSpec, predict: Callable[[Array], Array], inputs: Array
) -> Iterator[str]:
    """Yields a message for each mistake that probing finds, such as a missing causal mask.

    `predict` runs in evaluation mode. `inputs` are two samples; tokens are 0 or 1.
    """
    if spec.model.task not in SCORING_TASKS:
        yield from _unlike_targets(spec, predict(inputs)) if "loss" in spec.model.options else ()
        return
    outputs = predict(inputs)[..., :_WATCHED_CLASSES].copy()
    tolerance = _FP32_TOLERANCE if spec.precision == "fp32" else _NARROW_TOLERANCE

    def moves(watched: tuple[int | slice, ...], changed: tuple[int | slice, ...] | None) -> bool:
        other = inputs.copy()
        if changed:
            other[changed] = 1 - other[changed]
        shift = np.abs(predict(other)[..., :_WATCHED_CLASSES][watched] - outputs[watched]).max()
        return bool(shift > tolerance * np.abs(outputs).max())

    if moves((slice(None),), None):
        yield "The same input gives other outputs in evaluation. Look for dropout that ignores the mode."
        return
    if moves((1,), (0,)) or moves((0,), (1,)):
        yield (
            "A sample's output depends on the others in its batch, and so does the quality. Look "
            "for a missing batch_first=True, or a softmax or reshape over the first axis."
        )
    half = inputs.shape[1] // 2
    if spec.model.task == "causal_lm" and moves(np.s_[:, :half], np.s_[:, half:]):
        yield (
            "The network sees the tokens that it must predict, so its perplexity and time to "
            "target mean nothing. Give it a causal mask."
        )


def _unlike_targets(spec: TrialSpec, outputs: Array) -> Iterator[str]:
    targets = spec.prepared.details["targets"]
    given, wanted = outputs[0].size, math.prod(targets["shape"])
    if targets["dtype"] == "float32" and given != wanted:
        yield f"The network has {given:,} outputs for {wanted:,} target values, so the loss may broadcast them."
