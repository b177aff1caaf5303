"""One trial's outcome, or one published result: what the store keeps and the analysis reads."""

from dataclasses import asdict, dataclass, field
from typing import Any

from suite.core.metrics import METRICS
from suite.core.observed import Observed
from suite.core.warnings import Effect, warning_kind

COMPLETED = ("ok", "target_missed")
STATUSES = (*COMPLETED, "unsupported", "out_of_memory", "diverged", "failed", "killed", "running")

# Two results are like for like when they agree on all of these but the axis compared.
COMPARISON_KEY = (
    "model",
    "workload_version",
    "dataset",
    "data_fingerprint",
    "feed",
    "recipe",
    "method",
    "sequence_length",
    "lora_rank",
    "batch_size",
    "accumulate",
    "activation_checkpointing",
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
    "variables",
    "strategy",
    "devices",
    "nodes",
    "hw",
    "system",
)

DEBUG_SUFFIX = "_debug"  # ends the name of a model that size=debug has shrunk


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
    variables: str | None = None  # those that hydra.job.env_set gave the worker
    method: str | None = None  # this and the next three are a language model's
    sequence_length: int | None = None
    lora_rank: int | None = None
    activation_checkpointing: bool | None = None
    tags: dict[str, str] = field(default_factory=dict)  # the user's own

    observed: Observed = field(default_factory=Observed)
    warnings: list[Caveat] = field(default_factory=list)
    metrics: dict[str, float] = field(default_factory=dict)

    @property
    def completed(self) -> bool:
        """Whether it ran to its end, with or without reaching its target."""
        return self.status in COMPLETED

    @property
    def is_disturbed(self) -> bool:
        """Whether other work spoiled the measurement, so that running it again may mend it."""
        return self.warning_with(Effect.DISTURBED) is not None

    @property
    def void(self) -> Caveat | None:
        """What it measured instead of the machine, if anything. Not even its failure counts then."""
        if self.protocol == "smoke":
            return Caveat("smoke run", "a smoke run is too short to rank")
        if self.model.endswith(DEBUG_SUFFIX):
            return Caveat("debug size", "size=debug shrinks the model, and only checks the code")
        return self.warning_with(Effect.VOID) or self.warning_with(Effect.DISTURBED)

    @property
    def why_unranked(self) -> str | None:
        """Why this result must stay out of rankings, or None when it may enter them."""
        if not self.completed:
            return f"{self.status}: {self.reason}" if self.reason else self.status
        flaw = self.warning_with(Effect.MISSED) or self.void
        return flaw.message if flaw else None

    @property
    def energy_label(self) -> str:
        """The word that follows every energy figure: how the total was obtained."""
        methods = set(self.observed.get("energy_method", {}).values()) - {"unknown"}
        if not methods or not {"energy_kwh", "energy_to_accuracy_kwh"} & set(self.metrics):
            return "unknown"
        return str(methods.pop()) if len(methods) == 1 else "partly estimated"

    def warning_with(self, effect: Effect) -> Caveat | None:
        """Its first warning that has this effect on ranking."""
        return next((w for w in self.warnings if warning_kind(w.code).effect is effect), None)

    def has_warning(self, code: str) -> bool:
        """Whether it carries this code of the table of warnings."""
        return any(warning.code == code for warning in self.warnings)

    def to_json(self) -> dict[str, Any]:
        """Plain data, in which every metric of the table is present."""
        return {**asdict(self), "metrics": {**dict.fromkeys(METRICS), **self.metrics}}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Result":
        """The inverse of `to_json`."""
        warnings = [Caveat(**warning) for warning in values["warnings"]]
        metrics = {name: value for name, value in values["metrics"].items() if value is not None}
        return cls(**{**values, "warnings": warnings, "metrics": metrics})
