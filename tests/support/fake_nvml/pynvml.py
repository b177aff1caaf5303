"""Stands in for NVIDIA's binding. FAKE_CARDS holds the cards as JSON; a missing key is unsupported.

tests/hardware/test_fakes.py holds its functions to the names and arguments of the real binding.
"""

import json
import os
import time
from types import SimpleNamespace

clock = time.perf_counter


class NVMLError(Exception):
    pass


def _cards():
    return json.loads(os.environ["FAKE_CARDS"])


def _field(name, convert=lambda value: value):
    def read(card):
        if name not in card:
            raise NVMLError("Not Supported")
        return convert(card[name])

    return read


def nvmlInit():
    if not _cards():
        raise NVMLError("Driver Not Loaded")


def nvmlDeviceGetCount():
    return len(_cards())


def nvmlDeviceGetHandleByIndex(index):
    return _cards()[index]


def nvmlDeviceGetHandleByUUID(uuid):
    return next(card for card in _cards() if card["uuid"] == uuid)


def nvmlDeviceGetMigDeviceHandleByIndex(card, index):
    if index >= len(card["slices"]):
        raise NVMLError("Not Found")
    return card["slices"][index]


def nvmlDeviceGetClockInfo(card, kind):
    return _field("clock_mhz")(card)


def nvmlSystemGetDriverVersion():
    return "580.65"


nvmlDeviceGetName = _field("name")
nvmlDeviceGetUUID = _field("uuid")
nvmlDeviceGetCudaComputeCapability = _field("capability")
nvmlDeviceGetMemoryInfo = _field(
    "memory_gb", lambda gb: SimpleNamespace(total=gb * 2**30, used=gb * 2**29)
)
nvmlDeviceGetEnforcedPowerLimit = _field("limit_w", lambda watts: watts * 1000)
nvmlDeviceGetPowerManagementDefaultLimit = _field("default_limit_w", lambda watts: watts * 1000)
nvmlDeviceGetMigMode = _field("slices", lambda _: [1, 1])
nvmlDeviceGetMaxMigDeviceCount = _field("slices", lambda _: 7)
nvmlDeviceGetTotalEnergyConsumption = _field("counter_w", lambda watts: watts * clock() * 1000)
nvmlDeviceGetPowerUsage = _field("power_w", lambda watts: watts * 1000)
nvmlDeviceGetUtilizationRates = _field("busy_percent", lambda busy: SimpleNamespace(gpu=busy))
nvmlDeviceGetPciInfo = _field("bus", lambda bus: SimpleNamespace(busId=bus))
nvmlDeviceGetCurrentClocksEventReasons = _field("throttle_reasons")
nvmlDeviceGetCurrentClocksThrottleReasons = _field("old_throttle_reasons")
nvmlDeviceGetComputeRunningProcesses = _field(
    "pids", lambda pids: [SimpleNamespace(pid=p) for p in pids]
)
nvmlDeviceGetCurrPcieLinkWidth = _field("pcie_width")
nvmlDeviceGetMaxPcieLinkWidth = _field("pcie_width", lambda _: 16)
nvmlDeviceGetCurrPcieLinkGeneration = _field("pcie_width", lambda _: 1)
nvmlDeviceGetMaxPcieLinkGeneration = _field("pcie_width", lambda _: 4)
