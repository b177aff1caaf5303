"""The recipe's optimizers, on TensorFlow's fused kernels.

Keras's own differ from the published recipes: its SGD folds the learning rate into the momentum and
decouples weight decay, and its Adam adds epsilon before the bias correction.
"""

from typing import Any

import keras
import tensorflow as tf

from suite.core.device import PRECISION_FACTS
from suite.core.spec import Recipe, TrialSpec
from suite.trainers.initial import INITIAL_LOSS_SCALE, LOSS_SCALE_GROWTH_STEPS


class RecipeOptimizer(keras.optimizers.Optimizer):
    """SGD, LARS, Adam, lazy Adam, AdamW or LAMB, as `recipe.optimizer` says.

    suite.trainers.lightning.layerwise states the forms of LARS and LAMB.
    """

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(
            learning_rate=recipe.lr, name=recipe.optimizer, global_clipnorm=recipe.clip_norm or None
        )
        self._recipe = recipe

    def build(self, variables: list[Any]) -> None:
        super().build(variables)
        has_one = self._recipe.optimizer in ("sgd", "lars")
        names = ("momentum",) if has_one else ("momentum", "velocity")
        self._slots = [
            [self.add_variable_from_reference(v, name) for name in names] for v in variables
        ]

    def _all_reduce_sum_gradients(self, grads_and_vars: Any) -> Any:
        """Does nothing. The objective has summed them, as Keras would clip before summing."""
        return grads_and_vars

    def _clip_gradients(self, grads: list[tf.Tensor]) -> list[tf.Tensor]:
        """Clips by global norm. Keras's own would store the square of every gradient first."""
        most = self.global_clipnorm
        return list(tf.clip_by_global_norm(grads, most)[0]) if most else grads

    def update_step(self, gradient: tf.Tensor, variable: tf.Variable, learning_rate: Any) -> None:
        recipe, lr = self._recipe, tf.convert_to_tensor(learning_rate)
        slots = [slot.value for slot in self._slots[self._get_variable_index(variable)]]
        is_decayed = _is_matrix(variable) or recipe.decay_norm_and_bias
        rule = getattr(self, f"_{recipe.optimizer}")
        rule(variable, gradient, lr, recipe.weight_decay if is_decayed else 0, *slots)

    def _sgd(self, weight: Any, gradient: Any, lr: Any, decay: float, momentum: Any) -> None:
        if not self._recipe.momentum and not decay:
            tf.raw_ops.ResourceApplyGradientDescent(var=weight.handle, alpha=lr, delta=gradient)
            return
        tf.raw_ops.ResourceApplyMomentum(
            var=weight.handle,
            accum=momentum.handle,
            lr=lr,
            grad=gradient + decay * weight if decay else gradient,
            momentum=self._recipe.momentum,
            use_nesterov=self._recipe.nesterov,
        )

    def _lars(self, weight: Any, gradient: Any, lr: Any, decay: float, momentum: Any) -> None:
        if _is_matrix(weight):
            size, slope = tf.norm(weight), tf.norm(gradient)
            trust = self._recipe.trust_coefficient * size / (slope + decay * size)
            lr *= tf.where((size > 0) & (slope > 0), trust, 1.0)
        tf.raw_ops.ResourceApplyKerasMomentum(
            var=weight.handle,
            accum=momentum.handle,
            lr=lr,
            grad=gradient + decay * weight if decay else gradient,
            momentum=self._recipe.momentum,
        )

    def _adam(
        self, weight: Any, gradient: Any, lr: Any, decay: float, mean: Any, square: Any
    ) -> None:
        recipe, step = self._recipe, tf.cast(self.iterations + 1, tf.float32)
        tf.raw_ops.ResourceApplyAdam(
            var=weight.handle,
            m=mean.handle,
            v=square.handle,
            beta1_power=recipe.momentum**step,
            beta2_power=recipe.beta2**step,
            lr=lr,
            beta1=recipe.momentum,
            beta2=recipe.beta2,
            epsilon=recipe.eps * tf.sqrt(1 - recipe.beta2**step),
            grad=gradient + decay * weight if decay else gradient,
        )

    def _lazy_adam(self, weight: Any, gradient: Any, lr: Any, decay: float, *slots: Any) -> None:
        """Adam on the rows that a sparse gradient names. The others stay as they are."""
        if not isinstance(gradient, tf.IndexedSlices):
            self._adam(weight, gradient, lr, decay, *slots)
            return
        recipe, step = self._recipe, tf.cast(self.iterations + 1, tf.float32)
        rows, places = tf.unique(gradient.indices)
        gradient = tf.math.unsorted_segment_sum(gradient.values, places, tf.size(rows))
        if decay:
            gradient += decay * weight.sparse_read(rows)
        mean, square = (slot.sparse_read(rows) for slot in slots)
        mean += (gradient - mean) * (1 - recipe.momentum)
        square += (tf.square(gradient) - square) * (1 - recipe.beta2)
        for slot, values in zip(slots, (mean, square), strict=True):
            slot.scatter_update(tf.IndexedSlices(values, rows))
        root = tf.sqrt(1 - recipe.beta2**step)
        change = mean / (tf.sqrt(square) + recipe.eps * root)
        weight.scatter_sub(
            tf.IndexedSlices(change * (lr * root / (1 - recipe.momentum**step)), rows)
        )

    def _adamw(self, weight: Any, gradient: Any, lr: Any, decay: float, *slots: Any) -> None:
        if decay:
            weight.assign(weight * (1 - lr * decay), read_value=False)
        self._adam(weight, gradient, lr, 0, *slots)

    def _lamb(
        self, weight: Any, gradient: Any, lr: Any, decay: float, mean: Any, square: Any
    ) -> None:
        recipe, count = self._recipe, tf.cast(self.iterations + 1, tf.float32)
        mean = mean.assign_add((gradient - mean) * (1 - recipe.momentum))
        square = square.assign_add((tf.square(gradient) - square) * (1 - recipe.beta2))
        root = tf.sqrt(1 - recipe.beta2**count)
        step = mean / (tf.sqrt(square) + recipe.eps * root) * (root / (1 - recipe.momentum**count))
        step = step + decay * weight if decay else step
        if _is_matrix(weight):
            size, length = tf.norm(weight), tf.norm(step)
            lr *= tf.where((size > 0) & (length > 0), size / length, 1.0)
        tf.raw_ops.ResourceApplyGradientDescent(var=weight.handle, alpha=lr, delta=step)


def _is_matrix(variable: tf.Variable) -> bool:
    """Whether it has several axes and is no bias: Keras's attention shapes biases by head."""
    return bool(variable.shape.rank > 1 and not variable.name.partition(":")[0].endswith("bias"))


def build_optimizer(spec: TrialSpec, variables: list[Any]) -> keras.optimizers.Optimizer:
    """Builds the recipe's optimizer for `variables`, with loss scaling where it is needed."""
    optimizer = RecipeOptimizer(spec.recipe)
    if PRECISION_FACTS[spec.precision].scales_loss:
        optimizer = keras.optimizers.LossScaleOptimizer(
            optimizer, INITIAL_LOSS_SCALE, LOSS_SCALE_GROWTH_STEPS
        )
    optimizer.build(variables)
    return optimizer


def zero_state(optimizer: keras.optimizers.Optimizer) -> None:
    """Zeroes the optimizer's variables, learning rate included, and resets the loss scale."""
    for variable in optimizer.variables:
        variable.assign(tf.zeros_like(variable.value))
    if isinstance(optimizer, keras.optimizers.LossScaleOptimizer):
        optimizer.dynamic_scale.assign(INITIAL_LOSS_SCALE)
