"""The devices on which a cell is planned: the one that is here, or those of the catalog."""

from pathlib import Path
from typing import NamedTuple

from suite.core.errors import Unsupported
from suite.core.spec import Device, TrialSpec
from suite.hardware import catalog
from suite.hardware.select import find_device, system_label
from suite.preflight.rate import Hardware


class Offer(NamedTuple):
    """A device to plan for, or why there is none."""

    device: Device | None
    hardware: Hardware | None = None  # None for a CPU, and for a device without a file in conf/hw
    system: str | None = None
    absence: str = ""


def offers_for(spec: TrialSpec, config_dir: Path | None) -> list[Offer]:
    """The device that is here, or else every variant of the one named."""
    try:
        device = find_device(spec, config_dir)
    except Unsupported as absent:
        entry = catalog.entries(config_dir).get(spec.hw)
        if not entry or not entry.variants or entry.retired:
            return [Offer(None, absence=str(absent))]
        return [_listed(entry, variant) for variant in entry.variants]
    # A slice of a card has the card's name, but none of its peaks.
    hardware = hardware_named(device.name, config_dir) if device.peak_tflops else None
    return [Offer(device, hardware, system_label(device))]


def every_known(config_dir: Path | None) -> list[Offer]:
    """Every variant in the catalog on which current frameworks can train."""
    entries = (entry for entry in catalog.entries(config_dir).values() if not entry.retired)
    return [_listed(entry, variant) for entry in entries for variant in entry.variants]


def hardware_named(device_name: str, config_dir: Path | None) -> Hardware | None:
    """The data sheet of the whole device that its driver calls so."""
    entry = catalog.entry_for(device_name, config_dir)
    if not entry or "MIG" in device_name or not (variant := entry.variant_named(device_name)):
        return None
    return Hardware.of(variant, entry.kind or "cuda")


def _listed(entry: catalog.DeviceFacts, variant: catalog.Variant) -> Offer:
    kind, peaks = entry.kind or "cuda", variant.peak_tflops
    precisions = entry.precisions or list(peaks)
    device = Device(kind, variant.name, entry.id, precisions, variant.memory_gb, peak_tflops=peaks)
    return Offer(device, Hardware.of(variant, kind), system_label(device))
