"""NVIDIA cards as the driver reports them, through NVML and without any framework."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pynvml

from suite.core.errors import Unsupported
from suite.core.units import BYTES_PER_GB

_DEVICE_NODES = Path("/dev")


@dataclass(frozen=True)
class Card:
    index: int  # as nvidia-smi numbers it
    name: str
    uuid: str
    card_uuid: str  # differs from uuid for a MIG slice
    capability: tuple[int, int]
    memory_gb: float | None
    power_limit_w: float | None
    default_power_limit_w: float | None


def ask(function: str, *arguments: Any) -> Any:
    """An NVML answer, or None where this card or driver has none."""
    try:
        return getattr(pynvml, function)(*arguments)
    except pynvml.NVMLError:
        return None


def handle_of(uuid: str) -> Any:
    return pynvml.nvmlDeviceGetHandleByUUID(uuid)


def _watts(milliwatts: int | None) -> float | None:
    return None if milliwatts is None else milliwatts / 1000


def _memory_gb(handle: Any) -> float | None:
    memory = ask("nvmlDeviceGetMemoryInfo", handle)
    return None if memory is None else round(memory.total / BYTES_PER_GB, 1)


def _card_or_slices(index: int) -> list[Card]:
    handle = ask("nvmlDeviceGetHandleByIndex", index)
    if handle is None:  # hidden from this job by its cgroup
        return []
    uuid = pynvml.nvmlDeviceGetUUID(handle)
    major, minor = pynvml.nvmlDeviceGetCudaComputeCapability(handle)
    card = Card(
        index=index,
        name=pynvml.nvmlDeviceGetName(handle),
        uuid=uuid,
        card_uuid=uuid,
        capability=(major, minor),
        memory_gb=_memory_gb(handle),
        power_limit_w=_watts(ask("nvmlDeviceGetEnforcedPowerLimit", handle)),
        default_power_limit_w=_watts(ask("nvmlDeviceGetPowerManagementDefaultLimit", handle)),
    )
    if not (ask("nvmlDeviceGetMigMode", handle) or [0])[0]:
        return [card]
    places = range(pynvml.nvmlDeviceGetMaxMigDeviceCount(handle))
    slices = [ask("nvmlDeviceGetMigDeviceHandleByIndex", handle, place) for place in places]
    return [
        replace(
            card,
            name=ask("nvmlDeviceGetName", part) or f"{card.name} MIG",
            uuid=pynvml.nvmlDeviceGetUUID(part),
            memory_gb=_memory_gb(part),
        )
        for part in slices
        if part is not None
    ]


def all_cards() -> list[Card]:
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError as error:
        if any(_DEVICE_NODES.glob("nvidia[0-9]*")):
            raise Unsupported(
                f"This machine has an NVIDIA GPU, but its driver does not answer ({error}). "
                "Mend the driver until nvidia-smi works, or type hw=cpu."
            ) from None
        return []
    count = pynvml.nvmlDeviceGetCount()
    cards = [card for index in range(count) for card in _card_or_slices(index)]
    if count and not cards:
        raise Unsupported(
            "The driver lists a GPU, but none can be used: it is hidden from this job, or in MIG "
            "mode without an instance. Mend that, or type hw=cpu."
        )
    return cards


def pick(cards: list[Card], wanted: str) -> Card | None:
    """The card with this position in the list, or with a UUID that starts so."""
    if wanted.isdigit():
        return cards[int(wanted)] if int(wanted) < len(cards) else None
    return next((card for card in cards if wanted and card.uuid.startswith(wanted)), None)


def visible_cards() -> list[Card]:
    """Follows CUDA_VISIBLE_DEVICES as CUDA does: the list ends at the first entry it cannot find."""
    cards = all_cards()
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return cards
    visible = []
    for wanted in listed.split(","):
        if (card := pick(cards, wanted.strip())) is None:
            break
        visible.append(card)
    return visible


def process_ids(card_uuid: str) -> list[int]:
    processes = ask("nvmlDeviceGetComputeRunningProcesses", handle_of(card_uuid))
    return [process.pid for process in processes or []]


def pcie_link(card_uuid: str) -> dict[str, int | None]:
    handle = handle_of(card_uuid)
    return {
        "generation": ask("nvmlDeviceGetCurrPcieLinkGeneration", handle),
        "max_generation": ask("nvmlDeviceGetMaxPcieLinkGeneration", handle),
        "width": ask("nvmlDeviceGetCurrPcieLinkWidth", handle),
        "max_width": ask("nvmlDeviceGetMaxPcieLinkWidth", handle),
    }


def driver_version() -> str | None:
    version: str | None = ask("nvmlSystemGetDriverVersion")
    return version
