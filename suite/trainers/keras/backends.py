"""One backend for each kind of device."""

import os
from contextlib import suppress
from functools import cache, cached_property
from importlib import metadata
from typing import Any

import tensorflow as tf

from suite.core.errors import Unsupported
from suite.core.observed import Found
from suite.core.spec import TrialSpec

_SEPARATE_ENVIRONMENT = (
    "TensorFlow and PyTorch need different CUDA libraries, so Keras needs its own environment. Run "
    "scripts/setup, or install 'tensorflow[and-cuda]', docker/worker-tasks.txt and "
    "docker/worker-keras.txt in a new one and add framework.python=ITS/bin/python."
)


def _installed(**packages: str) -> dict[str, str]:
    versions = {}
    for library, package in packages.items():
        with suppress(metadata.PackageNotFoundError):  # a vendor's image has its own
            versions[library] = metadata.version(package)
    return versions


def _claim_gpus(spec: TrialSpec, if_unseen: str, if_broken: str) -> Any:
    """Checks that TensorFlow can use the GPUs, turns on memory growth, and returns the first."""
    build, name = f"TensorFlow {tf.__version__}", spec.found_device.name
    gpus = tf.config.list_physical_devices("GPU")
    if len(gpus) < spec.devices:
        sees = f"sees only {len(gpus)} of {spec.devices}" if gpus else "cannot see it"
        raise Unsupported(f"The driver has {name}, but {build} {sees}. {if_unseen}")
    for gpu in gpus:
        tf.config.experimental.set_memory_growth(gpu, True)
    if spec.nodes > 1:  # a multi-worker strategy must be made before any operation runs
        return gpus[0]
    try:
        with tf.device("/GPU:0"):
            tf.nn.conv2d(tf.ones((1, 8, 8, 8)), tf.ones((3, 3, 8, 8)), 1, "SAME").numpy()
    except (tf.errors.OpError, RuntimeError) as error:
        raise Unsupported(
            f"{build} sees {name} but cannot run a convolution on it ({str(error)[:200]}). {if_broken}"
        ) from error
    return gpus[0]


class Backend:
    """What the trainer needs from a device. These defaults are a CPU's."""

    device = "/CPU:0"  # where the feed puts batches

    @classmethod
    def claim(cls, spec: TrialSpec) -> Found:
        """Checks that TensorFlow can use the device. Gives what it found, for `observed`."""
        # Each operation uses every core already; two at once only contend.
        tf.config.threading.set_inter_op_parallelism_threads(1)
        tf.config.set_visible_devices([], "GPU")
        if spec.isa and os.environ.get("TF_ENABLE_ONEDNN_OPTS") == "0":
            raise Unsupported(
                f"isa={spec.isa} caps oneDNN, which TF_ENABLE_ONEDNN_OPTS=0 switches off. Unset it."
            )
        # TensorFlow cannot be asked which kernels oneDNN chose, so this is only what it was told.
        return {"onednn_max_isa": os.environ.get("ONEDNN_MAX_CPU_ISA")}

    def __init__(self, spec: TrialSpec) -> None:
        self.spec = spec

    def strategy(self) -> tf.distribute.Strategy | None:
        """The device's own strategy, or None to let the trainer choose one."""
        return None

    def sync(self) -> None:
        """Waits until the device has finished all queued work."""

    def peak_memory_bytes(self) -> int | None:
        """The highest peak among the trial's devices since the last reset; None if not reported."""
        return None

    def reset_peak_memory(self) -> None:
        """Starts the measurement of peak memory afresh."""


class GpuBackend(Backend):
    """NVIDIA GPUs, through CUDA."""

    device = "/GPU:0"

    @classmethod
    def claim(cls, spec: TrialSpec) -> Found:
        old_card = "Run scripts/setup; a V100 needs: pip install nvidia-cudnn-cu12==9.10.2.21"
        details = tf.config.experimental.get_device_details(
            _claim_gpus(spec, _SEPARATE_ENVIRONMENT, old_card)
        )
        return {
            "device_name": str(details.get("device_name", spec.found_device.name)),
            "libraries": _installed(cuda="nvidia-cuda-runtime-cu12", cudnn="nvidia-cudnn-cu12"),
        }

    def sync(self) -> None:
        tf.test.experimental.sync_devices()

    def peak_memory_bytes(self) -> int | None:
        return max(
            int(tf.config.experimental.get_memory_info(name)["peak"]) for name in self._names()
        )

    def reset_peak_memory(self) -> None:
        for name in self._names():
            tf.config.experimental.reset_memory_stats(name)  # autotuning tries huge workspaces

    def _names(self) -> list[str]:
        return [f"GPU:{number}" for number in range(self.spec.devices)]


