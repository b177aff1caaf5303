"""The composed config as types. docs/configuration.md describes every key."""

import re
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, InstanceOf

from suite.config import values as v
from suite.config.entries import (
    DatasetEntry,
    GroupEntry,
    HwEntry,
    MethodName,
    ModelEntry,
    Precision,
)
from suite.config.launcher import Launcher, launcher_of
from suite.core.sampling import MAX_TABLE_BITS
from suite.hardware.cpu import INSTRUCTION_SETS

MAX_REPEATS = 1000
MAX_RANKS = 65_536
SHORTEST_SAMPLE_S = 0.05
SEARCHED = (
    "throughput",
    "tokens_per_s",
    "time_to_accuracy_s",
    "energy_to_accuracy_kwh",
    "samples_per_joule",
)
_Isa = Literal[INSTRUCTION_SETS]  # type: ignore[valid-type]
_WholeOrAuto = Annotated[
    v.Whole | Literal["auto"], v.Must("a whole number of at least 1, or 'auto'")
]


def _tag_name(name: Any) -> Any:
    if not (isinstance(name, str) and re.fullmatch(r"\w[\w -]{0,99}", name)):
        raise ValueError("is no name for a tag. Use letters, digits, - and _")
    return name


class _Framework(GroupEntry):
    trainer: v.ImportPath
    own_trainer: v.ImportPath | None = None  # for the networks and tasks of users
    python: v.String | None = None


class _Precision(GroupEntry):
    id: Precision
    allow_emulated: v.Flag


class _Protocol(GroupEntry):
    id: Literal["full", "throughput", "smoke"]
    window_s: Annotated[float, v.number(0, v.MAX_SECONDS)] | None = None
    steps: v.Whole | None = None
    min_time_s: Annotated[float, v.number(0, v.MAX_SECONDS)] | None = None
    max_time_s: v.Seconds | None = None
    tolerance: Annotated[float, v.number(0, 1e9)] | None = None


class EnergyKeys(v.Table):
    """The keys under `energy`."""

    sample_s: Annotated[float, v.number(SHORTEST_SAMPLE_S, 1)]
    idle_s: Annotated[float, v.number(0, 600)]
    grid_g_per_kwh: v.Number | None = None
    country: v.Label | None = None
    wall_log: v.AbsolutePath | None = None
    pue: Annotated[float, v.number(1, 10)] | None = None
    codecarbon: v.Flag = True


class _BatchSearch(v.Table):
    smallest: Annotated[int, v.whole(2)]
    largest: v.Whole
    probe_s: v.Seconds
    max_step_s: v.Seconds


class _Tuning(v.Table):
    copy_stream: v.Flag
    compiled_optimizer: v.Flag
    cuda_graphs: v.Flag
    numa: v.Flag
    jpeg_route: Literal["host", "device"]


class SamplingKeys(v.Table):
    """The keys under `sampling`. A null takes the model's value."""

    active: Annotated[int, v.whole(2, 10**8)] | None = None
    hash: Literal["simhash", "dwta"] | None = None
    hashes: Annotated[int, v.whole(1, MAX_TABLE_BITS)] | None = None
    tables: Annotated[int, v.whole(1, 1024)] | None = None
    bucket_size: Annotated[int, v.whole(1, 2**16)] | None = None
    retrieved_share: Annotated[float, v.positive(1)] | None = None
    rebuild_steps: v.Whole | None = None
    rebuild_growth: Annotated[float, v.number(1, 10)] | None = None


class Config(v.Table):
    """One cell's config. `Config.of(composed)` validates it."""

    model: ModelEntry
    dataset: DatasetEntry
    hw: HwEntry
    framework: _Framework
    precision: _Precision
    protocol: _Protocol
    launcher: Annotated[InstanceOf[Launcher], BeforeValidator(launcher_of)] = Launcher()

    system: v.Label | None = None
    device_ids: Annotated[list[v.Label], v.ONE_OR_MORE] | None
    devices: Annotated[int, v.whole(1, MAX_RANKS)]
    nodes: Annotated[int, v.whole(1, MAX_RANKS)]
    scaling: Literal["strong", "weak"]
    strategy: Literal["ddp", "fsdp"]
    threads: v.Whole | None = None
    isa: _Isa | None = None

    size: Literal["full", "debug"]
    method: MethodName | None = None  # type: ignore[valid-type]
    optimizer: v.String | None
    batch_size: _WholeOrAuto | None
    batch_tokens: v.Whole | None
    batch_search: _BatchSearch
    accumulate: _WholeOrAuto
    memory_limit_gb: v.Positive | None = None
    compile: v.FlagOrAuto
    layout: Literal["auto", "channels_last", "channels_first"]
    kernels: Literal["tuned", "stock"]
    tuning: _Tuning

    seed: Annotated[int, v.whole(0, 2**31 - 1 - MAX_REPEATS)]
    repeats: Annotated[int, v.whole(1, MAX_REPEATS)]
    reruns: Annotated[int, v.whole(0, 100)] | None = None
    target: (
        Annotated[v.Number | Literal["none"], v.Must("a number of at least 0, or 'none'")] | None
    )
    max_time: v.Seconds | None = None
    profile: v.Flag
    save: v.Flag
    experiment: v.Label | None = None
    run_name: v.Label | None = None
    tags: dict[Annotated[str, BeforeValidator(_tag_name)], v.Label] = {}  # noqa: RUF012
    optimized_metric: Literal[SEARCHED] | None = None  # type: ignore[valid-type]
    resume: v.Flag
    checkpoint_every: v.Seconds | None = None
    watchdog: v.Seconds | None = None

    recipe: v.Free  # validated once it is merged with the model's
    softmax: Literal["auto", "full", "sampled", "hashed"]
    sampling: SamplingKeys
    energy: EnergyKeys

    # A sweep's file brings these.
    sweep: v.Anything = None
    description: v.Anything = None
    grid: v.Anything = None
    cells: v.Anything = None


def words_for(key: str) -> list[str]:
    """The fixed words that a dotted key takes, such as `auto` or `true`, for shell completion."""
    kind: Any = Config
    for part in key.split("."):
        field = getattr(kind, "model_fields", {}).get(part)
        kind = field and field.annotation
    return _words(kind)


def _words(kind: Any) -> list[str]:
    if kind is bool:
        return ["true", "false"]
    return [kind] if isinstance(kind, str) else [w for part in get_args(kind) for w in _words(part)]
