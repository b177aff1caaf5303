"""All that Keras's next steps depend on in one process, as NumPy arrays."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras.src.backend.common.global_state import get_global_attribute

from suite.data.splits import Array
from suite.measure.state import State, check_fits
from suite.trainers.keras.module import Module

_VARIABLES = "variables/"


def state_of(module: Module) -> dict[str, Array]:
    """Each replica's weights, optimizer state and random state, as arrays for a checkpoint."""
    arrays = {name: np.asarray(copy.read_value()) for name, copy in _copies(module).items()}
    # An .npy file has no bfloat16, and float32 holds each of its values.
    return {n: a.astype(np.float32) if a.dtype.kind == "V" else a for n, a in arrays.items()}


def restore(state: State, module: Module) -> None:
    """Writes a `state_of` back into the module's variables, after checking that it fits."""
    copies = _copies(module)
    check_fits(state, _VARIABLES, {name: tuple(copy.shape) for name, copy in copies.items()})
    for name, copy in copies.items():
        with tf.device(copy.device):
            copy.assign(state[name].astype(copy.dtype.as_numpy_dtype, copy=False))


def _copies(module: Module) -> dict[str, tf.Variable]:
    """Each replica's copy of each changing variable, under its name in a checkpoint.

    Batch statistics and an LSTM's state differ between replicas. The names go by position, since
    Keras numbers its layers' names in the order that a process made them.
    """
    fixed = set(map(id, module.objective.fixed_variables()))
    changing = (variable for variable in _variables(module) if id(variable) not in fixed)
    plain = (v.value if isinstance(v, keras.Variable) else v for v in changing)
    variables = {id(variable): variable for variable in plain}.values()
    return {
        f"{_VARIABLES}{number}/{replica}": copy
        for number, variable in enumerate(variables)
        for replica, copy in enumerate(module.strategy.experimental_local_results(variable))
    }


def _variables(module: Module) -> Iterator[Any]:
    """The variables of the optimizers, the objective and Keras's global seed generator.

    A layer's `variables` include the states of its dropout's generators.
    """
    shared_generator = get_global_attribute("global_seed_generator")
    holders = (*module.optimizers, *vars(module.objective).values(), shared_generator)
    for held in holders:
        if isinstance(held, keras.Layer | keras.optimizers.Optimizer):
            yield from held.variables
        elif isinstance(held, keras.random.SeedGenerator):
            yield held.state
        elif isinstance(held, keras.Variable | tf.Variable):
            yield held
