"""What the objectives of image generators share."""

import keras
import tensorflow as tf

from suite.core.spec import TrialSpec
from suite.tasks.generation import shown_per_batch
from suite.trainers.keras.features import Features, as_saved
from suite.trainers.keras.objectives.base import BaseObjective, Tensors


class GenerationObjective(BaseObjective):
    """An objective that is evaluated by the ResNet-18 features of its generated images."""

    def __init__(self, spec: TrialSpec, net: keras.Model) -> None:
        super().__init__(spec, net)
        if weights_file := spec.prepared.details.get("feature_weights"):
            self._features = Features(weights_file, spec.recipe.options["feature_size"])

    def describe(self, samples: tf.Tensor) -> Tensors:
        """The "features" of images from -1 to 1, and the first few ("shown") as 0 to 255."""
        saved = as_saved(samples)
        shown = saved[: shown_per_batch(self.spec, saved.shape[0])]
        return {"features": self._features(saved), "shown": shown}
