"""A toy: one hidden layer on grey pixels."""

import keras

from suite.core.spec import Recipe
from suite.trainers.keras.nets.layers import dense, image_input

_HIDDEN_UNITS = 67  # 5,035 parameters on 8 px digits


def toy_mlp(recipe: Recipe, classes: int) -> keras.Model:
    """Builds a classifier that averages the colour channels and has 67 hidden units."""
    images = image_input(recipe)
    grey = keras.layers.Flatten()(keras.ops.mean(images, axis=-1))
    return keras.Model(images, dense("fc", classes)(dense("hidden", _HIDDEN_UNITS, "relu")(grey)))
