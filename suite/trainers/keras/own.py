"""Trains a user's own Keras model, as its code builds it."""

import re
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from suite.core.errors import Unsupported
from suite.core.imports import load
from suite.core.observed import Found
from suite.core.spec import TrialSpec
from suite.data.splits import Array
from suite.trainers import own
from suite.trainers.initial import initial_weights
from suite.trainers.keras.device import claim_device
from suite.trainers.keras.objectives.base import BaseObjective
from suite.trainers.keras.trainer import KerasTrainer
from suite.trainers.keras.weights import load_weights, weight_shapes
from suite.trainers.own_mistakes import silent_mistakes

_FIT_METHODS = ("train_step", "test_step", "predict_step", "compute_loss", "compute_metrics")
_PRODUCT = re.compile(r"(Batch)?MatMul|(Depthwise)?Conv\d|Einsum|CudnnRNN")


class Scores(keras.Model):
    """Gives a network's output as logits, whatever form it has."""

    def __init__(self, net: keras.Model, width: int) -> None:
        super().__init__(autocast=False)
        self.net, self.width = net, width
        self.log_in_training = self.log_in_evaluation = False
        self.built = True

    def call(self, inputs: tf.Tensor, training: bool = False) -> Any:
        """The network's scores. Where they are probabilities, their logits or logarithms."""
        scores = own.scores_of(self.net(inputs, training=training))
        if not (self.log_in_training if training else self.log_in_evaluation):
            return scores
        if (logits := getattr(scores, "_keras_logits", None)) is not None:  # left by its softmax
            return logits
        return tf.math.log(tf.maximum(tf.cast(scores, tf.float32), 1e-30))


def _tried_net(spec: TrialSpec) -> tuple[keras.Model, Array | None, list[str]]:
    """Builds and tries the network, and returns it with its outputs and its silent mistakes.

    The first pass also gives a subclassed model its weights.
    """
    net = own.construct(spec, keras.Model)
    if (inputs := own.trial_inputs(spec)) is None:
        return net, None, []
    gives_scores = spec.model.task in own.SCORING_TASKS

    def run(samples: Array, training: bool = False) -> Array:
        with own.trying(spec, samples.shape):
            output = net(tf.constant(samples), training=training)
            output = own.scores_of(output) if gives_scores else output
        if not tf.is_tensor(output):
            raise own.not_a_tensor(spec, output)
        return np.asarray(output, np.float32)

    outputs = run(inputs)
    own.check_shape(spec, inputs, outputs)
    mistakes = list(silent_mistakes(spec, run, inputs)) if spec.data else []
    if not gives_scores:
        return net, outputs, mistakes
    scores = Scores(net, outputs.shape[-1])
    if own.are_probabilities(outputs):
        scores.log_in_evaluation = scores.log_in_training = True
        if not isinstance(net, keras.Sequential | keras.Function):  # its softmax may skip training
            statistics = [(v, tf.identity(v.value)) for v in net.non_trainable_variables]
            scores.log_in_training = own.are_probabilities(run(inputs, training=True))
            for variable, before in statistics:
                variable.assign(before)
    return scores, outputs, mistakes


def build_objective(spec: TrialSpec) -> BaseObjective:
    """Builds and checks the user's network, and wraps it in the task's objective."""
    net, outputs, mistakes = _tried_net(spec)
    if not net.trainable_variables:
        raise Unsupported(f"{spec.model.net} has no weights to train. Build it, or unfreeze some.")
    of_task: Any = load(spec.objective)

    class Objective(of_task):
        hides_flops = False

        def loss(self, part: Any) -> tf.Tensor:
            """The task's loss plus the regularizers' and `add_loss` terms, as in `fit`."""
            loss = super().loss(part)
            return sum((tf.reduce_sum(tf.cast(term, tf.float32)) for term in net.losses), loss)

        def rehearse(self, part: Any) -> list[tf.Tensor]:
            traced: list[tf.Tensor] = super().rehearse(part)
            self.hides_flops = _has_inner_products(traced[0].graph)
            return traced

        def saved_net(self) -> keras.Model:
            saved = super().saved_net()
            return saved.net if isinstance(saved, Scores) else saved

        def tune_for_cpu(self) -> None:
            """Does nothing, since a user's layers are never replaced."""

    objective = Objective(spec, net)
    if outputs is not None and "loss" in spec.model.options:
        with own.trying_loss(spec, outputs):
            objective.loss_between(tf.constant(outputs), tf.constant(own.trial_targets(spec)))
    objective.mistakes = mistakes
    return objective


