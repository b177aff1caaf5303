"""The device under test, as PyTorch sees it, and the size of the workloads that suit it."""

import json
import subprocess
import sys
from dataclasses import dataclass

_ASK_TORCH = """
import json, torch
found = None
if torch.cuda.is_available():
    card = torch.cuda.get_device_properties(0)
    found = {
        "name": card.name,
        "kind": "rocm" if torch.version.hip else "cuda",
        "count": torch.cuda.device_count(),
        "memory_gb": card.total_memory / 2**30,
        "capability": card.major,
        "uuid": f"GPU-{card.uuid}",
        "capability_minor": card.minor,
    }
print(json.dumps(found))
"""
_ASK_LIMIT_S = 240


@dataclass(frozen=True)
class Machine:
    """The first visible GPU. The defaults describe a rehearsal on the CPU."""

    name: str = "CPU (rehearsal)"
    kind: str = "cpu"
    count: int = 1
    memory_gb: float = 0
    capability: int = 0  # the major number of NVIDIA's compute capability
    uuid: str = ""
    capability_minor: int = 0

    @property
    def is_gpu(self) -> bool:
        return self.kind != "cpu"

    @property
    def has_fp8(self) -> bool:
        """From NVIDIA's Ada on. AMD's CDNA 3 is gfx94x, which PyTorch gives as 9.4."""
        capability = (self.capability, self.capability_minor)
        if self.kind == "rocm":
            return (9, 4) <= capability < (10, 0) or capability >= (12, 0)
        return capability >= (8, 9)

    @property
    def precisions(self) -> tuple[str, ...]:
        """Those that the device has. The first is the one in which most cases train."""
        if self.kind == "cuda":
            return ("fp16", "fp32", "bf16", "tf32") if self.capability >= 8 else ("fp16", "fp32")
        return ("fp16", "fp32", "bf16") if self.is_gpu else ("fp32",)


class NoGpu(Exception):
    """The message says why PyTorch offers none."""


def find_gpu() -> Machine:
    """Asks in a child process, since a CUDA context in this one would disturb every trial."""
    command = [sys.executable, "-c", _ASK_TORCH]
    try:
        output = subprocess.check_output(command, text=True, timeout=_ASK_LIMIT_S)
    except subprocess.TimeoutExpired:
        raise NoGpu(f"PyTorch did not find the GPU within {_ASK_LIMIT_S} s") from None
    except subprocess.CalledProcessError:
        raise NoGpu(f"PyTorch does not start in {sys.executable}") from None
    if not (found := json.loads(output.splitlines()[-1])):
        raise NoGpu("PyTorch sees no GPU")
    return Machine(**found)
