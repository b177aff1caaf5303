"""Everything a worker needs to run one trial, as plain data that survives a JSON file."""

import json
import math
from dataclasses import asdict, dataclass, field, is_dataclass, replace
from pathlib import Path
from typing import Any, get_args, get_type_hints

from suite.core.device import COMPUTE_DTYPES as COMPUTE_DTYPES
from suite.core.device import PRECISIONS as PRECISIONS
from suite.core.device import Device as Device
from suite.core.errors import Refusal
from suite.core.recipe import Recipe as Recipe
from suite.core.recipe import short_digest
from suite.core.sampling import Sampling
from suite.core.script import Script
from suite.core.settings import BatchSearch as BatchSearch
from suite.core.settings import EnergySettings as EnergySettings
from suite.core.settings import Protocol as Protocol
from suite.core.settings import Tuning as Tuning
from suite.core.settings import Variables
from suite.core.workload import Dataset as Dataset
from suite.core.workload import Model as Model
from suite.core.workload import Phase as Phase
from suite.core.workload import PreparedData as PreparedData
from suite.core.workload import Target as Target
from suite.core.workload import TaskCode as TaskCode

SPEC_FORMAT = 1


@dataclass(frozen=True)
class TrialSpec:
    """One trial. The supervisor fills in `device`, `data` and whatever was left as auto."""

    model: Model
    dataset: Dataset
    recipe: Recipe
    protocol: Protocol
    framework: str
    trainer: str  # import path
    precision: str
    batch_size: int  # global
    hw: str = "auto"
    hw_patterns: list[str] = field(default_factory=list)
    device_ids: list[str] | None = None
    system: str | None = None
    python: str | None = None
    allow_emulated: bool = False
    batch_search: BatchSearch | None = None
    accumulate: int = 1
    accumulate_to_fit: bool = False
    memory_limit_gb: float | None = None
    compile: bool | None = None  # None: the device's default
    layout: str = "auto"
    threads: int | None = None  # None: every usable core
    devices: int = 1  # on each node
    nodes: int = 1
    seed: int = 0
    target: Target | None = None
    milestones: list[float] = field(default_factory=list)
    profile: bool = False
    energy: EnergySettings = field(default_factory=EnergySettings)
    experiment: str = "suite"
    device: Device | None = None
    data: PreparedData | None = None
    task: TaskCode = field(default_factory=TaskCode)
    later_phases: list[Phase] = field(default_factory=list)
    scaling: str = "strong"
    strategy: str = "ddp"
    isa: str | None = None  # the cap on a CPU's instruction set
    sampling: Sampling | None = None  # None: the full softmax
    resume: bool = False
    checkpoint_every_s: float | None = None  # None: never
    watchdog_s: float | None = None  # of silence from a worker, after which it counts as hung
    request_id: str | None = None  # the same whenever this trial is asked for
    checkpoint_dir: str | None = None  # None: checkpoints are neither written nor read
    kernels: str = "tuned"  # or stock: the framework's CPU kernels, without ours
    tuning: Tuning = field(default_factory=Tuning)
    reruns: int | None = None  # of a disturbed trial in a sweep; None: SUITE_RERUNS, or else 2
    save: bool = False  # keeps the trained weights with the run
    activation_checkpointing: bool | None = False  # None: off, unless memory runs out
    script: Script | None = None  # the user's own command, which then replaces the trainer
    variables: Variables | None = None
    run_name: str | None = None
    tags: dict[str, str] = field(default_factory=dict)

    @property
    def ranks(self) -> int:
        """The devices of all nodes."""
        return self.devices * self.nodes

    @property
    def is_sharded(self) -> bool:
        """Whether FSDP splits the weights, which takes `strategy=fsdp` and several ranks."""
        return self.ranks > 1 and self.strategy == "fsdp"

    @property
    def processes_per_node(self) -> int:
        """One Keras process mirrors its model over a node's accelerators. A script starts its own."""
        is_mirrored = self.framework == "keras" and self.found_device.kind != "cpu"
        return 1 if is_mirrored or self.script else self.devices

    @property
    def processes(self) -> int:
        """The workers of all nodes."""
        return self.nodes * self.processes_per_node if self.ranks > 1 else 1

    @property
    def batch_tokens(self) -> int:
        """Global; 0 when batches are counted in samples."""
        return self.recipe.batch_tokens

    @property
    def divisible_batch(self) -> int:
        """One device's batch, in the unit that `accumulate` must divide."""
        return (self.batch_tokens or self.batch_size) // self.ranks

    @property
    def objective(self) -> str:
        """The import path of the task's loss and prediction, in this framework."""
        built_in = f"suite.trainers.{self.framework}.objectives.{self.model.task}:Objective"
        return self.task.objective or built_in

    @property
    def net_arguments(self) -> dict[str, Any]:
        """For the network's builder: the architecture, and any sizes that the data decides."""
        return {**self.model.architecture, **self.prepared.details.get("net_arguments", {})}

    @property
    def recipe_digest(self) -> str:
        """Names the recipe, with the architecture, later phases and the user's own code."""
        rest = [self.model.architecture, *(phase.recipe.digest for phase in self.later_phases)]
        rest += [self.model.code.digest] if self.model.code else []
        return short_digest([self.recipe.digest, *rest]) if any(rest) else self.recipe.digest

    @property
    def phases(self) -> list["TrialSpec"]:
        """Each phase as a trial of its own. A changed batch changes the later ones in proportion."""
        first, phases = self.recipe, [self]
        for phase in self.later_phases:
            later = phase.recipe
            part_ratio = (later.micro_batch or later.batch_size) / (
                first.micro_batch or first.batch_size
            )
            wanted = self.divisible_batch * later.batch_size / first.batch_size
            part = max(1, round(min(wanted, self.divisible_batch / self.accumulate * part_ratio)))
            parts = max(1, round(wanted / part))
            batch_size = part * parts * self.ranks
            changes: dict[str, Any] = {"recipe": later, "data": phase.data, "later_phases": []}
            phases.append(replace(self, batch_size=batch_size, accumulate=parts, **changes))
        return phases

    @property
    def found_device(self) -> Device:
        """`device`, once it has been selected."""
        assert self.device is not None, "the device has not been selected"
        return self.device

    @property
    def prepared(self) -> PreparedData:
        """`data`, once it has been prepared."""
        assert self.data is not None, "the data has not been prepared"
        return self.data

    @property
    def peak_lr(self) -> float:
        """The recipe's learning rate, carried over to this batch size by the recipe's rule."""
        ratio = 1 if self.batch_tokens else self.batch_size / self.recipe.batch_size
        scale = {"linear": ratio, "sqrt": math.sqrt(ratio), "none": 1.0}[self.recipe.lr_rule]
        return self.recipe.lr * scale

    @property
    def recipe_steps(self) -> int:
        """The optimizer updates in the recipe's epochs, without later phases."""
        return math.ceil(self.recipe.epochs * self.prepared.train_samples / self.batch_size)

    @property
    def compiles(self) -> bool:
        """Whether to compile. By default, every device does but a CPU and an Apple GPU."""
        return (
            self.found_device.kind not in ("cpu", "mps") if self.compile is None else self.compile
        )

    def write(self, path: Path) -> None:
        """Saves it as JSON, with its format's number."""
        path.write_text(json.dumps({"format": SPEC_FORMAT, **asdict(self)}, indent=1) + "\n")

    @classmethod
    def read(cls, path: Path) -> "TrialSpec":
        """The inverse of `write`. Refuses a file from a newer release."""
        values = json.loads(path.read_text())
        if values.pop("format") > SPEC_FORMAT:
            raise Refusal(f"{path} was written by a newer release. Upgrade suite to read it.")
        spec: TrialSpec = _rebuild(cls, values)
        return spec


def _rebuild(kind: Any, values: dict[str, Any]) -> Any:
    hints = get_type_hints(kind)
    arguments = dict(values)
    for name, value in values.items():
        nested = [
            option for option in (hints[name], *get_args(hints[name])) if is_dataclass(option)
        ]
        if nested and isinstance(value, list):
            arguments[name] = [_rebuild(nested[0], item) for item in value]
        elif nested and value is not None:
            arguments[name] = _rebuild(nested[0], value)
    return kind(**arguments)
