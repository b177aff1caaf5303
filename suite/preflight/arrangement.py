"""How a cell would run in a device's memory, and the smallest change that would let it."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from suite.config.batch import fewest_parts, with_batch_times
from suite.core.spec import TrialSpec
from suite.preflight.step import USABLE_MEMORY_SHARE, Step
from suite.summary.faults import with_less_memory

_DEVICE_COUNTS = (2, 4, 8)  # that one machine may have
_SHARDING_KINDS = ("cuda", "rocm")
_LAYOUT_KINDS = ("cpu", "cuda")  # where layout=auto is channels-last


def step_of(spec: TrialSpec) -> Step:
    """The layout of one optimizer step. `spec` must have its device."""
    is_last = spec.layout == "auto" and spec.found_device.kind in _LAYOUT_KINDS
    return Step(
        spec.precision,
        micro_batch=spec.batch_size / spec.accumulate / spec.ranks,
        parts=spec.accumulate,
        devices=spec.ranks,
        nodes=spec.nodes,
        optimizer_slots=1 if spec.recipe.optimizer in ("sgd", "lars") else 2,
        framework=spec.framework,
        is_compiled=spec.compiles,
        is_channels_last=is_last or spec.layout == "channels_last",
        is_sharded=spec.is_sharded,
        is_quantised=spec.model.method == "qlora",
    )


def usable_memory_gb(spec: TrialSpec) -> float | None:
    """What one rank may fill; None if the device's memory is unknown."""
    device = spec.found_device
    if not device.memory_gb:
        return None
    if device.kind == "cpu":  # its ranks share one memory
        return spec.memory_limit_gb or USABLE_MEMORY_SHARE * device.memory_gb / spec.devices
    return USABLE_MEMORY_SHARE * device.memory_gb


def can_checkpoint(spec: TrialSpec) -> bool:
    """Whether its network can compute activations again instead of keeping them."""
    return spec.model.method is not None


def as_run(spec: TrialSpec, fits: Callable[[TrialSpec], bool]) -> TrialSpec | None:
    """The spec that a trial ends up with, as it retries with less memory. None if nothing fits."""
    attempt: TrialSpec | None = spec
    while attempt and not fits(attempt):
        attempt = with_less_memory(attempt)
    return attempt


def changes(spec: TrialSpec) -> Iterator[tuple[str, TrialSpec]]:
    """What the user could type to need less memory, mildest first, each with the spec it gives."""
    typed = []
    if not spec.accumulate_to_fit:
        typed.append("accumulate=auto")
        spec = replace(spec, accumulate_to_fit=True)
        yield " ".join(typed), spec
    if can_checkpoint(spec) and spec.activation_checkpointing is False:
        typed.append("recipe.activation_checkpointing=auto")
        spec = replace(spec, activation_checkpointing=None)
        yield " ".join(typed), spec
    if spec.framework != "lightning":
        return
    if spec.model.method == "lora":
        quantised = replace(spec, model=replace(spec.model, method="qlora"))
        yield " ".join([*typed, "method=qlora"]), quantised
    for devices in _DEVICE_COUNTS if spec.found_device.kind in _SHARDING_KINDS else ():
        if devices > spec.devices or (devices == spec.devices and spec.strategy != "fsdp"):
            words, sharded = _on_devices(spec, devices)
            yield " ".join([*typed, *words]), sharded


def _on_devices(spec: TrialSpec, devices: int) -> tuple[list[str], TrialSpec]:
    words, ranks = [f"devices={devices}", "strategy=fsdp"], devices * spec.nodes
    part = spec.divisible_batch // spec.accumulate
    sharded = replace(spec, devices=devices, strategy="fsdp")
    if spec.scaling == "weak" or (spec.batch_tokens or spec.batch_size) % ranks:
        # Each device takes the batch that was typed.
        growth = ranks // spec.ranks if spec.scaling == "weak" else ranks
        sharded = with_batch_times(sharded, growth)
        words += ["scaling=weak"] * (spec.scaling != "weak")
    return words, replace(sharded, accumulate=fewest_parts(sharded.divisible_batch, part))
