"""The backend for NVIDIA's GPUs, with checks that PyTorch's build can drive them."""

from collections.abc import Callable
from typing import Any

import torch

from suite.core.errors import Unsupported
from suite.core.observed import Found
from suite.core.ranks import local_process_number
from suite.core.spec import TrialSpec
from suite.trainers.lightning.backends.base import Backend, compile_each_shape
from suite.trainers.tuning import refusal

# The last release with builds for CUDA 12, which older drivers and the V100 need.
CUDA_12_INSTALL = (
    "pip install --force-reinstall torch==2.14.1 torchvision==0.29.1 "
    "--index-url https://download.pytorch.org/whl/cu126"
)
_CURRENT_INSTALL = "pip install --upgrade --force-reinstall torch torchvision"


class CudaBackend(Backend):
    """Trains on the GPU of this process's local rank, with CUDA graphs if they are asked for."""

    @classmethod
    def claim(cls, spec: TrialSpec) -> Found:
        name = _check_cuda(spec.found_device.name)
        libraries = {"cuda": str(torch.version.cuda), "cudnn": str(torch.backends.cudnn.version())}
        return {"device_name": name, "libraries": libraries}

    def find_device(self) -> torch.device:
        device = torch.device("cuda", local_process_number() if self.spec.ranks > 1 else 0)
        torch.cuda.set_device(device)
        return device

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Compiles the function. With `tuning.cuda_graphs`, training passes are also replayed.

        Evaluation is not replayed: it keeps each batch's outputs, which the next replay would
        overwrite.
        """
        plain = super().compile(function)
        if not self.spec.tuning.cuda_graphs:
            return plain
        options = {**self.compiler_options(), "triton.cudagraphs": True}
        graphed = compile_each_shape(function, options=options)
        return lambda *args, **kwargs: (graphed if torch.is_grad_enabled() else plain)(
            *args, **kwargs
        )

    def begin_step(self) -> None:
        if self.spec.tuning.cuda_graphs:
            # The last step's outputs may now be overwritten; those of this step's parts may not.
            torch.compiler.cudagraph_mark_step_begin()

    def observe(self) -> Found:
        """With `tuning.cuda_graphs`, counts the recorded graphs, and refuses if there are none.

        Inductor only logs that it left a graph unrecorded, so we count those that it holds.
        """
        if not self.spec.tuning.cuda_graphs:
            return {}
        from torch._inductor.cudagraph_trees import get_manager

        manager = get_manager(self.device.index, create_if_none_exists=False)
        graphs = list(manager.get_roots()) if manager else []
        for graph in graphs:  # a backward pass is the child of its forward pass
            graphs += [child for children in graph.children.values() for child in children]
        if not graphs:
            cause = "recorded no graph of this model; the worker's log has PyTorch's reason"
            raise refusal("cuda_graphs=true", cause)
        return {"cuda_graphs": len(graphs)}

    def sync(self) -> None:
        torch.cuda.synchronize()

    def busy(self) -> bool:
        return not torch.cuda.current_stream().query()

    def peak_memory_bytes(self) -> int | None:
        return torch.cuda.max_memory_allocated()

    def reset_peak_memory(self) -> None:
        torch.cuda.reset_peak_memory_stats()  # cuDNN's autotuner tries workspaces of any size


def _check_cuda(expected_name: str) -> str:
    build = f"PyTorch {torch.__version__}"
    if torch.version.cuda is None:
        raise Unsupported(
            f"The driver has {expected_name}, but {build} is built without CUDA. "
            f"Run scripts/setup, or: {_CURRENT_INSTALL}"
        )
    if not torch.cuda.is_available():
        raise Unsupported(
            f"The driver has {expected_name}, but {build} (CUDA {torch.version.cuda}) cannot see it. "
            f"CUDA 13 needs driver 580 or later. Update the driver, or run scripts/setup, or: {CUDA_12_INSTALL}"
        )
    capability, built_for = torch.cuda.get_device_capability(0), torch.cuda.get_arch_list()
    if not supports(built_for, capability):
        install = CUDA_12_INSTALL if capability < (7, 5) else _CURRENT_INSTALL
        raise Unsupported(
            f"{build} has no kernels for {expected_name} (compute capability {capability[0]}."
            f"{capability[1]}; built for {', '.join(built_for)}). Run scripts/setup, or: {install}"
        )
    return torch.cuda.get_device_name(0)


def supports(built_for: list[str], capability: tuple[int, int]) -> bool:
    """Whether a build for architectures such as `sm_80` runs on a card of that capability.

    A binary runs on later cards of its own major version. PTX runs on every later card.
    """
    for architecture in built_for:
        kind, _, digits = architecture.partition("_")
        built = divmod(int(digits.rstrip("af")), 10)
        if built <= capability and (kind == "compute" or built[0] == capability[0]):
            return True
    return False
