"""A trial as one row of CodeCarbon's emissions.csv, for tools that read that file."""

from datetime import datetime
from typing import Any

from suite.core.result import Result
from suite.core.spec import TrialSpec
from suite.core.units import JOULES_PER_KWH

# CodeCarbon 3.3's, in its order. Ours follow, since its readers find columns by name.
COLUMNS = [
    "timestamp",
    "project_name",
    "run_id",
    "experiment_id",
    "duration",
    "emissions",
    "emissions_rate",
    "cpu_power",
    "gpu_power",
    "ram_power",
    "cpu_energy",
    "gpu_energy",
    "ram_energy",
    "energy_consumed",
    "water_consumed",
    "country_name",
    "country_iso_code",
    "region",
    "cloud_provider",
    "cloud_region",
    "os",
    "python_version",
    "codecarbon_version",
    "cpu_count",
    "cpu_model",
    "gpu_count",
    "gpu_model",
    "longitude",
    "latitude",
    "ram_total_size",
    "tracking_mode",
    "cpu_utilization_percent",
    "gpu_utilization_percent",
    "ram_utilization_percent",
    "ram_used_gb",
    "on_cloud",
    "pue",
    "wue",
]


def emissions_row(spec: TrialSpec, result: Result) -> dict[str, Any] | None:
    """None if the energy is unknown. An unknown cell is empty, and energy includes the PUE."""
    metrics, energy, device = result.metrics, spec.energy, spec.found_device
    if not metrics.get("avg_power_w"):
        return None
    seconds = metrics["energy_kwh"] * JOULES_PER_KWH / metrics["avg_power_w"]
    settings, pue, co2_kg = energy.from_codecarbon, energy.pue or 1.0, metrics.get("co2_kg")
    part = "cpu" if device.kind == "cpu" else "gpu"
    is_code = len(energy.country or "") == 3
    row: dict[str, Any] = dict.fromkeys(COLUMNS) | {
        "timestamp": datetime.fromtimestamp(result.started_at).isoformat(timespec="seconds"),
        "project_name": settings.get("project_name", result.experiment),
        "run_id": result.run_id,
        "experiment_id": settings.get("experiment_id"),
        "duration": seconds,
        "emissions": co2_kg,
        "emissions_rate": co2_kg and co2_kg / seconds,
        "energy_consumed": metrics["energy_kwh"] * pue,
        "country_iso_code" if is_code else "country_name": energy.country,
        f"{part}_model": device.name,
        "gpu_count": 0 if device.kind == "cpu" else spec.ranks,
        "cpu_count": result.observed.get("host_cpus"),
        "tracking_mode": "machine",
        "pue": pue,
    }
    for name in ("cpu", "gpu", "ram"):
        key = "accelerator_energy_kwh" if name == part else f"{name}_energy_kwh"
        if (kwh := metrics.get(key)) is not None:
            row |= {f"{name}_energy": kwh * pue, f"{name}_power": kwh * JOULES_PER_KWH / seconds}
    if wue := float(settings.get("wue", 0)):
        row |= {"wue": wue, "water_consumed": wue * row["energy_consumed"]}
    return row | {"energy_method": result.energy_label}
