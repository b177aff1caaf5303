"""Intel Gaudi. Lightning has dropped it, so this is an accelerator over Intel's PyTorch bridge.

`compile=true` is the graph mode: eager PyTorch under torch.compile with the bridge's backend.
`compile=false` is the lazy mode, in which the bridge gathers operations until `mark_step`. The
bridge reads its mode from PT_HPU_LAZY_MODE when it is imported.
"""

import os
from collections.abc import Callable
from typing import Any

import torch

from suite.core.errors import Unsupported
from suite.core.observed import Found
from suite.core.ranks import local_process_number, process_number
from suite.core.spec import TrialSpec
from suite.trainers.lightning.backends.base import (
    Backend,
    compile_each_shape,
    require_data_parallel,
)
from suite.trainers.lightning.library import pl

try:
    import habana_frameworks.torch.core as bridge
    import habana_frameworks.torch.hpu as hpu
    from habana_frameworks.torch.distributed import hccl
except ImportError as error:
    raise Unsupported(
        f"Intel's PyTorch bridge cannot be imported ({error}). Use docker/gaudi.Dockerfile, or point "
        "framework.python at an environment with the bridge and Lightning."
    ) from error

DEVICE_TYPE = "hpu"


def _is_lazy() -> bool:
    return os.environ.get("PT_HPU_LAZY_MODE") == "1"


def _mark_step() -> None:
    if _is_lazy():
        bridge.mark_step()


class HpuAccelerator(pl.accelerators.Accelerator):
    """Lightning's accelerator for Gaudi. The bridge acquires a process's one card on first use."""

    def setup_device(self, device: torch.device) -> None:
        pass

    def teardown(self) -> None:
        pass

    @staticmethod
    def parse_devices(devices: int) -> int:
        return devices

    @staticmethod
    def get_parallel_devices(devices: int) -> list[torch.device]:
        return [torch.device(DEVICE_TYPE)] * devices

    @staticmethod
    def auto_device_count() -> int:
        return int(hpu.device_count())

    @staticmethod
    def is_available() -> bool:
        return bool(hpu.is_available())

    @staticmethod
    def name() -> str:
        return "hpu"


class _Single(pl.strategies.SingleDeviceStrategy):
    def post_backward(self, closure_loss: torch.Tensor) -> None:
        _mark_step()  # Intel asks for one after the backward pass, and one after the update


class _DataParallel(pl.strategies.DDPStrategy):
    def __init__(self, **options: Any) -> None:
        super().__init__(process_group_backend="hccl", **options)

    def determine_ddp_device_ids(self) -> None:
        return None  # with ids, Lightning would open a CUDA stream

    def post_backward(self, closure_loss: torch.Tensor) -> None:
        _mark_step()


class HpuBackend(Backend):
    """Trains on a Gaudi card in fp32 or bf16, in the bridge's graph mode or lazy mode."""

    fuses_optimizer = False
    prefers_channels_last = False  # the graph compiler chooses the layouts
    ddp_strategy = _DataParallel

    @classmethod
    def claim(cls, spec: TrialSpec) -> Found:
        require_data_parallel(spec)
        name = spec.found_device.name
        if spec.precision not in ("fp32", "bf16"):
            raise Unsupported(
                f"Intel's PyTorch bridge trains in fp32 or bf16, not {spec.precision}. Type precision=bf16."
            )
        if spec.ranks > 1:
            hccl.initialize_distributed_hpu(
                world_size=spec.ranks, rank=process_number(), local_rank=local_process_number()
            )
        if not hpu.is_available():
            raise Unsupported(
                f"hl-smi lists {name}, but Intel's PyTorch bridge cannot open it. Stop whatever else "
                "holds the card, and use the bridge of the driver's own release."
            )
        return {
            "hpu_mode": "lazy" if _is_lazy() else "graph",
            "architecture": hpu.get_device_name(),
        }

    def find_device(self) -> torch.device:
        return torch.device(DEVICE_TYPE)

    def trainer_arguments(self) -> dict[str, Any]:
        alone = {"strategy": _Single(self.device)} if self.spec.ranks == 1 else {}
        return {"accelerator": HpuAccelerator(), "devices": self.spec.devices, **alone}

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return compile_each_shape(function, backend="hpu_backend")

    def end_step(self) -> None:
        _mark_step()

    def sync(self) -> None:
        _mark_step()
        hpu.synchronize()

    def peak_memory_bytes(self) -> int | None:
        return int(hpu.max_memory_allocated())

    def reset_peak_memory(self) -> None:
        hpu.reset_peak_memory_stats()
