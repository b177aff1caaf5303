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

    def __init__(self, spec: TrialSpec) -> None:
        self.spec = spec
        self.device = self.find_device()

    def find_device(self) -> torch.device:
        return torch.device("cpu")

    def trainer_arguments(self) -> dict[str, Any]:
        """For Lightning's Trainer. Without a `strategy`, several ranks get DDP or FSDP."""
        return {"accelerator": self.device.type, "devices": self.spec.devices}

    def precision_plugins(self, scaler: torch.amp.GradScaler | None) -> list[Any]:
        """A plugin, since the Trainer's own argument turns fp16 into bf16 on a CPU."""
        facts = PRECISION_FACTS[self.spec.precision]
        if not facts.is_mixed:
            return []
        mode: Any = {"float16": "16-mixed", "bfloat16": "bf16-mixed"}[facts.dtype]
        return [pl.plugins.MixedPrecision(mode, self.device.type, scaler)]

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """The function as this device's compiler runs it."""
        return compile_each_shape(function, options=self.compiler_options())

    def compiler_options(self) -> dict[str, Any]:
        """Left to itself, Inductor would turn a requested layout into channels-last."""
        is_auto = self.spec.layout == "auto"
        is_last = self.prefers_channels_last if is_auto else self.spec.layout == "channels_last"
        return {"layout_optimization": is_last}

    def observe(self) -> Found:
        """What the device did in the throw-away steps, for the result's `observed`."""
        return {}

    def begin_step(self) -> None:
        """Before each update."""

    def end_step(self) -> None:
        """After each update and each evaluation batch, for devices that build graphs lazily."""

    def sync(self) -> None:
        pass

    def busy(self) -> bool:
        return False

    def peak_memory_bytes(self) -> int | None:
        return None

    def reset_peak_memory(self) -> None:
        pass


def compile_each_shape(function: Callable[..., Any], **settings: Any) -> Callable[..., Any]:
    """Each of a task's few shapes gets a graph of its own."""
    torch._dynamo.config.recompile_limit = 64
    compiled: Callable[..., Any] = torch.compile(function, dynamic=False, **settings)
    return compiled


def require_data_parallel(spec: TrialSpec) -> None:
    if spec.ranks > 1 and spec.strategy != "ddp":
        raise Unsupported(
            f"strategy={spec.strategy} is not offered on {spec.found_device.name}. Type strategy=ddp."
        )
