"""NVIDIA's cards: through NVML, or through `nvidia-smi` where Python cannot load that library."""

from dataclasses import replace
from statistics import fmean
from typing import Any
from xml.etree import ElementTree

import pynvml

from suite.core.device import Device, native_cuda_precisions
from suite.core.errors import Unsupported
from suite.core.spec import TrialSpec
from suite.core.units import BYTES_PER_GB
from suite.hardware import cards
from suite.hardware.cards import Card, Reading, number_in, share_in
from suite.hardware.power import Probe
from suite.hardware.vendor import Vendor

_SM_CLOCK, _MEMORY_CLOCK = 1, 2
_POWER_CAP = 0x4
_SLOWDOWNS = 0x8 | 0x20 | 0x40 | 0x80  # hardware, two kinds of thermal, power brake
# The first came with driver 535, and CUDA 14 removes the second.
_CLOCK_REASONS = (
    "nvmlDeviceGetCurrentClocksEventReasons",
    "nvmlDeviceGetCurrentClocksThrottleReasons",
)
# nvidia-smi's report has no compute capability. An architecture that is not listed counts as Ampere.
_CAPABILITIES = {
    "Kepler": (3, 0),
    "Maxwell": (5, 0),
    "Pascal": (6, 0),
    "Volta": (7, 0),
    "Turing": (7, 5),
    "Ada Lovelace": (8, 9),
    "Hopper": (9, 0),
    "Blackwell": (10, 0),
    "": (0, 0),
}


class Nvidia(Vendor):
    """Cards go by UUID, so that the worker and the energy meter cannot mean different ones."""

    masks = ("CUDA_VISIBLE_DEVICES",)
    power_source = "nvidia-smi power"

    def all_cards(self) -> list[Card]:
        try:
            pynvml.nvmlInit()
        except pynvml.NVMLError as error:
            if _lacks_nvml() and (listed := _smi_cards()):
                return listed
            if any(cards.ROOT.glob("dev/nvidia[0-9]*")):
                raise Unsupported(
                    f"This machine has an NVIDIA GPU, but its driver does not answer ({error}). "
                    "Mend the driver until nvidia-smi works, or type hw=cpu."
                ) from None
            return []
        count = pynvml.nvmlDeviceGetCount()
        found = [card for index in range(count) for card in _card_or_slices(index)]
        if count and not found:
            raise Unsupported(
                "The driver lists a GPU, but none can be used: it is hidden from this job, or in "
                "MIG mode without an instance. Mend that, or type hw=cpu."
            )
        return found

    def visible_cards(self) -> list[Card]:
        return cards.masked(self.all_cards(), *self.masks)

    def check_group(self, spec: TrialSpec, chosen: list[Card]) -> None:
        if chosen[0].is_slice and len(chosen) * spec.nodes > 1:
            raise Unsupported("MIG slices cannot train one model together. Type devices=1 nodes=1.")

    def hiding_variables(self) -> dict[str, str]:
        return {"CUDA_VISIBLE_DEVICES": ""}

    def variables(self, spec: TrialSpec, python: str) -> dict[str, str]:
        device = spec.found_device
        return {"CUDA_VISIBLE_DEVICES": ",".join(device.ids) or device.uuid or ""}

    def pcie_link(self, card: Card) -> dict[str, int | None] | None:
        if _lacks_nvml():
            return None
        handle = _handle(card.board)
        return {
            "generation": _ask("nvmlDeviceGetCurrPcieLinkGeneration", handle),
            "max_generation": _ask("nvmlDeviceGetMaxPcieLinkGeneration", handle),
            "width": _ask("nvmlDeviceGetCurrPcieLinkWidth", handle),
            "max_width": _ask("nvmlDeviceGetMaxPcieLinkWidth", handle),
        }

    def process_ids(self, card: Card) -> list[int] | None:
        return None if _lacks_nvml() else _process_ids(_handle(card.board))

    def readings(self, boards: list[str]) -> dict[str, Reading]:
        return parse_readings(cards.output_of("nvidia-smi", "-q", "-x"))

    def probes(self, device: Device) -> list[Probe]:
        return super().probes(device) if _lacks_nvml() else [NvmlProbe(device)]


VENDOR = Nvidia()


