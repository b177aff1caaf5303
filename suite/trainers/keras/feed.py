"""Brings batches to TensorFlow's device, in the feed's threads, while the last step still runs."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import tensorflow as tf

from suite.core.schedule import learning_rate
from suite.core.spec import TrialSpec
from suite.tasks.arrays import Arrays
from suite.tasks.image_classification import Batch, Loader, Selection, load_on_host

_HOST = "/CPU:0"
_RATES_KEPT = 256  # more than the steps that any feed works ahead


def loader_for(device: str, image_size: int) -> Loader:
    """Makes a loader that reads the selected images on the host and copies them to `device`."""

    def load(selection: Selection) -> Batch:
        arrays = load_on_host(selection, image_size)
        with tf.device(device):
            return Batch(*(None if array is None else tf.identity(array) for array in arrays))

    return load


def array_loader(device: str) -> Callable[[Arrays], dict[str, tf.Tensor]]:
    """Makes a loader that copies a dictionary of NumPy arrays to `device`."""

    def load(arrays: Arrays) -> dict[str, tf.Tensor]:
        with tf.device(device):
            return {name: tf.identity(array) for name, array in arrays.items()}

    return load


class StepInputs:
    """Puts all that a step reads on its devices, so that the step itself copies nothing.

    TensorFlow makes a copy to a GPU wait for the work that is queued there. In the feed's threads
    that wait is harmless; in the trainer's, it would leave the GPU idle between steps.
    """

    def __init__(self, strategy: tf.distribute.Strategy, device: str, row_axis: int) -> None:
        """`device` is the backend's, and `row_axis` the objective's."""
        self._strategy, self._device, self._row_axis = strategy, device, row_axis
        extended = strategy.extended
        devices = extended.worker_devices if strategy.num_replicas_in_sync > 1 else [device]
        # A TPU's strategy takes each core's share from the host.
        self._devices = [_HOST if "TPU" in each else each for each in devices]
        # Where the loaders put a whole batch. One that is to be split stays on the host.
        self.batch_device = device if len(devices) == 1 else _HOST
        self.rate = lru_cache(_RATES_KEPT)(self._uploaded_rate)

    def _uploaded_rate(self, lr: float) -> tf.Tensor:
        with tf.device(self._device):
            return tf.identity(np.asarray(lr, np.float32))

    def ahead_of_step(self, phase: TrialSpec, batch: Any, step: int) -> Any:
        """Uploads a step's learning rate and splits its batch, in the feed's threads.

        A rate that they cannot foresee is uploaded once, by the step that uses it.
        """
        self.rate(learning_rate(phase, step))
        return self.dealt(batch)

    def dealt(self, batch: Any) -> Any:
        """Splits a batch's rows among the replicas' devices, unless it is split already."""
        return batch if len(self._devices) == 1 else tf.nest.map_structure(self._dealt_rows, batch)

    def _dealt_rows(self, rows: Any) -> Any:
        if rows is None or isinstance(rows, tf.distribute.DistributedValues):
            return rows
        with tf.device(_HOST):
            shares = tf.split(rows, len(self._devices), self._row_axis)

        def placed(context: Any) -> tf.Tensor:
            number = context.replica_id_in_sync_group % len(shares)
            with tf.device(self._devices[number]):
                return tf.identity(shares[number])

        return self._strategy.experimental_distribute_values_from_function(placed)
