"""The one Keras training model. Its objective owns the update."""

import keras
import tensorflow as tf

from suite.core.spec import TrialSpec
from suite.tasks.image_classification import Batch
from suite.trainers.keras.objectives.image_classification import Objective
from suite.trainers.keras.optim import build_optimizer


class Module(keras.Model):
    def __init__(self, spec: TrialSpec, objective: Objective) -> None:
        super().__init__()
        self.objective, self.net = objective, objective.net
        self.optimizer = build_optimizer(spec, self.net.trainable_variables)
        self.loss_sum = tf.Variable(0.0, trainable=False)

    def train_step(self, data: tuple[Batch, tf.Tensor]) -> None:
        batch, lr = data
        self.optimizer.learning_rate = lr
        self.loss_sum.assign_add(self.objective.update(batch, self.optimizer))

    def predict_step(self, data: Batch) -> tf.Tensor:
        return self.objective.predict(data)
