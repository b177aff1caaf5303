"""Memory and time of a trial that has not run. Estimates, for planning only."""

from dataclasses import dataclass

from suite.core.device import PRECISION_FACTS
from suite.core.spec import TrialSpec
from suite.core.units import BYTES_PER_GB

Range = tuple[float, float]


@dataclass(frozen=True)
class Footprint:
    """Of one network in fp32. Bytes and FLOPs are per sample of a training step."""

    params: float
    trainable_params: float
    flops: float
    saved_bytes: float  # kept for the backward pass
    copied_bytes: float  # the part of that which only PyTorch keeps: its ReLU6 saves a copy
    largest_bytes: float  # the largest output of a layer
    output_bytes: float  # every layer's output


@dataclass(frozen=True)
class Machine:
    on_cpu: bool
    peak_tflops: dict[str, float]
    bandwidth_gb_s: float | None


@dataclass(slots=True)
class PlannedCell:
    """One cell on one variant of its device. Every figure is an estimate."""

    command: str
    model: str
    dataset: str
    framework: str
    hw: str
    device: str | None
    precision: str
    protocol: str
    batch_size: int | None  # None when a search will choose it
    repeats: int
    valid: bool = True
    reason: str | None = None
    memory_gb: float | None = None
    device_memory_gb: float | None = None
    fits: bool | None = None
    throughput: Range | None = None
    time_s: Range | None = None  # of all its repeats
    cost_usd: Range | None = None
    price_source: str | None = None
    algorithm: str | None = None  # of a softmax that is not the full one


@dataclass(frozen=True)
class Plan:
    cells: list[PlannedCell]
    time_s: Range | None  # None while any valid cell's is unknown
    cost_usd: Range | None


def total(cells: list[PlannedCell], name: str) -> Range | None:
    """A cell runs on one variant of its device, so it adds the widest range over those."""
    by_command: dict[str, list[Range]] = {}
    for cell in (cell for cell in cells if cell.valid):
        if (values := getattr(cell, name)) is None:
            return None
        by_command.setdefault(cell.command, []).append(values)
    lows = [min(low for low, _ in ranges) for ranges in by_command.values()]
    highs = [max(high for _, high in ranges) for ranges in by_command.values()]
    return (sum(lows), sum(highs)) if lows else None


# Fitted to peaks measured on a CPU (scripts/bench plan): the loaded framework in GB, then the factor
# by which its allocator's waste multiplies the saved tensors.
_CPU_MEMORY = {"lightning": (0.85, 1.1), "keras": (0.93, 1.15)}
_GPU_CONTEXT_GB = 0.6
_TENSORS_IN_FLIGHT = 4
# A step costs its FLOPs at the peak, plus this many passes over its layers' outputs at the memory's
# bandwidth. The two ends bracket Lambda's published ResNet-50 rates on the V100, A100 and H100.
_FAST = {"flops": 1.0, "passes": 5, "least_step_s": 0.0005}
_SLOW = {"flops": 1.6, "passes": 24, "least_step_s": 0.03}
_START_S = (8, 40)
_COMPILE_S = (20, 300)


def _narrowing(spec: TrialSpec) -> float:
    return PRECISION_FACTS[spec.precision].value_bytes / 4


def memory_gb(spec: TrialSpec, footprint: Footprint, on_cpu: bool) -> float:
    base_gb, held = (
        _CPU_MEMORY.get(spec.framework, (1.0, 1.0)) if on_cpu else (_GPU_CONTEXT_GB, 1.0)
    )
    optimizer_slots = 1 if spec.recipe.optimizer in ("sgd", "lars") else 2
    weights = 4 * (footprint.params + footprint.trainable_params * (1 + optimizer_slots))
    saved = footprint.saved_bytes - (footprint.copied_bytes if spec.framework == "keras" else 0)
    per_sample = held * saved + _TENSORS_IN_FLIGHT * footprint.largest_bytes
    activations = per_sample * _narrowing(spec) * spec.batch_size / spec.accumulate / spec.ranks
    return base_gb + (weights + activations) / BYTES_PER_GB


def throughput(spec: TrialSpec, footprint: Footprint, machine: Machine) -> Range | None:
    """Samples per second, slowest first, if the loader keeps up."""
    if not (peak := machine.peak_tflops.get(spec.precision)) or not machine.bandwidth_gb_s:
        return None
    compute_s = footprint.flops / (peak * 1e12)
    pass_s = footprint.output_bytes * _narrowing(spec) / (machine.bandwidth_gb_s * 1e9)
    slow, fast = (
        1
        / max(
            end["flops"] * compute_s + end["passes"] * pass_s, end["least_step_s"] / spec.batch_size
        )
        for end in (_SLOW, _FAST)
    )
    # Several devices do at best as much each as one alone, and at worst no more in all.
    return slow, fast * spec.ranks


def duration_s(spec: TrialSpec, rates: Range, on_cpu: bool) -> Range:
    """Of the whole trial, shortest first. A full one is taken to its recipe's end."""
    protocol, data = spec.protocol, spec.prepared
    compiles = not on_cpu if spec.compile is None else spec.compile
    ends = []
    for end, rate in enumerate(reversed(rates)):
        step_s = spec.batch_size / rate
        if protocol.name == "full":
            evaluations = spec.recipe.epochs / spec.recipe.eval_every_epochs
            # A forward pass is about a third of a training step.
            seconds = spec.recipe_steps * step_s + evaluations * data.eval_samples / rate / 3
        elif protocol.steps:
            seconds = protocol.steps * step_s
        else:
            seconds = (protocol.min_time_s, protocol.max_time_s or 10 * protocol.min_time_s)[end]
        seconds = min(seconds, protocol.max_time_s or seconds)
        ends.append(_START_S[end] + compiles * _COMPILE_S[end] + seconds + 2 * step_s)
    return ends[0], ends[1]
