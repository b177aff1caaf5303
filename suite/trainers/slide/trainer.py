"""Runs the recorder's steps through SLIDE. Nothing is queued: a step is done when it returns."""

import cProfile
import os
import platform
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numba
import numpy as np
from safetensors.numpy import save_file

from suite.core.imports import load
from suite.core.observed import Found
from suite.core.protocols import Step, Task
from suite.core.spec import TrialSpec
from suite.data.splits import Array
from suite.measure.state import State, check_fits
from suite.tasks.extreme_classification import RANKED_LABELS
from suite.trainers.initial import initial_weights
from suite.trainers.slide import dense
from suite.trainers.slide.learner import Learner
from suite.trainers.slide.net import XcMlp
from suite.trainers.tuning import check_tuning

# Set by `isa`, or by the user's shell: some machines need OpenBLAS told which processor they are.
_KERNEL_VARIABLES = {"numba": "NUMBA_CPU_NAME", "openblas": "OPENBLAS_CORETYPE"}


class SlideTrainer:
    """The `Trainer` for SLIDE, on the CPU cores of one process."""

    @staticmethod
    def claim_device(spec: TrialSpec, threads: int) -> Found:
        """Sets Numba's threads, and returns the kernels and libraries in use, for `observed`."""
        check_tuning(spec)
        numba.set_num_threads(threads)
        libraries = {
            "python": platform.python_version(),
            "numba": numba.__version__,
            "numpy": np.__version__,
        }
        kernels = {name: os.environ.get(each, "host") for name, each in _KERNEL_VARIABLES.items()}
        return {"device_name": spec.found_device.name, "kernels": kernels, "libraries": libraries}

    def __init__(self, spec: TrialSpec, threads: int) -> None:
        self._spec, self._threads = spec, threads
        build = load(spec.model.net)
        self.net: XcMlp = build(spec.recipe, spec.prepared.classes, **spec.net_arguments)
        self.learner = Learner(spec, self.net, threads)
        self.task: Task = load(spec.task.batches)(spec, lambda arrays: arrays, threads)
        self.later_tasks: list[Task] = []
        self._loss_sum = 0.0
        self.reset()

    def fit(self, steps: Iterable[Step]) -> None:
        for batch, lr in steps:
            self._loss_sum += self.learner.step({name: part for name, (part,) in batch.items()}, lr)

    def predict(self, batches: Iterable[Any]) -> list[Any]:
        weights, bias = self.net.output_weight, self.net.output_bias
        count = min(RANKED_LABELS, len(bias))
        return [
            dense.best_labels(self.learner.hidden_layer(batch), weights, bias, count, self._threads)
            for batch in batches
        ]

    def sync(self) -> None:
        return

    def busy(self) -> bool:
        return False

    def take_loss_sum(self) -> float:
        loss_sum, self._loss_sum = self._loss_sum, 0.0
        return loss_sum

    def reset(self) -> None:
        weights = self.net.arrays()
        for name, weight in initial_weights(self._spec, {n: w.shape for n, w in weights.items()}):
            weights[name][...] = weight
        for array in self.learner.arrays().values():
            array.fill(0)

    def state(self) -> dict[str, Array]:
        return {**self.net.arrays(), **self.learner.arrays()}

    def restore(self, state: State) -> None:
        live = self.state()
        check_fits(state, "", {name: array.shape for name, array in live.items()})
        for name, array in live.items():
            array[...] = state[name]

    def save(self, directory: Path | None) -> None:
        """Writes model.safetensors, under the PyTorch network's names."""
        if directory:
            save_file(self.net.arrays(), directory / "model.safetensors")

    def observe(self) -> Found:
        params = sum(weight.size for weight in self.net.arrays().values())
        return {
            "compute_dtype": self.net.output_weight.dtype.name,
            "tf32": {"matmul": False},
            "loss_scaling": False,
            "threads": numba.get_num_threads(),
            "threading_layer": numba.threading_layer(),
            "compiled": True,
            "params": params,
            "trainable_params": params,
        }

    def flops_per_sample(self, phase: int = 0) -> tuple[float, float]:
        """The FLOPs as run, for both figures: the dense count would include work never done."""
        flops = self.learner.flops_per_sample()
        return flops, flops

    def matmul(self, size: int) -> Callable[[], object]:
        matrix = np.random.default_rng(0).standard_normal((size, size), np.float32)
        return partial(dense.square, matrix, np.empty_like(matrix), self._threads)

    def device_memory_gb(self) -> float | None:
        return None

    @contextmanager
    def tracing(self, directory: Path) -> Iterator[None]:
        with cProfile.Profile() as profile:
            yield
        directory.mkdir(exist_ok=True)
        profile.dump_stats(directory / "slide.pstats")