class RocmBackend(GpuBackend):
    """AMD GPUs, through the tensorflow-rocm build."""

    @classmethod
    def claim(cls, spec: TrialSpec) -> Found:
        if not tf.test.is_built_with_rocm():
            raise Unsupported(
                f"The driver has {spec.found_device.name}, but TensorFlow {tf.__version__} is built "
                "without ROCm. Use docker/rocm.Dockerfile, or point framework.python at an "
                "environment with AMD's tensorflow-rocm."
            )
        advice = "Use the tensorflow-rocm of this machine's ROCm release, and check that it lists the card."
        _claim_gpus(spec, advice, advice)
        return {"libraries": _installed(tensorflow_rocm="tensorflow-rocm")}


class MetalBackend(Backend):
    """Apple GPUs, through the tensorflow-metal plug-in."""

    device = "/GPU:0"

    @classmethod
    def claim(cls, spec: TrialSpec) -> Found:
        advice = (
            "Point framework.python at an environment with Apple's tensorflow-metal and a "
            "TensorFlow that it supports, or type framework=lightning."
        )
        _claim_gpus(spec, advice, advice)
        # The plug-in reports no memory of its own.
        return {"memory_scope": "process", "libraries": _installed(metal="tensorflow-metal")}

    def sync(self) -> None:
        """Reads a value back: the plug-in has one queue, so that waits for all earlier work."""
        with tf.device(self.device):
            tf.add(tf.ones(()), 1.0).numpy()


@cache
def _tpu_strategy() -> tf.distribute.Strategy:
    # Under any name but 'local', the resolver asks the cloud's services.
    resolver = tf.distribute.cluster_resolver.TPUClusterResolver(tpu="local")
    tf.config.experimental_connect_to_cluster(resolver)
    tf.tpu.experimental.initialize_tpu_system(resolver)
    return tf.distribute.TPUStrategy(resolver)


class TpuBackend(GpuBackend):
    """All the TPU cores of this host, under one `TPUStrategy`."""

    device = "/CPU:0"  # the strategy hands each core its share

    @classmethod
    def claim(cls, spec: TrialSpec) -> Found:
        try:
            cores = _tpu_strategy().num_replicas_in_sync
        except (tf.errors.OpError, RuntimeError, ValueError) as error:
            raise Unsupported(
                f"This machine has {spec.found_device.name}, but TensorFlow {tf.__version__} cannot "
                f"open it ({str(error)[:200]}). Run scripts/setup, or point framework.python at an "
                "environment with tensorflow-tpu."
            ) from error
        chips = len(spec.found_device.ids) or spec.devices
        if cores not in (chips, 2 * chips):  # a chip has one or two
            raise Unsupported(
                f"devices={chips}, but TensorFlow took {cores} TPU cores. Use all the host's chips."
            )
        return {"tpu_cores": cores, "libraries": _installed(libtpu="libtpu")}

    def strategy(self) -> tf.distribute.Strategy:
        return _tpu_strategy()

    def sync(self) -> None:
        """Reads a value back from each core, which runs its programs in order."""
        for value in self._echo(tf.zeros(())):
            value.numpy()

    @cached_property
    def _echo(self) -> Any:
        strategy = self.strategy()
        return tf.function(
            lambda zero: strategy.experimental_local_results(strategy.run(tf.add, (zero, zero))),
            autograph=False,
        )

    def _names(self) -> list[str]:
        return [f"TPU:{number}" for number in range(self.strategy().num_replicas_in_sync)]


_BACKENDS: dict[str, type[Backend]] = {
    "cpu": Backend,
    "cuda": GpuBackend,
    "rocm": RocmBackend,
    "mps": MetalBackend,
    "tpu": TpuBackend,
}


def backend_class(spec: TrialSpec) -> type[Backend]:
    """The `Backend` class for the trial's kind of device."""
    return _BACKENDS[spec.found_device.kind]
