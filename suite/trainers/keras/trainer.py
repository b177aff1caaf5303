"""Runs the recorder's steps through a Keras model.

It calls the traced `train_step` itself. `fit` would read batches ahead of the recorder, hide the
wait for them, and leave no way to evaluate after a number of samples.
"""

import math
import os
import traceback
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from suite.core.errors import is_out_of_memory
from suite.core.imports import load
from suite.core.observed import Found
from suite.core.protocols import Step
from suite.core.ranks import rank_seed
from suite.core.spec import COMPUTE_DTYPES, TrialSpec
from suite.core.units import BYTES_PER_GB
from suite.data.order import in_dealt_order
from suite.data.splits import Array
from suite.measure.state import State
from suite.trainers.counting import FlopCount
from suite.trainers.keras.device import backend_for, claim_device, tf32_switches
from suite.trainers.keras.feed import StepInputs
from suite.trainers.keras.kernels import split_groups_if_needed
from suite.trainers.keras.module import Module
from suite.trainers.keras.objectives.base import BaseObjective
from suite.trainers.keras.optim import zero_state
from suite.trainers.keras.parallel import Peers, strategy_for, transport_of
from suite.trainers.keras.state import restore, state_of
from suite.trainers.tuning import choosing_kernels


def build_objective(spec: TrialSpec) -> BaseObjective:
    """Builds the network that the spec names, inside its task's objective."""
    net = load(spec.model.net)(spec.recipe, spec.prepared.classes, **spec.net_arguments)
    objective: BaseObjective = load(spec.objective)(spec, net)
    return objective


