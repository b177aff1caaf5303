"""Next-token prediction with a state that outlives the step. Gradients stop at its start."""

import keras
import tensorflow as tf

from suite.core.spec import TrialSpec
from suite.trainers.keras.objectives.base import BaseObjective, Tensors
from suite.trainers.keras.objectives.causal_lm import summed, token_losses


class Objective(BaseObjective):
    """Truncated backpropagation through time, with a state kept for each stream of text.

    The network maps (ids, state) to (logits, state), and has a `state_shape` for one row.
    """

    traces_predict = False

    def __init__(self, spec: TrialSpec, net: keras.Model) -> None:
        super().__init__(spec, net)
        if spec.found_device.kind == "cuda":
            net.use_cudnn()
            self.can_use_xla = False
        # Of each training stream. A replica keeps its own copy, and uses its own rows of it.
        self._state = tf.Variable(
            tf.zeros((spec.batch_size, *net.state_shape)),
            trainable=False,
            synchronization=tf.VariableSynchronization.ON_READ,
            aggregation=tf.VariableAggregation.SUM,
        )
        self._score_sequence = tf.function(self._sequence_losses, autograph=False)

    def loss(self, part: Tensors) -> tf.Tensor:
        states, streams = tf.convert_to_tensor(self._state), part["stream"]
        logits, state = self.net(part["inputs"], tf.gather(states, streams), training=True)
        self._state.assign(tf.tensor_scatter_nd_update(states, streams[:, None], state))
        return tf.reduce_mean(token_losses(logits, part["targets"]))

    def _sequence_losses(
        self, inputs: tf.Tensor, targets: tf.Tensor, state: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        logits, state = self.net(inputs, state, training=False)
        return token_losses(logits, targets), state

    def predict(self, batch: Tensors) -> Tensors:
        """Scores (sequence, row, time) ids in order, carrying the state on from zeros."""
        state, losses = tf.zeros((batch["inputs"].shape[1], *self.net.state_shape)), []
        for inputs, targets in zip(
            *map(tf.unstack, (batch["inputs"], batch["targets"])), strict=True
        ):
            sequence_losses, state = self._score_sequence(inputs, targets, state)
            losses.append(sequence_losses)
        return summed(tf.stack(losses), batch["weights"])

    def reset(self) -> None:
        self._state.assign(tf.zeros(self._state.shape))
