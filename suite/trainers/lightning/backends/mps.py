"""The GPU of an Apple chip, through Metal Performance Shaders."""

import platform
from typing import Any

import torch

from suite.core.device import PRECISION_FACTS
from suite.core.errors import Unsupported
from suite.core.observed import Found
from suite.core.spec import TrialSpec
from suite.trainers.lightning.backends.base import Backend


class MpsBackend(Backend):
    """Trains on an Apple GPU, and estimates its peak memory by sampling at each sync."""

    prefers_channels_last = False
    _peak_bytes = 0

    @classmethod
    def claim(cls, spec: TrialSpec) -> Found:
        if not torch.backends.mps.is_available():
            cause = (
                "cannot use it on this macOS"
                if torch.backends.mps.is_built()
                else "is built without MPS"
            )
            raise Unsupported(
                f"This Mac has {spec.found_device.name}, but PyTorch {torch.__version__} {cause}. "
                "Use macOS 14 or later and an arm64 Python, or type hw=cpu."
            )
        return {
            "memory_scope": "Metal's allocations, sampled at each sync",
            "libraries": {"macos": platform.mac_ver()[0]},
        }

    def __init__(self, spec: TrialSpec) -> None:
        super().__init__(spec)
        if PRECISION_FACTS[spec.precision].scales_loss:
            self.fuses_optimizer = fused_steps_follow_the_scaler(self.device)

    def find_device(self) -> torch.device:
        return torch.device("mps", 0)

    def sync(self) -> None:
        torch.mps.synchronize()
        # MPS keeps no peak. Its allocator holds on to what a step needed, so this comes close.
        self._peak_bytes = max(self._peak_bytes, torch.mps.driver_allocated_memory())

    def peak_memory_bytes(self) -> int | None:
        return self._peak_bytes

    def reset_peak_memory(self) -> None:
        torch.mps.empty_cache()
        self._peak_bytes = 0


def fused_steps_follow_the_scaler(device: torch.device) -> bool:
    """Whether fused optimizers divide by the loss scale, and skip a step that overflowed.

    Before pytorch/pytorch#186360, those of MPS ignore both and raise nothing.
    """

    def weight_after_step(kind: Any, overflow: float) -> float:
        weight = torch.zeros(1, device=device)
        weight.grad = torch.full_like(weight, 4.0)
        # Adam's first step has the same size for any gradient, unless eps is about as large.
        optimizer = kind([weight], lr=1.0, fused=True, **({} if kind is sgd else {"eps": 1.0}))
        optimizer.grad_scale = torch.full((), 4.0, device=device)
        optimizer.found_inf = torch.full((), overflow, device=device)
        optimizer.step()
        return round(weight.item(), 3)

    sgd = torch.optim.SGD
    expected = {sgd: -1.0, torch.optim.Adam: -0.5, torch.optim.AdamW: -0.5}
    try:
        return all(
            (weight_after_step(kind, 0.0), weight_after_step(kind, 1.0)) == (moved, 0.0)
            for kind, moved in expected.items()
        )
    except RuntimeError:  # a release that rejects the scale
        return False
