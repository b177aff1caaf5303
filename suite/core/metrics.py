"""The table of metrics: what each is called, its unit, which way is better, and how it is written.

To add one, give it a row here and derive it in `suite/summary/`. With a `topic`, it then appears in
a run's summary, `suite compare`, the report in every format, and the Python API.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from suite.core.units import duration, energy, mass, number, percent

SPEED, ENERGY, RENT, DEVICE = "Speed", "Energy", "Rent", "Use of the device"


@dataclass(frozen=True)
class MetricKind:
    """One row of the table. A metric with a `topic` is compared, in the table of that name."""

    label: str
    unit: str  # of the stored number; "share" runs from 0 to 1; "money" is the analysis's currency
    better: Literal["higher", "lower"] | None = None
    topic: str | None = None
    to_target: bool = False  # it ends at the target, so a run that misses it counts as infinite

    def text(self, value: float) -> str:
        """The value as people read it, with its unit unless the label is that unit."""
        if write := _FORMATS.get(self.unit):
            return write(value)
        return number(value) if self.unit in self.label else f"{number(value)} {self.unit}"


_FORMATS: dict[str, Callable[[float], str]] = {
    "s": duration,
    "kWh": energy,
    "kg": mass,
    "share": percent,
}

# Of one trial. Each is always present in JSON, as null when unknown. A result may hold more.
METRICS = {
    "tokens_per_s": MetricKind("tokens/s", "tokens/s", "higher", SPEED),
    "throughput": MetricKind("samples/s", "samples/s", "higher", SPEED),
    "time_to_accuracy_s": MetricKind("time to target", "s", "lower", SPEED, True),
    "train_time_to_accuracy_s": MetricKind("time without evaluation", "s", "lower", SPEED, True),
    "command_s": MetricKind("the command's time", "s", "lower", SPEED),
    "untrained_quality": MetricKind("quality before training", ""),
    "quality": MetricKind("quality", ""),  # the task says its unit and direction: see quality.py
    "eval_samples": MetricKind("evaluation samples", "samples"),
    "energy_kwh": MetricKind("energy", "kWh", "lower"),
    "accelerator_energy_kwh": MetricKind("the device's energy", "kWh", "lower"),
    "energy_to_accuracy_kwh": MetricKind("energy to target", "kWh", "lower", ENERGY, True),
    "samples_per_joule": MetricKind("samples/J", "samples/J", "higher", ENERGY),
    "joules_per_million_tokens": MetricKind("J/M tokens", "J/M tokens", "lower", ENERGY),
    "avg_power_w": MetricKind("average power", "W"),
    "idle_power_w": MetricKind("idle power", "W", "lower"),
    "co2_kg": MetricKind("CO2", "kg", "lower", ENERGY),
    "peak_memory_gb": MetricKind("peak memory", "GB", "lower", DEVICE),
    "data_wait_share": MetricKind("waiting for data", "share", "lower"),
    "communication_share": MetricKind("communication", "share", "lower"),
    "device_utilisation": MetricKind("device busy", "share", "higher"),
    "mfu": MetricKind("MFU", "share", "higher", DEVICE),
    "fp8_flops_share": MetricKind("FLOPs in fp8", "share", None, DEVICE),
    "flops_per_sample": MetricKind("FLOPs per sample", "FLOPs"),
    "trainable_params": MetricKind("trainable parameters", "parameters"),
    "compile_s": MetricKind("compiling", "s", "lower"),
}

# Of a set of repeats: also what only publishers state, and what follows from a price.
FIGURES = METRICS | {
    "time_to_train_s": MetricKind("time to train", "s", "lower", SPEED, True),
    "cost_to_accuracy": MetricKind("rent to target", "money", "lower", RENT, True),
    "samples_per_cost": MetricKind("samples/money", "samples/money", "higher", RENT),
    "cost_per_million_tokens": MetricKind("rent/M tokens", "money", "lower", RENT),
}
