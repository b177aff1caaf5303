"""The one Keras training model. Its objective owns the update."""

from typing import Any

import keras
import tensorflow as tf

from suite.core.spec import TrialSpec
from suite.trainers.keras.objectives.base import BaseObjective
from suite.trainers.keras.optim import build_optimizer


class Module(keras.Model):
    """Holds an objective, its optimizers and the running sum of losses, for any task."""

    def __init__(self, spec: TrialSpec, objective: BaseObjective) -> None:
        super().__init__()
        self.objective, self.net = objective, objective.net
        self.strategy = tf.distribute.get_strategy()
        self.is_distributed = tf.distribute.has_strategy()
        self.optimizers = [build_optimizer(spec, group) for group in objective.trained_variables()]
        self.optimizer = self.optimizers[0]
        self.loss_sum = tf.Variable(
            0.0,
            trainable=False,
            synchronization=tf.VariableSynchronization.ON_READ,
            aggregation=tf.VariableAggregation.MEAN,
        )

    def train_step(self, data: tuple[Any, tf.Tensor]) -> None:
        """One update, from (a batch already split among the replicas, the learning rate)."""
        batch, lr = data
        for optimizer in self.optimizers:
            optimizer.learning_rate = lr
        if self.is_distributed:
            self.strategy.run(self._update, (batch,))
        else:
            self._update(batch)

    def _update(self, batch: Any) -> None:
        self.loss_sum.assign_add(self.objective.update(batch, *self.optimizers))

    def predict_step(self, data: Any) -> Any:
        return self.objective.predict(data)
