"""Finds the devices that a trial asked for, or says why they are not here."""

import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from suite.core.device import PRECISION_FACTS
from suite.core.errors import Unsupported
from suite.core.spec import Device, TrialSpec
from suite.hardware import catalog, cpu, numa, vendors
from suite.hardware.cards import Card, pick
from suite.hardware.sparse import check_sparse_training


def place(spec: TrialSpec, config_dir: Path | None = None) -> TrialSpec:
    """The spec with its device and system label filled in."""
    device = find_device(spec, config_dir)
    return replace(spec, device=device, system=spec.system or system_label(device))


def find_device(spec: TrialSpec, config_dir: Path | None = None) -> Device:
    """The requested device, with the ids of `spec.devices` cards of one variant."""
    entry = catalog.entries(config_dir).get(spec.hw)  # refuses a faulty file before it is used
    check_supported(entry)
    if spec.hw == "cpu" or (
        spec.hw == "auto" and spec.framework == "slide" and not spec.device_ids
    ):
        if spec.device_ids:
            raise Unsupported("device_ids picks a GPU, but hw=cpu. Leave one of them out.")
        return _cpu_for(spec)
    cards = vendors.visible_cards(entry.kind if entry else None)
    if spec.device_ids:
        candidates = _picked(spec, cards)
    elif spec.hw == "auto":
        # An old card that only drives the display is passed over.
        candidates = [card for card in cards if not _is_retired(card, config_dir)] or cards
    elif not (candidates := [c for c in cards if catalog.matches(spec.hw_patterns, c.name)]):
        raise _absent(spec, "on this machine", cards)
    if not candidates:
        return _cpu_for(spec)
    chosen = _of_one_variant(spec, candidates, cards)
    check_supported(catalog.entry_for(chosen[0].name, config_dir))
    vendors.vendor_of(chosen[0].kind).check_group(spec, chosen)
    bound_to = numa.nodes_of(spec, chosen) if spec.tuning.numa else []
    return replace(_accelerator(chosen, config_dir), numa_nodes=bound_to)


def check_supported(entry: catalog.DeviceFacts | None) -> None:
    """Refuses a device on which current frameworks cannot train."""
    if entry and entry.retired:
        raise Unsupported(
            f"{entry.retired}, so hw={entry.id} serves only prices and imported results. Choose "
            "another device, or type hw=cpu."
        )


def check_request_fits(spec: TrialSpec) -> None:
    """Refuses a precision or a thread count that the device would only pretend to have."""
    device = spec.found_device
    ranks = spec.devices if device.kind == "cpu" else 1
    if spec.threads and spec.threads * ranks > len(cpu.allowed_cpus()):
        each = f" for each of {ranks} ranks" if ranks > 1 else ""
        raise Unsupported(
            f"threads={spec.threads}{each}, but only {len(cpu.allowed_cpus())} CPUs are here."
        )
    if spec.isa and device.kind != "cpu":
        raise Unsupported(
            f"isa={spec.isa} caps a CPU, but the device is {device.name}. Add hw=cpu, or leave isa out."
        )
    if PRECISION_FACTS[spec.precision].has_fp8_products and spec.framework != "lightning":
        raise Unsupported("precision=fp8 comes from torchao. Type framework=lightning, or bf16.")
    if spec.layout == "channels_first" and spec.framework == "keras":
        raise Unsupported("The Keras networks are channels-last. Leave layout out.")
    if spec.framework == "keras" and spec.isa == "sse41":
        raise Unsupported(
            "TensorFlow is built for AVX, and its oneDNN has no SSE4.1 kernels. Type isa=avx2, or framework=lightning."
        )
    if spec.tuning.numa and device.kind == "cpu":
        raise numa.refusal("it binds a worker to its accelerator's node, and the device is a CPU")
    vendors.vendor_of(device.kind).check_request(spec)
    check_sparse_training(spec)
    can_emulate = not PRECISION_FACTS[spec.precision].allows_tf32
    if spec.precision in device.native_precisions or (spec.allow_emulated and can_emulate):
        return
    native = " or ".join(f"precision={name}" for name in device.native_precisions)
    emulate = ", or add precision.allow_emulated=true to time its emulation" if can_emulate else ""
    capped = f" under isa={spec.isa}" if spec.isa else ""
    raise Unsupported(
        f"{device.name} has no native {spec.precision}{capped}. Type {native}{emulate}."
    )


