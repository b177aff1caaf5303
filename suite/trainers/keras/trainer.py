"""Runs the recorder's steps through a Keras model.

It calls the traced `train_step` itself. `fit` would read batches ahead of the recorder, hide the
wait for them, and leave no way to evaluate after a number of samples.
"""

import math
import os
import traceback
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from suite.core.errors import is_out_of_memory
from suite.core.imports import load
from suite.core.protocols import Step, Task
from suite.core.spec import TrialSpec
from suite.core.units import BYTES_PER_GB
from suite.tasks.image_classification import ImageClassification
from suite.trainers.initial import initial_weights
from suite.trainers.keras.device import claim_device, tf32_switches
from suite.trainers.keras.feed import loader_for
from suite.trainers.keras.flops import read_graph
from suite.trainers.keras.kernels import plain_kernels, tuned_layers, use_cpu_kernels
from suite.trainers.keras.module import Module
from suite.trainers.keras.objectives.image_classification import Objective
from suite.trainers.keras.optim import zero_state
from suite.trainers.keras.weights import load_weights, weight_shapes


class KerasTrainer:
    claim_device = staticmethod(claim_device)

    def __init__(self, spec: TrialSpec, threads: int) -> None:
        self._spec = spec
        self._on_gpu = spec.found_device.kind == "cuda"
        loader = loader_for("/GPU:0" if self._on_gpu else "/CPU:0", spec.recipe.image_size)
        self.task: Task = ImageClassification(spec, loader, threads)

        keras.utils.set_random_seed(spec.seed)
        self.net = load(spec.model.net)(spec.recipe, spec.prepared.classes)
        if not self._on_gpu:
            use_cpu_kernels(self.net)
        self.module = Module(spec, Objective(spec, self.net))
        self._load_initial_weights()
        self._compile_fallback: str | None = None
        self._trace(xla=spec.compiles)

    @cached_property
    def _flops_and_dtype(self) -> tuple[float, str]:
        return read_graph(self.net, self._spec.recipe.image_size)

    def _trace(self, *, xla: bool) -> None:
        self._compiled = xla
        self._train_step = tf.function(self.module.train_step, jit_compile=xla, autograph=False)
        self._predict_step = tf.function(self.module.predict_step, jit_compile=xla, autograph=False)

    def _load_initial_weights(self) -> None:
        load_weights(self.net, initial_weights(self._spec, weight_shapes(self.net)))

    def fit(self, steps: Iterable[Step]) -> None:
        for number, (batch, lr) in enumerate(steps):
            data = (batch, np.asarray(lr, np.float32))
            try:
                self._train_step(data)
            except tf.errors.OpError as error:
                if number or not self._compiled or is_out_of_memory(error):
                    raise
                traceback.print_exc()
                self._compile_fallback = f"{type(error).__name__}: {error.message.strip()[-200:]}"
                self._trace(xla=False)
                self._train_step(data)

    def predict(self, batches: Iterable[Any]) -> list[Any]:
        outputs = [self._predict_step(batch) for batch in batches]
        return [output.numpy() for output in outputs]

    def sync(self) -> None:
        if self._on_gpu:
            tf.test.experimental.sync_devices()

    def busy(self) -> bool:
        return False  # TensorFlow cannot be asked, so the data wait on a GPU is an upper bound

    def take_loss_sum(self) -> float:
        loss_sum = float(self.module.loss_sum.numpy())
        self.module.loss_sum.assign(0.0)
        return loss_sum

    def reset(self) -> None:
        self._load_initial_weights()
        zero_state(self.module.optimizer)
        if self._on_gpu:
            tf.config.experimental.reset_memory_stats("GPU:0")  # autotuning tries huge workspaces

    def observe(self) -> dict[str, Any]:
        learned = [v for layer in self.net.layers for v in layer.weights if "moving" not in v.name]
        return {
            "compute_dtype": self._flops_and_dtype[1],
            "tf32": tf32_switches(),
            "loss_scaling": isinstance(self.module.optimizer, keras.optimizers.LossScaleOptimizer),
            "threads": tf.config.threading.get_intra_op_parallelism_threads(),
            "compiled": self._compiled,
            "compile_fallback": self._compile_fallback,
            "layout": "channels_last",
            "onednn": os.environ.get("TF_ENABLE_ONEDNN_OPTS", "default"),
            "params": sum(math.prod(variable.shape) for variable in learned),
            "trainable_params": sum(math.prod(v.shape) for v in self.net.trainable_variables),
        }

    def flops_per_sample(self) -> tuple[float, float]:
        as_run = self._flops_and_dtype[0]
        if not tuned_layers(self.net):
            return as_run, as_run
        with plain_kernels(self.net):
            return read_graph(self.net, self._spec.recipe.image_size)[0], as_run

    def matmul(self, size: int) -> Callable[[], object]:
        matrix = tf.cast(tf.random.normal((size, size)), self.net.compute_dtype)
        return partial(tf.matmul, matrix, matrix)

    def device_memory_gb(self) -> float | None:
        if not self._on_gpu:
            return None
        return float(tf.config.experimental.get_memory_info("GPU:0")["peak"] / BYTES_PER_GB)

    def tracing(self, directory: Path) -> AbstractContextManager[Any]:
        profile: AbstractContextManager[Any] = tf.profiler.experimental.Profile(str(directory))
        return profile
