"""How a trial is measured: when it stops, how energy is read, and how its batch is found."""

from dataclasses import dataclass, fields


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
