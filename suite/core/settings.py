"""How a trial is measured: when it stops, how energy is read, and how its batch is found."""

from dataclasses import InitVar, dataclass, field, fields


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
    """The keys under `energy`, with what CodeCarbon's own settings have filled in."""

    sample_s: float = 0.5
    idle_s: float = 1.0
    grid_g_per_kwh: float | None = None
    country: str | None = None
    wall_log: str | None = None
    pue: float | None = None  # the data centre's power over its machines'
    cpu_power_w: float | None = None  # a rated power, which replaces the processor's counter
    ram_power_w: float | None = None  # likewise, as a flat power
    from_codecarbon: dict[str, str] = field(default_factory=dict)  # the settings that apply


@dataclass
class Variables:
    """What `hydra.job.env_set` gives the worker. `values` is no field, so no secret is stored."""

    label: str  # the variables that are no secrets, as NAME=VALUE
    unstored: InitVar[dict[str, str] | None] = None

    def __post_init__(self, unstored: dict[str, str] | None) -> None:
        self.values = unstored or {}


@dataclass(frozen=True)
class Tuning:
    """Ways to speed up an accelerator that stay off until they have been seen to win on one."""

    copy_stream: bool = False  # copy the next batch to the device while this one trains
    compiled_optimizer: bool = False
    cuda_graphs: bool = False
    numa: bool = False  # bind the worker to the cores of its device's NUMA node
    jpeg_route: str = "host"  # or device: where a whole trial's JPEG files are decoded

    @property
    def label(self) -> str | None:
        """What differs from the defaults, as in `numa+jpeg_route:device`; None if nothing does."""
        changed = [(f.name, v) for f in fields(self) if (v := getattr(self, f.name)) != f.default]
        return "+".join(name if v is True else f"{name}:{v}" for name, v in changed) or None


@dataclass(frozen=True)
class BatchSearch:
    """Bounds of the search behind `batch_size=auto`."""

    smallest: int = 8
    largest: int = 4096
    probe_s: float = 4.0
    max_step_s: float = 20.0