class NvmlProbe(Probe):
    """The trial's cards on this machine, summed. Cards that it does not use are never read."""

    def __init__(self, device: Device) -> None:
        assert device.card_uuid
        is_slice = device.uuid != device.card_uuid
        self._handles = [] if is_slice else [_handle(u) for u in device.ids or [device.card_uuid]]
        self.limit_w = device.power_limit_w and device.power_limit_w * (len(self._handles) or 1)
        self._first_mj = self._sum("nvmlDeviceGetTotalEnergyConsumption")
        self._last: tuple[float, float] | None = None  # seconds and watts
        self._sampled_j: float | None = 0.0
        if is_slice:
            self.detail = "a MIG slice of a shared card has no meter of its own"
        elif self._first_mj is not None:
            self.method, self.detail = "measured", "NVML energy counter"
        elif self._sum("nvmlDeviceGetPowerUsage") is not None:
            self.method, self.detail = "measured", "NVML power, sampled"
        else:
            self.detail = "this card reports neither energy nor power"

    def _sum(self, function: str) -> float | None:
        each = [_ask(function, handle) for handle in self._handles]
        return None if None in each else sum(each)

    def joules(self, now: float) -> float | None:
        if self.method == "unknown":
            return None
        if self._first_mj is not None:
            reading = self._sum("nvmlDeviceGetTotalEnergyConsumption")
            return None if reading is None else (reading - self._first_mj) / 1000
        milliwatts = self._sum("nvmlDeviceGetPowerUsage")
        if milliwatts is None or self._sampled_j is None:
            self._sampled_j = None
            return None
        if self._last:
            self._sampled_j += (now - self._last[0]) * (self._last[1] + milliwatts / 1000) / 2
        self._last = (now, milliwatts / 1000)
        return self._sampled_j

    def _known(self, function: str, *arguments: int) -> list[Any]:
        each = (_ask(function, handle, *arguments) for handle in self._handles)
        return [answer for answer in each if answer is not None]

    def state(self) -> dict[str, Any]:
        """Of several cards, the slowest sets the pace."""
        if not self._handles:
            return {}
        shares = [rates.gpu / 100 for rates in self._known("nvmlDeviceGetUtilizationRates")]
        used_bytes = [memory.used for memory in self._known("nvmlDeviceGetMemoryInfo")]
        offered = (name for name in _CLOCK_REASONS if hasattr(pynvml, name))
        reasons = next(filter(None, map(self._known, offered)), None)
        clock = "nvmlDeviceGetClockInfo"
        return {
            "utilisation": fmean(shares) if shares else None,
            "memory_gb": max(used_bytes) / BYTES_PER_GB if used_bytes else None,
            "sm_clock_mhz": min(self._known(clock, _SM_CLOCK), default=None),
            "memory_clock_mhz": min(self._known(clock, _MEMORY_CLOCK), default=None),
            "power_capped": reasons and any(each & _POWER_CAP for each in reasons),
            "throttled": reasons and any(each & _SLOWDOWNS for each in reasons),
            # Counted, not matched by id: inside a container NVML reports the host's ids.
            "processes": max(len(_process_ids(handle)) for handle in self._handles),
        }


def _ask(function: str, *arguments: Any) -> Any:
    """An NVML answer, or None where this card or driver has none."""
    try:
        return getattr(pynvml, function)(*arguments)
    except pynvml.NVMLError:
        return None


def _lacks_nvml() -> bool:
    """Whether Python cannot find NVML's library, as on NixOS, though nvidia-smi may."""
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError as error:
        return type(error).__name__ == "NVMLError_LibraryNotFound"
    return False


def _handle(uuid: str) -> Any:
    return _ask("nvmlDeviceGetHandleByUUID", uuid)


def _process_ids(handle: Any) -> list[int]:
    return [process.pid for process in _ask("nvmlDeviceGetComputeRunningProcesses", handle) or []]


def _watts(function: str, handle: Any) -> float | None:
    return None if (milliwatts := _ask(function, handle)) is None else milliwatts / 1000


def _memory_gb(handle: Any) -> float | None:
    memory = _ask("nvmlDeviceGetMemoryInfo", handle)
    return None if memory is None else round(memory.total / BYTES_PER_GB, 1)


