"""Several devices on Keras: mirrored in one process, or multi-worker over several."""

import json
import os
import pickle
from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np
import tensorflow as tf

from suite.core.ranks import PEER_TIMEOUT_S, peers, process_number
from suite.core.spec import TrialSpec

_PACK_BYTES = 25 * 2**20  # of gradients in one message, as in PyTorch's DDP
_GATHER_KEY = 2**30  # far above the collective keys that the strategy hands out
_instance_keys = count(_GATHER_KEY)


def strategy_for(spec: TrialSpec) -> tf.distribute.Strategy:
    """The strategy for the trial's ranks: the default one, mirrored, or multi-worker.

    With several processes, call it before TensorFlow has run anything.
    """
    if spec.ranks == 1:
        return tf.distribute.get_strategy()
    if spec.processes == 1:
        return tf.distribute.MirroredStrategy()
    task = {"type": "worker", "index": process_number()}
    os.environ["TF_CONFIG"] = json.dumps({"cluster": {"worker": peers()}, "task": task})
    # Left at AUTO, even GPUs would exchange their gradients through the hosts, over a gRPC ring.
    choices = tf.distribute.experimental.CommunicationImplementation
    chosen = choices.NCCL if spec.found_device.kind in ("cuda", "rocm") else choices.RING
    options = tf.distribute.experimental.CommunicationOptions(implementation=chosen)
    return tf.distribute.MultiWorkerMirroredStrategy(communication_options=options)


def transport_of(strategy: tf.distribute.Strategy) -> str:
    """What carries the gradients, as the strategy settled it: nccl, ring, or xla on a TPU."""
    options = getattr(strategy.extended, "_communication_options", None)
    return str(options.implementation.name).lower() if options else "xla"


def summed_over_replicas(gradients: list[tf.Tensor]) -> list[tf.Tensor]:
    """All-reduces the gradients to their sum. Call it inside a replica's step."""
    context = tf.distribute.get_replica_context()
    if context.num_replicas_in_sync == 1:
        return gradients
    options = tf.distribute.experimental.CommunicationOptions(bytes_per_pack=_PACK_BYTES)
    return list(context.all_reduce("sum", gradients, options))


class Peers:
    """Exchanges values and batch statistics among a strategy's replicas and processes."""

    def __init__(self, strategy: tf.distribute.Strategy, net: Any, processes: int) -> None:
        self._strategy, self._net, self._processes = strategy, net, processes

    def _gather_numbers(self, numbers: Any) -> Any:
        with tf.device("/CPU:0"):
            gathered = tf.raw_ops.CollectiveGatherV2(
                input=numbers,
                group_size=self._processes,
                group_key=_GATHER_KEY,
                instance_key=next(_instance_keys),
                ordering_token=[],
                timeout_seconds=PEER_TIMEOUT_S,
            )
        return gathered.numpy().reshape(self._processes, -1)

    def gather(self, value: Any) -> list[Any]:
        """Every process's picklable value, in order, once all have called it.

        Collectives carry numbers in equal amounts, so the bytes travel padded, as integers.
        """
        if self._processes == 1:
            return [value]
        content = pickle.dumps(value)
        words = self._gather_numbers(np.array([len(content) // 8 + 1])).max()
        padded = np.frombuffer(content.ljust(8 * words, b"\0"), np.int64)
        return [pickle.loads(row.tobytes()) for row in self._gather_numbers(padded)]

    def local_mean(self, variable: tf.Variable) -> Any:
        """The mean of a variable's copies on this process's devices, on the host."""
        copies = self._strategy.experimental_local_results(variable)
        return np.mean([copy.numpy() for copy in copies], axis=0)

    def average_statistics(self) -> None:
        """Averages batch norm's running statistics, so every replica evaluates the same network."""
        statistics = [weight.value for weight in self._net.weights if "moving" in weight.name]
        by_process = self.gather(list(map(self.local_mean, statistics)))
        for variable, *values in zip(statistics, *by_process, strict=True):
            variable.assign(np.mean(values, axis=0))

    def exchange(self) -> Callable[[], object]:
        """A function that all-reduces zeros in the shapes of the gradients, for timing."""

        def summed() -> list[tf.Tensor]:
            return summed_over_replicas(
                [weight.value * 0 for weight in self._net.trainable_weights]
            )

        traced: Callable[[], object] = tf.function(
            lambda: self._strategy.run(summed), autograph=False
        )
        return traced
