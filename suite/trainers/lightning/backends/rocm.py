"""AMD's GPUs, which PyTorch's ROCm build presents as CUDA devices."""

import os

import torch

from suite.core.errors import Unsupported
from suite.core.observed import Found
from suite.core.spec import TrialSpec
from suite.trainers.lightning.backends.cuda import CudaBackend

_INSTALL = (
    "Run scripts/setup, or: pip install --force-reinstall torch torchvision "
    "--index-url https://download.pytorch.org/whl/rocm7.2"
)


class RocmBackend(CudaBackend):
    """The CUDA backend, with ROCm's checks of the build and its choice of memory layout."""

    # The supervisor sets this variable by the card and the network. Without it, MIOpen would
    # transpose channels-last tensors.
    prefers_channels_last = os.environ.get("PYTORCH_MIOPEN_SUGGEST_NHWC") == "1"

    @classmethod
    def claim(cls, spec: TrialSpec) -> Found:
        name, build = spec.found_device.name, f"PyTorch {torch.__version__}"
        if torch.version.hip is None:
            raise Unsupported(
                f"The driver has {name}, but {build} is built without ROCm. {_INSTALL}"
            )
        if not torch.cuda.is_available():
            raise Unsupported(
                f"The driver has {name}, but {build} cannot open it. Join the groups render and "
                "video, or give the container /dev/kfd and /dev/dri."
            )
        architecture = torch.cuda.get_device_properties(0).gcnArchName.partition(":")[0]
        built_for = [target.partition(":")[0] for target in torch.cuda.get_arch_list()]
        if architecture not in built_for:
            raise Unsupported(
                f"{build} has no kernels for {name} ({architecture}; built for "
                f"{', '.join(built_for)}). Install AMD's build for that card, or type hw=cpu."
            )
        # The name stays the monitor's: PyTorch calls many cards 'AMD Radeon Graphics'.
        libraries = {"hip": str(torch.version.hip), "miopen": str(torch.backends.cudnn.version())}
        return {"architecture": architecture, "libraries": libraries}
