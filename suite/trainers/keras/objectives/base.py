"""What every objective shares. A new one usually needs only `loss` and `predict`."""

from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from suite.core.spec import TrialSpec
from suite.trainers.initial import initial_weights
from suite.trainers.keras.feed import array_loader
from suite.trainers.keras.flops import flops_by_type
from suite.trainers.keras.parallel import summed_over_replicas
from suite.trainers.keras.weights import load_weights, weight_shapes

Tensors = dict[str, tf.Tensor]


class BaseObjective:
    """How a task trains and evaluates a network.

    A batch is cut into parts (micro-batches), whose gradients add up to one update.
    """

    # False for a `predict` that loops in Python over its own traced functions.
    traces_predict = True
    can_use_xla = True

    @property
    def row_axis(self) -> int:
        """The axis of a training batch that holds its samples: 1, or 0 if `parts` is overridden."""
        return int(type(self).parts is BaseObjective.parts)

    def __init__(self, spec: TrialSpec, net: keras.Model) -> None:
        self.spec, self.net = spec, net
        # XLA cannot span replicas, so with several it compiles the gradients alone.
        self.compiles_gradients = False

    def loss(self, part: Any) -> tf.Tensor:
        """The mean loss over one part of a batch, in float32."""
        raise NotImplementedError

    def predict(self, batch: Any) -> Any:
        """What the task scores for an evaluation batch: a tensor, or tensors by name."""
        raise NotImplementedError

    def loader(self, device: str) -> Callable[[Any], Any]:
        """The function with which the task's feed puts a batch on `device`."""
        return array_loader(device)

    def parts(self, batch: Any) -> Any:
        """The batch with a first axis that counts its parts."""
        return batch

    def trained_variables(self) -> list[list[Any]]:
        """The variables to train, in lists. Each list gets an optimizer of its own."""
        return [self.net.trainable_variables]

    def update(self, batch: Any, *optimizers: keras.optimizers.Optimizer) -> tf.Tensor:
        """One optimizer update. Returns the mean loss."""
        variables = self.trained_variables()[0]
        return self.minimise(self.loss, self.parts(batch), variables, optimizers[0])

    def minimise(
        self,
        loss_of: Callable[[Any], tf.Tensor],
        parts: Any,
        variables: list[Any],
        optimizer: keras.optimizers.Optimizer,
    ) -> tf.Tensor:
        """One step down the mean of `loss_of` over the parts. Returns that mean."""
        count = tf.nest.flatten(parts)[0].shape[0]
        replicas = tf.distribute.get_strategy().num_replicas_in_sync

        def shares_of(part: Any) -> list[tf.Tensor]:
            with tf.GradientTape() as tape:
                loss = loss_of(part) / count
                scaled = optimizer.scale_loss(loss / replicas if replicas > 1 else loss)
            gradients = tape.gradient(scaled, variables, unconnected_gradients="zero")
            return [loss, *map(tf.convert_to_tensor, gradients)]

        compute = shares_of
        if self.compiles_gradients:
            compute = tf.function(shares_of, jit_compile=True, autograph=False)

        def shares(number: Any) -> list[tf.Tensor]:
            return compute(tf.nest.map_structure(lambda x: None if x is None else x[number], parts))

        if count == 1:
            loss, *gradients = shares(0)
        else:
            # One part at a time, or their activations would all be held at once.
            _, (loss, *gradients) = tf.while_loop(
                lambda number, _: number < count,
                lambda number, totals: (number + 1, list(map(tf.add, totals, shares(number)))),
                (0, [tf.zeros(()), *(tf.zeros(variable.shape) for variable in variables)]),
                parallel_iterations=1,
            )
        optimizer.apply(summed_over_replicas(gradients), variables)
        return loss

    def rehearse(self, part: Any) -> list[tf.Tensor]:
        """The losses and gradients of an update. Traced to count their FLOPs, and never run."""
        with tf.GradientTape() as tape:
            loss = self.loss(part)
        gradients = tape.gradient(loss, self.trained_variables()[0])
        return [loss, *(tf.convert_to_tensor(g) for g in gradients if g is not None)]

    def count_flops(self, part: Any) -> Counter[str]:
        """The FLOPs of an update on one part, by the dtype that they are computed in."""
        return flops_by_type(self.rehearse, part)

    def load_initial_weights(self) -> None:
        """Loads the starting weights. Called before the throw-away steps, and again after them."""
        load_weights(self.net, initial_weights(self.spec, weight_shapes(self.net)))

    def fixed_variables(self) -> list[Any]:
        """Variables that checkpoints omit: `load_initial_weights` sets them, and no step does."""
        return []

    def save(self, directory: Path) -> None:
        """Writes the trained weights, for `save=true`."""
        self.saved_net().save_weights(directory / "model.weights.h5")

    def saved_net(self) -> keras.Model:
        """The network whose weights `save=true` keeps."""
        return self.net

    def tune_for_cpu(self) -> None:
        """Swaps in kernels that give the same results sooner."""

    def as_published(self) -> AbstractContextManager[None] | None:
        """Undoes tuning that skips FLOPs, while they are counted. None when there is none."""
        return None

    def reset(self) -> None:
        """Forgets any state of its own. The starting weights have just been loaded.

        A checkpoint holds such state if it is an attribute that is a variable or a layer.
        """