def cpu_device(isa: str | None = None) -> Device:
    """This machine's processor, with the precisions that the cap `isa` leaves it."""
    return Device(
        "cpu", cpu.name(), "cpu", cpu.native_precisions(isa=isa), round(cpu.memory_gb(), 1)
    )


def _cpu_for(spec: TrialSpec) -> Device:
    if spec.devices > 1 and spec.devices > (cores := cpu.usable_cores()):
        raise Unsupported(
            f"devices={spec.devices} needs a core for each rank, but {cpu.name()} has {cores} "
            f"usable here. Type devices={cores} or fewer."
        )
    if spec.isa and spec.isa not in (reached := cpu.instruction_sets()):
        lower = (
            f"Type isa={reached[-1]} or lower" if reached else "The caps are for x86; leave isa out"
        )
        raise Unsupported(f"{cpu.name()} does not have {spec.isa}. {lower}.")
    return cpu_device(spec.isa)


def _is_retired(card: Card, config_dir: Path | None) -> bool:
    entry = catalog.entry_for(card.name, config_dir)
    return bool(entry and entry.retired)


def _picked(spec: TrialSpec, cards: list[Card]) -> list[Card]:
    picked: list[Card] = []
    for wanted in spec.device_ids or []:
        if (card := pick(cards, wanted)) is None:
            raise Unsupported(f"There is no device {wanted} here. {_found(cards)}")
        if spec.hw != "auto" and not catalog.matches(spec.hw_patterns, card.name):
            raise _absent(spec, f"device {wanted}", cards)
        if card in picked:
            raise Unsupported(f"device_ids names device {wanted} twice. Name each device once.")
        picked.append(card)
    return picked[: spec.devices]


def _of_one_variant(spec: TrialSpec, candidates: list[Card], cards: list[Card]) -> list[Card]:
    """Picks cards that are alike. A mix would run at the slowest one's pace, under one name."""
    alike = defaultdict(list)
    for card in candidates:
        # ECC takes a little of some cards' memory.
        alike[card.name, round(card.memory_gb or 0), card.power_limit_w].append(card)
    for group in alike.values():
        if len(group) >= spec.devices:
            return group[: spec.devices]
    most = max(alike.values(), key=len)
    where = "device_ids names" if spec.device_ids else "this machine has"
    raise Unsupported(
        f"devices={spec.devices} needs so many of one variant and power limit, but {where} "
        f"{len(most)} {most[0].name}. {_found(cards)} Type devices={len(most)} or fewer."
    )


def _accelerator(chosen: list[Card], config_dir: Path | None) -> Device:
    card = chosen[0]
    entry = catalog.entry_for(card.name, config_dir)
    variant = entry.variant_named(card.name) if entry and not card.is_slice else None
    listed = entry.precisions if entry else []
    return Device(
        kind=card.kind,
        name=card.name,
        hw=catalog.hw_label(card.name, config_dir),
        native_precisions=card.native_precisions or listed or ["fp32", "bf16"],
        memory_gb=card.memory_gb,
        uuid=card.id if card.kind == "cuda" else None,
        card_uuid=card.board if card.kind == "cuda" else None,
        power_limit_w=card.power_limit_w,
        peak_tflops=variant.peak_tflops if variant else {},
        ids=[each.id for each in chosen],
    )


def system_label(device: Device) -> str:
    """The default of `system`: the device, its power limit, and the host's processor and cores."""
    if device.kind == "mps":  # one chip, whose memory is the machine's
        return f"{device.name}, {device.memory_gb or 0:.0f} GB, {cpu.usable_cores()} cores"
    host = f"{cpu.name()}, {cpu.usable_cores()} cores"
    if device.kind == "cpu":
        return host
    limit = f" at {device.power_limit_w:.0f} W" if device.power_limit_w else ""
    return f"{device.name}{limit}, {host}"


def _absent(spec: TrialSpec, where: str, cards: list[Card]) -> Unsupported:
    return Unsupported(
        f"hw={spec.hw} is not {where}. {_found(cards)} Type hw=auto to use what is here."
    )


def _found(cards: list[Card]) -> str:
    named = ", ".join(f"{card.name} (device {number})" for number, card in enumerate(cards))
    names = [name for vendor in vendors.all_vendors() for name in vendor.masks]
    masks = " ".join(f"{name}='{os.environ[name]}'" for name in names if name in os.environ)
    none = "no NVIDIA GPU, nor any other accelerator, for PyTorch or TensorFlow"
    return f"Found: {named or none}{masks and f' under {masks}'}; CPU {cpu.name()}."
