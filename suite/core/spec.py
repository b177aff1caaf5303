"""Everything a worker needs to run one trial, as plain data that survives a JSON file."""

import hashlib
import json
import math
from dataclasses import asdict, dataclass, field, is_dataclass
from pathlib import Path
from typing import Any, get_args, get_type_hints

from suite.core.errors import Refusal

SPEC_FORMAT = 1
COMPUTE_DTYPES = {"fp32": "float32", "tf32": "float32", "fp16": "float16", "bf16": "bfloat16"}
PRECISIONS = tuple(COMPUTE_DTYPES)


def native_cuda_precisions(capability: tuple[int, int]) -> list[str]:
    needed = {"fp32": (0, 0), "tf32": (8, 0), "fp16": (7, 0), "bf16": (8, 0)}
    return [precision for precision, least in needed.items() if capability >= least]


@dataclass(frozen=True)
class Recipe:
    """How a model is trained on a data set. docs/configuration.md describes each field."""

    image_size: int
    batch_size: int
    epochs: float
    lr: float
    optimizer: str = "sgd"
    momentum: float = 0.9
    beta2: float = 0.999
    eps: float = 1e-8
    nesterov: bool = False
    weight_decay: float = 0.0
    decay_norm_and_bias: bool = False
    lr_rule: str = "linear"
    schedule: str = "cosine"
    warmup_share: float = 0.0
    warmup_start: float = 0.0
    decay_factor: float = 0.1
    decay_every_epochs: float = 30
    label_smoothing: float = 0.0
    dropout: float = 0.0
    bn_momentum: float = 0.1
    bn_eps: float = 1e-5
    zero_init: str = ""
    crop: str = "none"
    shift_px: int = 0
    crop_min_area: float = 0.08
    flip: bool = False
    eval_crop: float = 1.0
    eval_every_epochs: float = 1

    @property
    def digest(self) -> str:
        """Names the recipe in comparison keys. Defaults are left out, so new fields keep it."""
        blank = asdict(Recipe(image_size=0, batch_size=0, epochs=0, lr=0))
        stated = {
            key: float(value) if type(value) is int else value
            for key, value in asdict(self).items()
            if value != blank[key]
        }
        return hashlib.sha256(json.dumps(stated, sort_keys=True).encode()).hexdigest()[:10]


@dataclass(frozen=True)
class Target:
    """The quality that stops the clock. `kind`: published, calibrated, provisional or custom."""

    value: float
    kind: str
    source: str = ""


@dataclass(frozen=True)
class Model:
    name: str
    version: int
    task: str
    net: str  # import path of the builder for the trial's framework
    pretrained: dict[str, str] | None = None
    weights_file: str | None = None  # set once the pretrained weights are in the cache


@dataclass(frozen=True)
class Dataset:
    """Where the data comes from, as the user asked for it."""

    name: str
    reader: str | None  # None for synthetic data
    path: str | None = None
    feed: str = "auto"
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def synthetic(self) -> bool:
        return self.reader is None


@dataclass(frozen=True)
class PreparedData:
    """A cache entry, ready to be read."""

    directory: str | None  # None for synthetic data
    fingerprint: str
    feed: str
    classes: int
    train_samples: int
    eval_samples: int
    side: int = 0  # of the stored squares, for the decoded feed
    channels: int = 3
    caveats: dict[str, str] = field(default_factory=dict)  # warning code -> message


@dataclass(frozen=True)
class Device:
    """The device that was found for the trial."""

    kind: str  # cpu or cuda
    name: str
    hw: str
    native_precisions: list[str]
    memory_gb: float | None = None
    uuid: str | None = None
    card_uuid: str | None = None  # differs from uuid for a MIG slice
    power_limit_w: float | None = None
    peak_tflops: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Protocol:
    """When a trial stops. Times are seconds of training."""

    name: str
    window_s: float = 1.0
    steps: int | None = None
    min_time_s: float = 10.0
    max_time_s: float | None = None
    tolerance: float = 0.02


@dataclass(frozen=True)
class EnergySettings:
    sample_s: float = 0.5
    idle_s: float = 1.0
    grid_g_per_kwh: float | None = None
    country: str | None = None
    wall_log: str | None = None


@dataclass(frozen=True)
class BatchSearch:
    """Bounds of the search behind `batch_size=auto`."""

    smallest: int = 8
    largest: int = 4096
    probe_s: float = 4.0
    max_step_s: float = 20.0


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
    devices: int = 1
    nodes: int = 1
    seed: int = 0
    target: Target | None = None
    milestones: list[float] = field(default_factory=list)
    profile: bool = False
    energy: EnergySettings = field(default_factory=EnergySettings)
    experiment: str = "suite"
    device: Device | None = None
    data: PreparedData | None = None

    @property
    def found_device(self) -> Device:
        assert self.device is not None, "the device has not been selected"
        return self.device

    @property
    def prepared(self) -> PreparedData:
        assert self.data is not None, "the data has not been prepared"
        return self.data

    @property
    def peak_lr(self) -> float:
        """The recipe's learning rate, carried over to this batch size by the recipe's rule."""
        ratio = self.batch_size / self.recipe.batch_size
        scale = {"linear": ratio, "sqrt": math.sqrt(ratio), "none": 1.0}[self.recipe.lr_rule]
        return self.recipe.lr * scale

    @property
    def recipe_steps(self) -> int:
        return math.ceil(self.recipe.epochs * self.prepared.train_samples / self.batch_size)

    @property
    def compiles(self) -> bool:
        return self.found_device.kind == "cuda" if self.compile is None else self.compile

    def write(self, path: Path) -> None:
        path.write_text(json.dumps({"format": SPEC_FORMAT, **asdict(self)}, indent=1) + "\n")

    @classmethod
    def read(cls, path: Path) -> "TrialSpec":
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
        if nested and value is not None:
            arguments[name] = _rebuild(nested[0], value)
    return kind(**arguments)