class KerasTrainer:
    """The `Trainer` for Keras, on one device or several, with XLA where the trial compiles."""

    claim_device = staticmethod(claim_device)
    # The trainer of users' own networks replaces it.
    build_objective = staticmethod(build_objective)

    def __init__(self, spec: TrialSpec, threads: int) -> None:
        self._spec, self._backend = spec, backend_for(spec)
        self._strategy = self._backend.strategy() or strategy_for(spec)
        keras.utils.set_random_seed(rank_seed(spec.seed))
        with self._strategy.scope(), choosing_kernels(spec):
            self._objective = self.build_objective(spec)
            self.net = self._objective.net
            if spec.found_device.kind == "cpu":
                split_groups_if_needed(self.net)
                if spec.kernels == "tuned":
                    self._objective.tune_for_cpu()
            self.module = Module(spec, self._objective)
        self._peers = Peers(self._strategy, self.net, spec.processes)
        self.gather, self.exchange = self._peers.gather, self._peers.exchange
        self._inputs = StepInputs(self._strategy, self._backend.device, self._objective.row_axis)
        loader = self._objective.loader(self._inputs.batch_device)
        self._tasks = [load(spec.task.batches)(phase, loader, threads) for phase in spec.phases]
        for task, phase in zip(self._tasks, spec.phases, strict=True):
            task.finish_batch = partial(self._inputs.ahead_of_step, phase)
        self.task, *self.later_tasks = self._tasks
        self._flops = FlopCount(self._count_flops, self._objective.as_published)
        self.flops_per_sample = self._flops.per_sample
        self._load_initial_weights()

        self._is_rehearsing = True  # the fallback to uncompiled is allowed only until `reset`
        self._compile_fallback: str | None = None
        if spec.compile and not self._objective.can_use_xla:
            self._compile_fallback = f"{spec.model.name} uses operations that XLA lacks"
        self._trace(xla=spec.compiles and self._objective.can_use_xla)

    def _trace(self, *, xla: bool) -> None:
        self._compiled = xla
        is_alone = not self.module.is_distributed
        self._objective.compiles_gradients = xla and not is_alone
        self._train_step = tf.function(
            self.module.train_step, jit_compile=xla and is_alone, autograph=False
        )
        self._predict_steps: list[Callable[[Any], Any]] = [self.module.predict_step]
        if self._objective.traces_predict:
            devices = [None] if is_alone else self._strategy.extended.worker_devices
            self._predict_steps = [self._traced_predict(device) for device in devices]

    def _traced_predict(self, device: str | None) -> Callable[[Any], Any]:
        def placed(function: Callable[[Any], Any], batch: Any) -> Any:
            if device is None:
                return function(batch)
            with self._strategy.scope(), tf.device(device):
                return function(batch)

        # The step is placed twice. While it is traced, that picks the device's own copy of the
        # weights. When it is called, that makes the graph run on the device.
        step = partial(placed, self.module.predict_step)
        return partial(placed, tf.function(step, jit_compile=self._compiled, autograph=False))

    def _load_initial_weights(self) -> None:
        self._objective.load_initial_weights()
        self._objective.reset()

    def fit(self, steps: Iterable[Step]) -> None:
        for batch, lr in steps:
            # The feed has usually done both already; throw-away batches do not come through it.
            data = (self._inputs.dealt(batch), self._inputs.rate(lr))
            self._with_fallback(self._train, data)

    def _train(self, data: tuple[Any, tf.Tensor]) -> None:
        self._train_step(data)

    def _predict(self, number: int, batch: Any) -> Any:
        """Runs evaluation batch `number`. A process's devices take the batches in turn."""
        return self._predict_steps[number % len(self._predict_steps)](batch)

    def _with_fallback(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """If compiled work fails before the clock starts, the whole trial runs uncompiled."""
        try:
            return work(*arguments)
        except tf.errors.OpError as error:
            if not (self._compiled and self._is_rehearsing) or is_out_of_memory(error):
                raise
            traceback.print_exc()
            self._compile_fallback = f"{type(error).__name__}: {error.message.strip()[-200:]}"
        self._trace(xla=False)
        return work(*arguments)

    def predict(self, batches: Iterable[Any]) -> list[Any]:
        if self.module.is_distributed:
            self._peers.average_statistics()
        outputs = [self._with_fallback(self._predict, *numbered) for numbered in enumerate(batches)]
        return in_dealt_order(self.gather(tf.nest.map_structure(np.asarray, outputs)))

    def sync(self) -> None:
        self._backend.sync()

    def busy(self) -> bool:
        return False  # TensorFlow cannot be asked, so the data wait on a GPU is an upper bound

    def take_loss_sum(self) -> float:
        loss_sum = float(self._peers.local_mean(self.module.loss_sum))
        self.module.loss_sum.assign(0.0)
        return loss_sum

    def reset(self) -> None:
        self._is_rehearsing = False
        self._load_initial_weights()
        for optimizer in self.module.optimizers:
            zero_state(optimizer)
        self._backend.reset_peak_memory()

    def state(self) -> dict[str, Array]:
        return state_of(self.module)

    def restore(self, state: State) -> None:
        restore(state, self.module)

    def save(self, directory: Path | None) -> None:
        if self.module.is_distributed:
            self._peers.average_statistics()
        if directory:
            self._objective.save(directory)

    def observe(self) -> Found:
        # PyTorch keeps these as buffers, which published parameter counts leave out.
        learned = [v for v in self.net.weights if not v.name.startswith(("moving_", "frozen_"))]
        return {
            "compute_dtype": self._flops.compute_dtype(),
            "tf32": tf32_switches(),
            "loss_scaling": isinstance(self.module.optimizer, keras.optimizers.LossScaleOptimizer),
            "threads": tf.config.threading.get_intra_op_parallelism_threads(),
            "compiled": self._compiled,
            "compile_fallback": self._compile_fallback,
            "layout": "channels_last" if any(v.ndim == 4 for v in learned) else None,
            "onednn": os.environ.get("TF_ENABLE_ONEDNN_OPTS", "default"),
            "params": sum(math.prod(variable.shape) for variable in learned),
            "trainable_params": sum(math.prod(v.shape) for v in self.net.trainable_variables),
            **({"jpeg_route": "host"} if self._spec.prepared.feed == "jpeg" else {}),
            **({"transport": transport_of(self._strategy)} if self._spec.ranks > 1 else {}),
        }

    def _count_flops(self, phase: int) -> tuple[Counter[str], int]:
        part, samples = self._tasks[phase].typical_part()
        return self._objective.count_flops(part), samples

    def matmul(self, size: int) -> Callable[[], object]:
        matrix = tf.cast(tf.random.normal((size, size)), COMPUTE_DTYPES[self._spec.precision])
        return partial(tf.matmul, matrix, matrix)

    def device_memory_gb(self) -> float | None:
        peak_bytes = self._backend.peak_memory_bytes()
        return None if peak_bytes is None else peak_bytes / BYTES_PER_GB

    def tracing(self, directory: Path) -> AbstractContextManager[Any]:
        profile: AbstractContextManager[Any] = tf.profiler.experimental.Profile(str(directory))
        return profile
