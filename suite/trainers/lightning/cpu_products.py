"""Which library multiplies PyTorch's fp32 matrices on a CPU.

MKL, the stock one, leaves an AMD processor's AVX-512 unused. PyTorch hands the products to oneDNN
only where it may round them to bf16. Without AMX oneDNN never does, and we check that it does not.
"""

import torch

from suite.hardware import cpu

_MOST_ERROR = 1e-3  # of a sum of 256 products: about 1e-5 in fp32, and 0.1 from bf16 operands


def choose_library(isa: str | None, kernels: str = "tuned") -> str:
    """Sets the faster fp32 library for this process, and returns "onednn" or "stock"."""
    gains = kernels == "tuned" and cpu.is_amd_with_avx512(isa=isa)
    use_onednn(gains)
    if gains and _keeps_fp32():
        return "onednn"
    use_onednn(False)
    return "stock"


def use_onednn(is_used: bool) -> None:
    """Sends this process's fp32 matrix products to oneDNN, or back to the stock library."""
    torch.backends.mkldnn.matmul.fp32_precision = "bf16" if is_used else "none"  # type: ignore[attr-defined]


def _keeps_fp32() -> bool:
    matrix = torch.randn(256, 256, generator=torch.Generator().manual_seed(0))
    return float((matrix @ matrix - matrix.double() @ matrix.double()).abs().max()) < _MOST_ERROR
