"""Finds the device that a trial asked for, or says why it is not here."""

import os
from dataclasses import replace
from pathlib import Path

from suite.core.errors import Unsupported
from suite.core.spec import Device, TrialSpec, native_cuda_precisions
from suite.hardware import catalog, cpu, nvidia


def place(spec: TrialSpec, config_dir: Path | None = None) -> TrialSpec:
    """The spec with its device and system label filled in."""
    device = find_device(spec, config_dir)
    return replace(spec, device=device, system=spec.system or system_label(device))


def find_device(spec: TrialSpec, config_dir: Path | None = None) -> Device:
    if config_dir:
        catalog.entries(config_dir)  # refuses a faulty device file before its patterns are used
    if spec.hw == "cpu":
        if spec.device_ids:
            raise Unsupported("device_ids picks a GPU, but hw=cpu. Leave one of them out.")
        return cpu_device()
    cards = nvidia.visible_cards()
    candidates = cards
    if spec.device_ids:
        if (card := nvidia.pick(cards, spec.device_ids[0])) is None:
            raise Unsupported(f"There is no device {spec.device_ids[0]} here. {_found(cards)}")
        candidates = [card]
    if spec.hw != "auto":
        candidates = [card for card in candidates if catalog.matches(spec.hw_patterns, card.name)]
        if not candidates:
            where = f"device {spec.device_ids[0]}" if spec.device_ids else "on this machine"
            raise Unsupported(
                f"hw={spec.hw} is not {where}. {_found(cards)} Type hw=auto to use what is here."
            )
    return _gpu_device(candidates[0], config_dir) if candidates else cpu_device()


def check_request_fits(spec: TrialSpec) -> None:
    """Refuses a precision or a thread count that the device would only pretend to have."""
    device = spec.found_device
    if spec.threads and spec.threads > len(cpu.allowed_cpus()):
        raise Unsupported(
            f"threads={spec.threads}, but only {len(cpu.allowed_cpus())} CPUs are here."
        )
    if spec.layout == "channels_first" and spec.framework == "keras":
        raise Unsupported("The Keras networks are channels-last. Leave layout out.")
    can_emulate = spec.precision != "tf32"
    if spec.precision in device.native_precisions or (spec.allow_emulated and can_emulate):
        return
    native = " or ".join(f"precision={name}" for name in device.native_precisions)
    emulate = ", or add precision.allow_emulated=true to time its emulation" if can_emulate else ""
    raise Unsupported(f"{device.name} has no native {spec.precision}. Type {native}{emulate}.")


def cpu_device() -> Device:
    return Device("cpu", cpu.name(), "cpu", cpu.native_precisions(), round(cpu.memory_gb(), 1))


def _gpu_device(card: nvidia.Card, config_dir: Path | None) -> Device:
    entry = catalog.entry_for(card.name, config_dir)
    is_whole_card = card.uuid == card.card_uuid
    variant = entry.variant_named(card.name) if entry and is_whole_card else None
    return Device(
        kind="cuda",
        name=card.name,
        hw=catalog.hw_label(card.name, config_dir),
        native_precisions=native_cuda_precisions(card.capability),
        memory_gb=card.memory_gb,
        uuid=card.uuid,
        card_uuid=card.card_uuid,
        power_limit_w=card.power_limit_w,
        peak_tflops=variant.peak_tflops if variant else {},
    )


def system_label(device: Device) -> str:
    host = f"{cpu.name()}, {cpu.usable_cores()} cores"
    if device.kind == "cpu":
        return host
    limit = f" at {device.power_limit_w:.0f} W" if device.power_limit_w else ""
    return f"{device.name}{limit}, {host}"


def _found(cards: list[nvidia.Card]) -> str:
    gpus = ", ".join(f"{card.name} (device {number})" for number, card in enumerate(cards))
    mask = os.environ.get("CUDA_VISIBLE_DEVICES")
    masked = "" if mask is None else f" under CUDA_VISIBLE_DEVICES='{mask}'"
    return f"Found: {gpus or 'no NVIDIA GPU for PyTorch or TensorFlow'}{masked}; CPU {cpu.name()}."
