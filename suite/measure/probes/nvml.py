"""One NVIDIA card's energy and state. Cards that the trial does not use are never read."""

from typing import Any

from suite.core.spec import Device
from suite.hardware.nvidia import ask, handle_of, process_ids

_SM_CLOCK, _MEMORY_CLOCK = 1, 2
_POWER_CAP = 0x4
_SLOWDOWNS = 0x8 | 0x20 | 0x40 | 0x80  # hardware, two kinds of thermal, power brake


class NvmlProbe:
    component = "gpu"

    def __init__(self, device: Device) -> None:
        assert device.card_uuid
        self._uuid, self._handle = device.card_uuid, handle_of(device.card_uuid)
        self._is_slice = device.uuid != device.card_uuid
        self.limit_w = device.power_limit_w
        self._first_mj = ask("nvmlDeviceGetTotalEnergyConsumption", self._handle)
        self._last: tuple[float, float] | None = None  # time and watts
        self._sampled_j: float | None = 0.0
        if self._is_slice:
            self.method, self.detail = (
                "unknown",
                "a MIG slice of a shared card has no meter of its own",
            )
        elif self._first_mj is not None:
            self.method, self.detail = "measured", "NVML energy counter"
        elif ask("nvmlDeviceGetPowerUsage", self._handle) is not None:
            self.method, self.detail = "measured", "NVML power, sampled"
        else:
            self.method, self.detail = "unknown", "this card reports neither energy nor power"

    def joules(self, now: float) -> float | None:
        if self.method == "unknown":
            return None
        if self._first_mj is not None:
            reading = ask("nvmlDeviceGetTotalEnergyConsumption", self._handle)
            return None if reading is None else (reading - self._first_mj) / 1000
        milliwatts = ask("nvmlDeviceGetPowerUsage", self._handle)
        if milliwatts is None or self._sampled_j is None:
            self._sampled_j = None
            return None
        if self._last:
            self._sampled_j += (now - self._last[0]) * (self._last[1] + milliwatts / 1000) / 2
        self._last = (now, milliwatts / 1000)
        return self._sampled_j

    def state(self) -> dict[str, Any]:
        if self._is_slice:
            return {}
        rates = ask("nvmlDeviceGetUtilizationRates", self._handle)
        reasons = ask("nvmlDeviceGetCurrentClocksThrottleReasons", self._handle)
        return {
            "utilisation": None if rates is None else rates.gpu / 100,
            "sm_clock_mhz": ask("nvmlDeviceGetClockInfo", self._handle, _SM_CLOCK),
            "memory_clock_mhz": ask("nvmlDeviceGetClockInfo", self._handle, _MEMORY_CLOCK),
            "power_capped": None if reasons is None else bool(reasons & _POWER_CAP),
            "throttled": None if reasons is None else bool(reasons & _SLOWDOWNS),
            # Counted, not matched by id: inside a container NVML reports the host's ids.
            "processes": len(process_ids(self._uuid)),
        }