def _has_inner_products(graph: tf.Graph) -> bool:
    """Whether a loop, branch or nested function has products, which the FLOP count misses."""
    functions = graph.as_graph_def().library.function
    return any(_PRODUCT.match(node.op) for function in functions for node in function.node_def)


def _departures(spec: TrialSpec, net: keras.Model) -> Iterator[str]:
    if getattr(net, "compiled", False):
        yield "The optimizer, loss and metrics given to compile() were not used: the recipe's and the task's were."
    if skipped := [m for m in _FIT_METHODS if getattr(type(net), m) is not getattr(keras.Model, m)]:
        yield f"Not called: {', '.join(skipped)}. The suite takes the steps, and calls the model itself."
    scaling = (keras.layers.Rescaling, keras.layers.Normalization)
    if spec.recipe.image_size and any(
        isinstance(layer, scaling) for layer in net._flatten_layers()
    ):
        yield "The model rescales its input, but images reach it normalised already."


class OwnTrainer(KerasTrainer):
    """The Keras trainer for a user's network. It checks it, and reports what it did not use."""

    build_objective = staticmethod(build_objective)
    _objective: Any
    _start: own.KeptWeights | None = None

    def __init__(self, spec: TrialSpec, threads: int) -> None:
        super().__init__(spec, threads)
        self.flops_per_sample = self._whole_count

    def _whole_count(self, phase: int = 0) -> tuple[float, float]:
        """FLOPs per sample, or zeros, which mean unknown, if the count would miss some."""
        counts = self._flops.per_sample(phase)
        return (0, 0) if self._objective.hides_flops else counts

    @staticmethod
    def claim_device(spec: TrialSpec, threads: int) -> Found:
        """Claims the device, and checks the user's code before the data is read."""
        found = claim_device(spec, threads)
        # A strategy for several devices must be made before any operation runs.
        try_net = (lambda: _tried_net(spec)[0].width) if spec.ranks == 1 else None
        return found | own.check_early(spec, try_net)

    @property
    def _bare(self) -> keras.Model:
        return self.net.net if isinstance(self.net, Scores) else self.net

    def _load_initial_weights(self) -> None:
        net = self._bare
        if self._start:
            for variable, (_, values) in zip(net.weights, self._start, strict=True):
                variable.assign(tf.cast(values, variable.dtype))
        else:
            if own.starts_by_rule(self._spec):
                load_weights(net, initial_weights(self._spec, weight_shapes(net)))
            self._start = own.KeptWeights(
                (v.path, v.numpy().astype(np.float32 if v.dtype == "bfloat16" else v.dtype))
                for v in net.weights
            )
        self._objective.reset()

    def observe(self) -> Found:
        """What really ran, with "departures": the network's mistakes and the unused settings."""
        outputs = self.net.width if isinstance(self.net, Scores) else None
        observed, spec = super().observe(), self._spec
        observed["compute_dtype"] = own.compute_dtype(spec, observed["compute_dtype"])
        departures = [
            *self._objective.mistakes,
            *own.departures(spec, outputs),
            *_departures(spec, self._bare),
        ]
        if self._objective.hides_flops:
            departures.append(
                "FLOPs and MFU are unknown: the model computes in a loop, a branch or a tf.function."
            )
        return {**observed, "departures": departures}
