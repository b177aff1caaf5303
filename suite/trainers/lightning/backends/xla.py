"""TPUs, through PyTorch/XLA under Lightning's XLA accelerator.

Each rank is a process with one chip. Lightning's XLAStrategy would start the ranks itself, so every
rank runs the single-device strategy, and gradients are averaged inside the step's graph.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch

from suite.core.device import PRECISION_FACTS
from suite.core.errors import Unsupported
from suite.core.observed import Found
from suite.core.ranks import local_process_number
from suite.core.spec import TrialSpec
from suite.trainers.lightning.backends.base import Backend, require_data_parallel
from suite.trainers.lightning.library import pl

try:
    import torch_xla
    import torch_xla.backends
    import torch_xla.core.xla_model as xm
    from torch_xla._internal import pjrt
except ImportError as error:
    raise Unsupported(
        f"PyTorch/XLA cannot be imported ({error}). Run scripts/setup, or point framework.python at "
        "an environment with torch_xla[tpu] and the PyTorch of the same version."
    ) from error

# XLA compiles a rate of exactly 0 into the graph, so the first real step would compile again.
_NEGLIGIBLE_LR = 1e-30


class _Precision(pl.plugins.XLAPrecision):
    """Autocasts to bf16 over fp32 weights, and averages the ranks' gradients.

    Lightning's own plugin offers bf16 only for the weights too, which is another recipe.
    """

    def __init__(self, spec: TrialSpec) -> None:
        super().__init__("32-true")
        self._is_mixed = PRECISION_FACTS[spec.precision].is_mixed
        self._clips = bool(spec.recipe.clip_norm)

    @contextmanager
    def forward_context(self) -> Iterator[None]:
        torch_xla.sync()  # or what the recorder did since the last step would make this a new graph
        # With the cache, a second evaluation batch would be another graph than the first.
        with torch.autocast("xla", torch.bfloat16, enabled=self._is_mixed, cache_enabled=False):
            yield

    def post_backward(self, tensor: torch.Tensor, module: Any) -> torch.Tensor:
        if self._clips:  # it is the ranks' mean that is clipped
            for optimizer in module.trainer.optimizers:
                xm.reduce_gradients(optimizer)
        return super().post_backward(tensor, module)

    def optimizer_step(self, optimizer: Any, model: Any, closure: Any, **options: Any) -> Any:  # type: ignore[override]
        """Steps without Lightning's break in the graph, so that a whole step is one graph."""
        if not self._clips:
            xm.reduce_gradients(optimizer)
        for group in optimizer.param_groups:
            group["lr"] = group["lr"] or _NEGLIGIBLE_LR
        return optimizer.step(closure=closure, **options)


class XlaBackend(Backend):
    """Trains on one TPU chip per process. XLA compiles and runs each step when it ends."""

    fuses_optimizer = False
    prefers_channels_last = False  # XLA chooses the layouts

    @classmethod
    def claim(cls, spec: TrialSpec) -> Found:
        require_data_parallel(spec)
        name, rank = spec.found_device.name, local_process_number()
        os.environ["TPU_VISIBLE_CHIPS"] = spec.found_device.ids[rank]
        try:
            if spec.ranks > 1:
                pjrt.initialize_multiprocess(rank, spec.devices)
            else:
                pjrt.initialize_singleprocess()
        except RuntimeError as error:
            raise Unsupported(
                f"This machine has {name}, but PyTorch/XLA cannot open it ({str(error)[:200]}). "
                "Stop whatever else holds the chip, and check that libtpu is installed."
            ) from error
        if (hardware := xm.xla_device_hw(torch_xla.device())) != "TPU":
            raise Unsupported(
                f"This machine has {name}, but PyTorch/XLA runs on the {hardware}. Run: pip install 'torch_xla[tpu]'"
            )
        # By default a TPU rounds the inputs of an fp32 product to bf16.
        torch_xla.backends.set_mat_mul_precision(
            "default" if PRECISION_FACTS[spec.precision].is_mixed else "highest"
        )
        return {
            "memory_scope": "the chip's peak, compilation included",
            "libraries": {"torch_xla": torch_xla.__version__},
        }

    def find_device(self) -> torch.device:
        device: torch.device = torch_xla.device()
        return device

    def trainer_arguments(self) -> dict[str, Any]:
        strategy = pl.strategies.SingleDeviceXLAStrategy(self.device)
        return {"accelerator": "tpu", "devices": 1, "strategy": strategy}

    def precision_plugins(self, scaler: torch.amp.GradScaler | None) -> list[Any]:
        return [_Precision(self.spec)]

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return function  # XLA compiles whatever was traced at the end of each step

    def end_step(self) -> None:
        torch_xla.sync()

    def sync(self) -> None:
        torch_xla.sync()
        xm.wait_device_ops()

    def peak_memory_bytes(self) -> int | None:
        """The chip's peak memory, compilation included, since it is never reset."""
        return int(xm.get_memory_info(self.device)["peak_bytes_used"])
