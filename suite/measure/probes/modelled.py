"""CodeCarbon's power models, for components without a counter, and its grid intensities.

The offline tracker finds the hardware. Our meter then reads that hardware at the timer's own edges;
the tracker's thread, which keeps other times and reports no method, is never started.
"""

import logging
from functools import cache
from typing import Any
from unittest.mock import patch

from suite.core.errors import Refusal, suggestion
from suite.core.spec import EnergySettings


class ModelledProbe:
    method = "estimated"
    limit_w: float | None = None

    def __init__(self, component: str, hardware: Any, detail: str) -> None:
        self.component, self._hardware, self.detail = component, hardware, detail
        self._last_time: float | None = None
        self._total_j = 0.0
        hardware.start()

    def joules(self, now: float) -> float | None:
        watts = self._hardware.total_power().W
        if self._last_time is not None:
            self._total_j += watts * (now - self._last_time)
        self._last_time = now
        return self._total_j


@cache
def _hardware() -> dict[str, tuple[Any, str]]:
    from codecarbon import OfflineEmissionsTracker
    from codecarbon.core.resource_tracker import ResourceTracker
    from codecarbon.external.hardware import CPU, MODE_CPU_LOAD

    logging.getLogger("codecarbon").disabled = True
    # The constant mode only looks up the rated power; the others may call sudo on a Mac.
    tracker = OfflineEmissionsTracker(
        output_methods=[], allow_multiple_runs=True, force_mode_constant=True, gpu_ids=[]
    )
    # It would open every card, and fail on one that this job may not see.
    with patch.object(ResourceTracker, "set_GPU_tracking", lambda _: None):
        tracker.get_detected_hardware()
    found = {type(hardware).__name__: hardware for hardware in tracker._hardware}
    rated_w = found["CPU"]._tdp
    by_load = CPU.from_utils(".", MODE_CPU_LOAD, found["CPU"].get_model(), rated_w)
    ram = found["RAM"]
    return {
        "cpu": (by_load, f"CodeCarbon's load model on an assumed {rated_w:g} W"),
        "ram": (ram, f"CodeCarbon's flat {ram.total_power().W:g} W"),
    }


def modelled_probe(component: str) -> ModelledProbe:
    return ModelledProbe(component, *_hardware()[component])


def grid_g_per_kwh(settings: EnergySettings) -> float | None:
    """None unless the user named a grid: the machine's location is never looked up."""
    if settings.grid_g_per_kwh is not None or settings.country is None:
        return settings.grid_g_per_kwh
    from codecarbon.input import DataSource

    intensities = {
        name: float(entry["carbon_intensity"])
        for code, entry in DataSource().get_global_energy_mix_data().items()
        if entry.get("carbon_intensity") is not None
        for name in (code, entry["country_name"])
    }
    for name, intensity in intensities.items():
        if name.lower() == settings.country.lower():
            return intensity
    offer = suggestion(settings.country, intensities)
    raise Refusal(
        f"CodeCarbon has no grid for energy.country={settings.country}. "
        + (f"{offer} " if offer.startswith("Did") else "")
        + "Give a name or a three-letter code such as DEU, or energy.grid_g_per_kwh."
    )
