"""Cross-entropy against a target that is spread evenly over a sample's labels."""

from typing import Any

import keras
import tensorflow as tf

from suite.tasks.extreme_classification import RANKED_LABELS
from suite.trainers.keras.objectives.base import BaseObjective, Tensors

_TINY = 1e-37


class Objective(BaseObjective):
    """Trains on all labels or on a batch's `candidates`, and predicts the five best labels."""

    _is_tuned_for_cpu = False

    def tune_for_cpu(self) -> None:
        self._is_tuned_for_cpu = not self.spec.compile  # XLA has no sparse product

    def _hidden(self, part: Tensors) -> tf.Tensor:
        features = (part[f"feature_{name}"] for name in ("rows", "ids", "values"))
        hidden = self.net.hidden_on_cpu if self._is_tuned_for_cpu else self.net.hidden
        return hidden(part["feature_starts"].shape[0], *features)

    def _logits(self, hidden: tf.Tensor, weight: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
        hidden, weight, bias = (tf.cast(x, self.net.compute_dtype) for x in (hidden, weight, bias))
        return tf.nn.bias_add(tf.matmul(hidden, weight, transpose_b=True), bias)

    def loss(self, part: Tensors) -> tf.Tensor:
        weight, bias = self.net.output_weight.value, self.net.output_bias.value
        if "candidates" in part:
            weight = tf.gather(weight, part["candidates"])
            bias = tf.gather(bias, part["candidates"]) + part["candidate_offsets"]
        logits = self._logits(self._hidden(part), weight, bias)
        cross_entropy = _cross_entropy if self.spec.kernels == "tuned" else _stock_cross_entropy
        return cross_entropy(logits, *(part[f"label_{n}"] for n in ("rows", "ids", "values")))

    def predict(self, batch: Tensors) -> tf.Tensor:
        weight, bias = self.net.output_weight.value, self.net.output_bias.value
        logits = self._logits(self._hidden(batch), weight, bias)
        return tf.math.top_k(logits, min(RANKED_LABELS, logits.shape[1])).indices

    def update(self, batch: Any, *optimizers: keras.optimizers.Optimizer) -> tf.Tensor:
        """One update. For lazy_adam it keeps gradients sparse, unlike the base class."""
        if self.spec.recipe.optimizer != "lazy_adam":
            return super().update(batch, *optimizers)
        variables, count = self.net.trainable_variables, self.spec.accumulate
        loss = tf.zeros(())
        totals: list[Any] = []
        for number in range(count):
            # One part at a time, or their logits would all be held at once.
            with tf.control_dependencies(tf.nest.flatten(totals, expand_composites=True)):
                part = {name: tensor[number] for name, tensor in batch.items()}
            with tf.GradientTape() as tape:
                share = self.loss(part) / count
                scaled = optimizers[0].scale_loss(share)
            gradients = tape.gradient(scaled, variables)
            loss, totals = loss + share, list(map(_sum, totals, gradients)) or gradients
        optimizers[0].apply(totals, variables)
        return loss


def _sum(one: Any, other: Any) -> Any:
    if not isinstance(one, tf.IndexedSlices):
        return one + other
    values, rows = (
        tf.concat([one.values, other.values], 0),
        tf.concat([one.indices, other.indices], 0),
    )
    return tf.IndexedSlices(values, rows, one.dense_shape)


def _stock_cross_entropy(
    logits: tf.Tensor, rows: tf.Tensor, ids: tf.Tensor, shares: tf.Tensor
) -> tf.Tensor:
    log_chances = tf.nn.log_softmax(tf.cast(logits, tf.float32))
    picked = tf.gather_nd(log_chances, tf.stack([rows, ids], 1))
    return -tf.reduce_sum(shares * picked) / logits.shape[0]


def _cross_entropy(
    logits: tf.Tensor, rows: tf.Tensor, ids: tf.Tensor, shares: tf.Tensor
) -> tf.Tensor:
    """The mean cross-entropy against sparse targets, with its own gradient.

    The stock loss wants a dense target, and passes over the logits several times more.
    """
    samples, places = logits.shape[0], tf.stack([rows, ids], 1)

    def loss_and_gradient(logits: tf.Tensor) -> tuple[tf.Tensor, Any]:
        chances = tf.nn.softmax(tf.cast(logits, tf.float32))
        loss = -tf.reduce_sum(shares * tf.math.log(tf.gather_nd(chances, places) + _TINY)) / samples

        def gradient(upstream: tf.Tensor) -> tf.Tensor:
            # After the loss has read them, the chances can be overwritten instead of copied.
            with tf.control_dependencies([loss]):
                scaled = shares * (upstream / samples)
            whole = chances * tf.math.unsorted_segment_sum(scaled, rows, samples)[:, None]
            return tf.cast(tf.tensor_scatter_nd_sub(whole, places, scaled), logits.dtype)

        return loss, gradient

    return tf.custom_gradient(loss_and_gradient)(logits)
