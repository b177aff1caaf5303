"""Checks that PyTorch really has the trial's device, and sets it up for the trial's precision."""

import platform

import torch
import torchvision

from suite.core.device import PRECISION_FACTS
from suite.core.observed import Found
from suite.core.spec import TrialSpec
from suite.trainers.lightning import cpu_products
from suite.trainers.lightning.backends import backend_class
from suite.trainers.lightning.library import pl
from suite.trainers.tuning import check_tuning


def claim_device(spec: TrialSpec, threads: int) -> Found:
    """Checks the device, sets threads and precision switches, and returns facts for `observed`."""
    check_tuning(spec)
    torch.set_num_threads(threads)
    found = backend_class(spec).claim(spec)
    allow_tf32 = PRECISION_FACTS[spec.precision].allows_tf32
    torch.backends.cuda.matmul.allow_tf32 = allow_tf32
    torch.backends.cudnn.allow_tf32 = allow_tf32
    torch.backends.cudnn.benchmark = True
    # Where attention cannot be fused, as with dropout on a CPU, it would leave the trial's precision.
    torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp(True)
    if spec.found_device.kind == "cpu":
        found["cpu_products"] = cpu_products.choose_library(spec.isa, spec.kernels)
    libraries = {
        "python": platform.python_version(),
        "torch": torch.__version__,
        "torchvision": torchvision.__version__,
        "lightning": pl.__version__,
        **found.get("libraries", {}),
    }
    return {"device_name": spec.found_device.name, **found, "libraries": libraries}


def tf32_switches() -> dict[str, bool]:
    """Whether PyTorch now allows TF32 in matrix products and in convolutions."""
    return {
        "matmul": torch.backends.cuda.matmul.allow_tf32,
        "conv": torch.backends.cudnn.allow_tf32,
    }