def _bus(address: str) -> str:
    """The driver writes a PCI domain with eight digits, and sysfs with four or more."""
    return address.lower().lstrip("0").zfill(12) if address else ""


def _card_or_slices(index: int) -> list[Card]:
    handle = _ask("nvmlDeviceGetHandleByIndex", index)
    if handle is None:  # hidden from this job by its cgroup
        return []
    uuid, pci = pynvml.nvmlDeviceGetUUID(handle), _ask("nvmlDeviceGetPciInfo", handle)
    major, minor = pynvml.nvmlDeviceGetCudaComputeCapability(handle)
    card = Card(
        kind="cuda",
        index=index,
        name=pynvml.nvmlDeviceGetName(handle),
        id=uuid,
        board=uuid,
        native_precisions=native_cuda_precisions((major, minor)),
        memory_gb=_memory_gb(handle),
        power_limit_w=_watts("nvmlDeviceGetEnforcedPowerLimit", handle),
        default_power_limit_w=_watts("nvmlDeviceGetPowerManagementDefaultLimit", handle),
        bus=_bus(pci.busId) if pci else "",
        driver=_ask("nvmlSystemGetDriverVersion"),
    )
    if not (_ask("nvmlDeviceGetMigMode", handle) or [0])[0]:
        return [card]
    places = range(pynvml.nvmlDeviceGetMaxMigDeviceCount(handle))
    slices = [_ask("nvmlDeviceGetMigDeviceHandleByIndex", handle, place) for place in places]
    return [
        replace(
            card,
            name=_ask("nvmlDeviceGetName", part) or f"{card.name} MIG {_memory_gb(part)} GB",
            is_slice=True,
            id=pynvml.nvmlDeviceGetUUID(part),
            memory_gb=_memory_gb(part),
        )
        for part in slices
        if part is not None
    ]


def _smi_cards() -> list[Card]:
    found = parse_cards(cards.first_output_of("nvidia-smi", "-q", "-x"))
    if any(card.is_slice for card in found):
        raise Unsupported(
            "A card is in MIG mode, and only NVML names its slices. Add the folder of "
            "libnvidia-ml.so.1 to LD_LIBRARY_PATH, or type hw=cpu."
        )
    return found


def _gpus(report: str) -> list[ElementTree.Element]:
    try:
        return ElementTree.fromstring(report).findall("gpu")
    except ElementTree.ParseError:
        return []


def _power(gpu: ElementTree.Element, *names: str) -> float | None:
    """The section and the names changed with drivers 535 and 580."""
    paths = (
        f"{part}/{name}" for name in names for part in ("gpu_power_readings", "power_readings")
    )
    return next((w for path in paths if (w := number_in(gpu.findtext(path))) is not None), None)


def parse_cards(report: str) -> list[Card]:
    """From the output of `nvidia-smi -q -x`."""
    found = []
    for index, gpu in enumerate(_gpus(report)):
        uuid, mebibytes = gpu.findtext("uuid", ""), number_in(gpu.findtext("fb_memory_usage/total"))
        capability = _CAPABILITIES.get(gpu.findtext("product_architecture", ""), (8, 0))
        card = Card(
            kind="cuda",
            index=index,
            name=gpu.findtext("product_name", "NVIDIA GPU"),
            id=uuid,
            board=uuid,
            native_precisions=native_cuda_precisions(capability),
            memory_gb=mebibytes and round(mebibytes / 1024, 1),
            power_limit_w=_power(gpu, "current_power_limit", "enforced_power_limit"),
            default_power_limit_w=_power(gpu, "default_power_limit"),
            is_slice=gpu.findtext("mig_mode/current_mig") == "Enabled",
            bus=_bus(gpu.findtext("pci/pci_bus_id", "")),
        )
        found.append(card)
    return found


def parse_readings(report: str) -> dict[str, Reading]:
    """By UUID, from the output of `nvidia-smi -q -x`."""
    return {
        gpu.findtext("uuid", ""): Reading(
            _power(gpu, "power_draw", "average_power_draw", "instant_power_draw"),
            share_in(gpu.findtext("utilization/gpu_util")),
        )
        for gpu in _gpus(report)
    }
