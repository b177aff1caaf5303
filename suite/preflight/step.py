"""How a training step is laid out on its devices, and the memory that it needs on each."""

from dataclasses import dataclass
from typing import NamedTuple

from suite.core.footprint import Footprint
from suite.core.units import BYTES_PER_GB

# The share of a device's memory that tensors can fill. The allocator's gaps take the rest.
USABLE_MEMORY_SHARE = 0.9
_BYTES_SAVED_BY_QUANTISING = (16 - 4.13) / 8  # NF4, with its scales
_WEIGHTS_GATHERED = 3  # by FSDP at one time, counted in the largest weight


class _Overhead(NamedTuple):
    """What a trial's peak holds beside its tensors."""

    base_gb: float  # a GPU's context, or on a CPU the loaded framework
    waste: float = 1  # the factor by which the allocator's small gaps multiply the activations
    # How many unused gaps the heap holds, each the size of the largest gradient or weight. Every
    # step frees such blocks. A small allocation then splits the free space, so it cannot be reused.
    large_gaps: int = 0


_ON_GPU = _Overhead(0.6)
# Fitted to the peaks that `scripts/bench plan` measures.
_ON_CPU = {"lightning": _Overhead(0.85, 1.15, 4), "keras": _Overhead(0.93, 1.25, 2)}


@dataclass(frozen=True)
class Step:
    """One optimizer update: `parts` passes over `micro_batch` samples, on each of `devices`."""

    precision: str
    micro_batch: float
    parts: int = 1
    devices: int = 1  # over all nodes
    nodes: int = 1
    optimizer_slots: int = 2  # tensors of state for each weight that trains
    framework: str = "lightning"
    is_compiled: bool = False
    is_channels_last: bool = False
    is_sharded: bool = False
    is_quantised: bool = False

    @property
    def samples(self) -> float:
        """The global batch."""
        return self.micro_batch * self.parts * self.devices


def stored_bytes(footprint: Footprint, step: Step) -> float:
    """Of the whole network's weights."""
    saved = step.is_quantised * footprint.quantisable_params * _BYTES_SAVED_BY_QUANTISING
    return footprint.weight_bytes - saved


def memory_gb(footprint: Footprint, step: Step, on_cpu: bool = False) -> float:
    """The peak on one device. What the compiler might save is not deducted."""
    base_gb, waste, large_gaps = _ON_CPU.get(step.framework, _Overhead(1)) if on_cpu else _ON_GPU
    work, gradients = footprint.of_pass(step.micro_batch), footprint.trainable_bytes
    activations = waste * (work.activation_bytes - work.copied_bytes * (step.framework == "keras"))
    activations += large_gaps * max(work.largest_gradient_bytes, footprint.largest_weight_bytes)
    held = stored_bytes(footprint, step) + step.optimizer_slots * gradients
    if step.is_sharded:
        held = held / step.devices + _WEIGHTS_GATHERED * footprint.largest_weight_bytes
        gradients /= step.devices
    elif step.devices > 1:
        held += gradients  # DDP's buckets
    # Within one backward pass the gradients grow as the activations are freed. A later pass of
    # the same step finds them all there already.
    passing = activations + gradients if step.parts > 1 or on_cpu else max(activations, gradients)
    return base_gb + (held + passing) / BYTES_PER_GB
