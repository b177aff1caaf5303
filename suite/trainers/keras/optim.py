"""The recipe's optimizers, on TensorFlow's fused kernels.

Keras's own differ from the published recipes: its SGD folds the learning rate into the momentum and
decouples weight decay, and its Adam adds epsilon before the bias correction.
"""

from typing import Any

import keras
import tensorflow as tf

from suite.core.spec import Recipe, TrialSpec
from suite.trainers.initial import INITIAL_LOSS_SCALE, LOSS_SCALE_GROWTH_STEPS


class RecipeOptimizer(keras.optimizers.Optimizer):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(learning_rate=recipe.lr, name=recipe.optimizer)
        self._recipe = recipe

    def build(self, variables: list[Any]) -> None:
        super().build(variables)
        names = ("momentum", "velocity") if self._recipe.optimizer == "adamw" else ("momentum",)
        self._slots = [
            [self.add_variable_from_reference(v, name) for name in names] for v in variables
        ]

    def update_step(self, gradient: tf.Tensor, variable: tf.Variable, learning_rate: Any) -> None:
        recipe, lr = self._recipe, tf.convert_to_tensor(learning_rate)
        decay = recipe.weight_decay if variable.shape.rank > 1 or recipe.decay_norm_and_bias else 0
        slots = [slot.value.handle for slot in self._slots[self._get_variable_index(variable)]]
        if recipe.optimizer == "sgd":
            tf.raw_ops.ResourceApplyMomentum(
                var=variable.handle,
                accum=slots[0],
                lr=lr,
                grad=gradient + decay * variable if decay else gradient,
                momentum=recipe.momentum,
                use_nesterov=recipe.nesterov,
            )
            return
        if decay:
            variable.assign(variable * (1 - lr * decay))
        step = tf.cast(self.iterations + 1, tf.float32)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=slots[0],
            v=slots[1],
            beta1_power=recipe.momentum**step,
            beta2_power=recipe.beta2**step,
            lr=lr,
            beta1=recipe.momentum,
            beta2=recipe.beta2,
            epsilon=recipe.eps * tf.sqrt(1 - recipe.beta2**step),
            grad=gradient,
        )


def build_optimizer(spec: TrialSpec, variables: list[Any]) -> keras.optimizers.Optimizer:
    optimizer = RecipeOptimizer(spec.recipe)
    if spec.precision == "fp16":
        optimizer = keras.optimizers.LossScaleOptimizer(
            optimizer, INITIAL_LOSS_SCALE, LOSS_SCALE_GROWTH_STEPS
        )
    optimizer.build(variables)
    return optimizer


def zero_state(optimizer: keras.optimizers.Optimizer) -> None:
    for variable in optimizer.variables:
        variable.assign(tf.zeros_like(variable.value))
    if isinstance(optimizer, keras.optimizers.LossScaleOptimizer):
        optimizer.dynamic_scale.assign(INITIAL_LOSS_SCALE)
