"""The devices that a script computes on, in each framework's terms."""

from __future__ import annotations

import re
import resource
import sys
from contextlib import suppress
from typing import Any

_BYTES_PER_GB = 2**30


class Devices:
    """Devices of which nothing is known. Subclasses ask a framework."""

    has_queue = False  # whether a step can return before the device has done it

    def __init__(self) -> None:
        self.names: list[str] = []  # such as cpu or cuda:0
        self.facts: dict[str, Any] = {}

    def wait(self, result: Any = None) -> None:
        """Returns once the queued work is done, or at least the work that leads to `result`."""

    def peak_memory_gb(self) -> float | None:
        """Of the fullest accelerator, or of this process if it has none."""
        if any(name != "cpu" for name in self.names):
            with suppress(Exception):  # not every backend keeps count
                return self._peak_bytes() / _BYTES_PER_GB
            return None
        return peak_resident_bytes() / _BYTES_PER_GB

    def _peak_bytes(self) -> float:
        raise NotImplementedError


class TorchDevices(Devices):
    """The device of a PyTorch tensor, and any others of its kind that this process has used."""

    def __init__(self, device: Any) -> None:
        super().__init__()
        self._kind, self.has_queue = device.type, device.type != "cpu"
        self._backend: Any = vars(sys.modules["torch"]).get(self._kind, object)
        self._indices = [device.index or 0]
        if self._kind in ("cuda", "xpu"):
            every = range(self._backend.device_count())
            self._indices = [i for i in every if self._backend.max_memory_allocated(i)]
        self.names = [f"{self._kind}:{i}" for i in self._indices] if self.has_queue else ["cpu"]

    @property
    def is_capturing(self) -> bool:
        """Whether a CUDA graph is being recorded, which waiting for the device would spoil."""
        return self._kind == "cuda" and bool(self._backend.is_current_stream_capturing())

    def wait(self, result: Any = None) -> None:
        if self._kind == "xla":
            sys.modules["torch_xla.core.xla_model"].wait_device_ops()
        elif self._kind in ("cuda", "xpu"):
            for index in [] if self.is_capturing else self._indices:
                self._backend.synchronize(index)
        elif self.has_queue:
            self._backend.synchronize()

    def _peak_bytes(self) -> float:
        return float(max(map(self._backend.max_memory_allocated, self._indices)))


class JaxDevices(Devices):
    """The devices that hold a JAX array. JAX queues its work even on a CPU."""

    has_queue = True

    def __init__(self, array: Any) -> None:
        super().__init__()
        self._devices = list(array.devices())
        self.names = sorted({_name(each.platform, each.id) for each in self._devices})
        self.facts = {"framework": "jax"}

    def wait(self, result: Any = None) -> None:
        # The script may have donated the array to a later computation.
        if result is not None and not result.is_deleted():
            result.block_until_ready()

    def _peak_bytes(self) -> float:
        return float(max(each.memory_stats()["peak_bytes_in_use"] for each in self._devices))


class TensorFlowDevices(Devices):
    """The devices of a TensorFlow tensor or variable, which may be mirrored."""

    has_queue = True

    def __init__(self, value: Any) -> None:
        super().__init__()
        places = {
            each.device.rpartition("device:")[2] for each in getattr(value, "values", [value])
        }
        self._places = sorted(places)
        self.names = sorted({_name(*place.lower().split(":")) for place in places})

    def wait(self, result: Any = None) -> None:
        if result is not None:
            result.numpy()

    def _peak_bytes(self) -> float:
        ask = sys.modules["tensorflow"].config.experimental.get_memory_info
        return float(max(ask(place)["peak"] for place in self._places))


def devices_of(value: Any) -> Devices:
    """Where an array of any framework lives."""
    if hasattr(value, "block_until_ready"):
        return JaxDevices(value)
    if hasattr(value, "grad_fn"):
        return TorchDevices(value.device)
    if type(value).__module__.startswith("tensorflow"):
        return TensorFlowDevices(value)
    return Devices()


def _name(kind: str, number: object) -> str:
    return "cpu" if kind == "cpu" else f"{kind}:{number}"


def peak_resident_bytes() -> float:
    """The most host memory that this process has held."""
    # On Linux, getrusage would count what the parent held when it forked.
    with suppress(OSError), open("/proc/self/status") as status:
        if found := re.search(r"VmHWM:\s*(\d+) kB", status.read()):
            return int(found[1]) * 1024
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
