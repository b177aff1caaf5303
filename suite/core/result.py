"""One trial's outcome, or one published result: what the store keeps and the analysis reads."""

from dataclasses import asdict, dataclass, field
from typing import Any

COMPLETED = ("ok", "target_missed")
STATUSES = (*COMPLETED, "unsupported", "out_of_memory", "diverged", "failed", "killed", "running")

# Always present in JSON, as null when unknown. A result may hold more.
METRICS = (
    "throughput",
    "tokens_per_s",
    "time_to_accuracy_s",
    "train_time_to_accuracy_s",
    "quality",
    "eval_samples",
    "energy_kwh",
    "accelerator_energy_kwh",
    "energy_to_accuracy_kwh",
    "samples_per_joule",
    "avg_power_w",
    "idle_power_w",
    "co2_kg",
    "peak_memory_gb",
    "data_wait_share",
    "device_utilisation",
    "mfu",
    "flops_per_sample",
    "trainable_params",
    "compile_s",
)

# Two results are like for like when they agree on all of these but the axis compared.
COMPARISON_KEY = (
    "model",
    "workload_version",
    "dataset",
    "data_fingerprint",
    "feed",
    "recipe",
    "batch_size",
    "accumulate",
    "precision",
    "protocol",
    "target",
    "framework",
    "algorithm",
    "compile",
    "layout",
    "threads",
    "isa",
    "kernels",
    "tuning",
    "strategy",
    "devices",
    "nodes",
    "hw",
    "system",
)

# The warnings that keep a completed run out of rankings.
DISQUALIFYING_WARNINGS = ("at_chance", "profiled")

# (step, Unix time in seconds, value) points by curve name.
Curves = dict[str, list[tuple[int, float, float]]]


@dataclass(frozen=True)
class Caveat:
    """A warning on a result. The message says what to do about it."""

    code: str
    message: str


@dataclass
class Result:
    """None, or absence from `metrics`, means unknown; zero never does."""

    model: str
    status: str
    run_id: str = ""
    name: str = ""
    experiment: str = "suite"
    sweep_id: str | None = None
    started_at: float = 0.0  # Unix time
    source: str = "measured"  # or published
    origin: str | None = None  # who published it, and in which file
    reason: str | None = None  # why the status is not ok
    command: str | None = None  # repeats this trial alone

    workload_version: int | None = None
    dataset: str | None = None
    data_fingerprint: str | None = None
    feed: str | None = None
    recipe: str | None = None
    batch_size: int | None = None  # global
    accumulate: int | None = None
    precision: str | None = None
    protocol: str | None = None
    target: float | None = None
    target_kind: str | None = None
    framework: str | None = None
    compile: bool | None = None  # what happened, not what was asked for
    layout: str | None = None  # only when the user chose one
    threads: int | None = None  # likewise; observed["threads"] is what ran
    devices: int | None = 1  # over all nodes
    nodes: int | None = 1
    hw: str | None = None
    system: str | None = None
    seed: int | None = None
    isa: str | None = None  # only when the user capped it
    strategy: str | None = None  # only when it is not plain data parallelism
    algorithm: str | None = None  # only when the softmax is sampled or hashed
    kernels: str | None = None  # only when they are stock
    tuning: str | None = None  # the options that differ from their defaults

    observed: dict[str, Any] = field(default_factory=dict)
    warnings: list[Caveat] = field(default_factory=list)
    metrics: dict[str, float] = field(default_factory=dict)

    @property
    def completed(self) -> bool:
        return self.status in COMPLETED

    @property
    def why_unranked(self) -> str | None:
        """Why this result must stay out of rankings, or None when it may enter them."""
        if not self.completed:
            return f"{self.status}: {self.reason}" if self.reason else self.status
        if self.protocol == "smoke":
            return "a smoke run is too short to rank"
        return next((w.message for w in self.warnings if w.code in DISQUALIFYING_WARNINGS), None)

    @property
    def energy_label(self) -> str:
        """The word that follows every energy figure: how the total was obtained."""
        methods = set(self.observed.get("energy_method", {}).values()) - {"unknown"}
        if not methods or not {"energy_kwh", "energy_to_accuracy_kwh"} & set(self.metrics):
            return "unknown"
        return str(methods.pop()) if len(methods) == 1 else "partly estimated"

    def has_warning(self, code: str) -> bool:
        return any(warning.code == code for warning in self.warnings)

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "metrics": {**dict.fromkeys(METRICS), **self.metrics}}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Result":
        warnings = [Caveat(**warning) for warning in values["warnings"]]
        metrics = {name: value for name, value in values["metrics"].items() if value is not None}
        return cls(**{**values, "warnings": warnings, "metrics": metrics})
