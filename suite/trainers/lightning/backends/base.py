"""What the trainer needs from a device. These defaults are a CPU's."""

from collections.abc import Callable
from typing import Any

import torch

from suite.core.device import PRECISION_FACTS
from suite.core.errors import Unsupported
from suite.core.observed import Found
from suite.core.spec import TrialSpec
from suite.trainers.lightning.library import pl

# What PyTorch calls the kernels that it should have chosen under each cap.
_CPU_CAPABILITIES = {"sse41": "DEFAULT", "avx2": "AVX2", "avx512": "AVX512", "amx": "AVX512"}


class Backend:
    """The CPU's backend, and the base class that other devices' backends override."""

    fuses_optimizer = True
    prefers_channels_last = True
    ddp_strategy: type[pl.strategies.DDPStrategy] = pl.strategies.DDPStrategy

    @classmethod
    def claim(cls, spec: TrialSpec) -> Found:
        """Checks that PyTorch can use the device. Gives what it found, for the result's `observed`."""
        capability = torch.backends.cpu.get_cpu_capability().replace("NO AVX", "DEFAULT")
        if spec.isa and capability != _CPU_CAPABILITIES[spec.isa]:
            raise Unsupported(
                f"isa={spec.isa} was asked for, but PyTorch chose its {capability} kernels. Leave isa out."
            )
        return {"cpu_capability": capability}

    @classmethod
    def uses_channels_last(cls, spec: TrialSpec) -> bool:
        """Whether images are channels-last: as `layout=` says, or else as this device prefers."""
        if spec.layout == "auto":
            return cls.prefers_channels_last
        return spec.layout == "channels_last"

    def __init__(self, spec: TrialSpec) -> None:
        self.spec = spec
        self.device = self.find_device()

    def find_device(self) -> torch.device:
        """Returns the device that this process trains on."""
        return torch.device("cpu")

    def trainer_arguments(self) -> dict[str, Any]:
        """Arguments for Lightning's Trainer. Without `strategy`, several ranks get DDP or FSDP."""
        return {"accelerator": self.device.type, "devices": self.spec.devices}

    def precision_plugins(self, scaler: torch.amp.GradScaler | None) -> list[Any]:
        """Lightning's plugin for mixed precision, or none if the trial's is not mixed.

        The Trainer's own `precision` argument would turn fp16 into bf16 on a CPU.
        """
        facts = PRECISION_FACTS[self.spec.precision]
        if not facts.is_mixed:
            return []
        mode: Any = {"float16": "16-mixed", "bfloat16": "bf16-mixed"}[facts.dtype]
        return [pl.plugins.MixedPrecision(mode, self.device.type, scaler)]

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Wraps the function in this device's compiler."""
        return compile_each_shape(function, options=self.compiler_options())

    def compiler_options(self) -> dict[str, Any]:
        """Inductor's options. They keep it from changing channels-first to channels-last."""
        return {"layout_optimization": self.uses_channels_last(self.spec)}

    def observe(self) -> Found:
        """What the device did in the throw-away steps, for the result's `observed`."""
        return {}

    def begin_step(self) -> None:
        """Called before each update."""

    def end_step(self) -> None:
        """Called after each update and evaluation batch, for devices that build graphs lazily."""

    def sync(self) -> None:
        """Waits until the device has finished all queued work."""

    def busy(self) -> bool:
        """Whether the device still has queued work; False if it cannot tell."""
        return False

    def peak_memory_bytes(self) -> int | None:
        """The device's peak memory since `reset_peak_memory`; None on a CPU."""
        return None

    def reset_peak_memory(self) -> None:
        """Starts measuring peak memory afresh, on devices that allow it."""


def compile_each_shape(function: Callable[..., Any], **settings: Any) -> Callable[..., Any]:
    """Calls `torch.compile` so that each of a task's few shapes gets a static graph."""
    torch._dynamo.config.recompile_limit = 64
    compiled: Callable[..., Any] = torch.compile(function, dynamic=False, **settings)
    return compiled


def require_data_parallel(spec: TrialSpec) -> None:
    """Raises `Unsupported` if the trial has several ranks and a strategy other than DDP."""
    if spec.ranks > 1 and spec.strategy != "ddp":
        raise Unsupported(
            f"strategy={spec.strategy} is not offered on {spec.found_device.name}. Type strategy=ddp."
        )
