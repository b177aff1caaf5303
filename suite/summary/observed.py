"""What really ran, as against what was asked for."""

from dataclasses import asdict
from statistics import fmean
from typing import Any

from suite.core.events import Event
from suite.core.observed import Observed
from suite.core.settings import EnergySettings
from suite.summary.timeline import Timeline


def _payload(event: Event) -> Any:
    return {key: value for key, value in event.items() if key not in ("event", "t")}


def _energy_settings(energy: EnergySettings) -> list[str]:
    """In words, each setting of the user's that changes a figure."""
    stated = {
        "country_iso_code": energy.country and f"the grid of {energy.country}",
        "force_carbon_intensity_g_co2e_kwh": energy.grid_g_per_kwh is not None
        and f"{energy.grid_g_per_kwh:g} g of CO2 per kWh",
        "pue": energy.pue and f"a PUE of {energy.pue:g} on the CO2",
        "force_cpu_power": energy.cpu_power_w and f"a processor of {energy.cpu_power_w:g} W",
        "force_ram_power": energy.ram_power_w and f"memory of {energy.ram_power_w:g} W",
    }
    return [
        text + f" (CodeCarbon's {key})" * (key in energy.from_codecarbon)
        for key, text in stated.items()
        if text
    ]


def observed_in(timeline: Timeline) -> Observed:
    """What the worker found, with the facts that follow from the spec and the meter."""
    spec = timeline.spec
    observed: Observed = _payload(timeline.event("ready")) | _payload(timeline.event("observed"))
    if not (spec.device and spec.data):
        return observed
    listed_peak = spec.device.peak_tflops.get(spec.precision)
    if listed_peak and (share := observed.get("fp8_share")):  # the other FLOPs run in bf16
        bf16_peak = spec.device.peak_tflops.get("bf16")  # a user's device file may lack it
        listed_peak = bf16_peak and 1 / (share / listed_peak + (1 - share) / bf16_peak)
    observed |= {
        "native_precisions": spec.device.native_precisions,
        "device_memory_gb": spec.device.memory_gb,
        "power_limit_w": spec.device.power_limit_w,
        "host_cpus": timeline.event("meter").get("host_cpus"),
        "peak_tflops": listed_peak or timeline.event("calibrated").get("matmul_tflops"),
        "peak_source": "listed" if listed_peak else "measured matmul",
        "memory_scope": observed.get("memory_scope")
        or ("process" if spec.device.kind == "cpu" else "device tensors"),
        "lr": spec.peak_lr,
        "lr_rule": spec.recipe.lr_rule,
        "train_samples": spec.data.train_samples,
        "samples_trained": sum(window["samples"] for window in timeline.windows),
        "stopped_by": timeline.event("finished").get("stop"),
        "quality_metric": asdict(spec.task.metric),
        "scaling": spec.scaling,
        "strategy": spec.strategy,
    }
    if observed.get("own_optimizer"):  # the recipe's rate was not used
        observed |= {"lr": None, "lr_rule": None}
    if timeline.evaluations and (others := timeline.evaluations[-1].get("others")):
        observed["other_qualities"] = list(others)
    if settings := _energy_settings(spec.energy):
        observed["energy_settings"] = settings
    observed |= spec.data.details.get("observed", {})  # such as the signature of a BLEU score
    if spec.device.numa_nodes:
        observed["numa_nodes"] = spec.device.numa_nodes
    if spec.batch_tokens:
        observed["batch_tokens"] = spec.batch_tokens
    if spec.later_phases:
        observed["phases"] = [
            {"batch_size": p.batch_size, "accumulate": p.accumulate, **p.recipe.options}
            for p in spec.phases
        ]
    if spec.protocol.name == "full":
        observed["eval_every_samples"] = round(
            spec.recipe.eval_every_epochs * spec.data.train_samples
        )
    if search := timeline.event("batch_search"):
        observed["batch_search"] = _payload(search)
    observed |= _payload(timeline.event("linked"))
    if weights_bytes := timeline.event("finished").get("weights_bytes"):
        observed["weights_bytes"] = weights_bytes
    if spec.request_id:
        observed["request_id"] = spec.request_id
    if timeline.resumptions:
        observed["resumed_at_steps"] = [resumed["step"] for resumed in timeline.resumptions]
    for name in ("sm_clock_mhz", "memory_clock_mhz", "power_capped_share"):
        if readings := timeline.gpu_readings(name.removesuffix("_share")):
            observed[name] = fmean(readings)
    busy, worker, supervisor = map(timeline.steady_cores, ("busy", "worker", "supervisor"))
    if busy is not None and worker is not None and supervisor is not None:
        observed["other_load_cores"] = round(max(0, busy - worker - supervisor), 3)
    return observed
