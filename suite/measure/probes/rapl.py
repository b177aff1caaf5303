"""The CPU's own energy counters, through Linux's powercap tree."""

from pathlib import Path

from suite.hardware.power import Probe
from suite.hardware.vendors import mps

# Docker masks the tree under /sys, so a container is given the host's at another place.
_MOUNT = Path("/rapl")
POWERCAP_DIR = _MOUNT if _MOUNT.is_dir() else Path("/sys/class/powercap")
_MAX_DOMAIN_W = 800.0  # no package or memory bank is rated higher


def _read_int(path: Path) -> int | None:
    try:
        return int(path.read_text())
    except (OSError, ValueError):
        return None


class RaplProbe(Probe):
    """Sums the counters of `domains`, and follows them when they wrap."""

    method = "measured"
    detail = "RAPL counters"

    def __init__(self, component: str, domains: list[Path]) -> None:
        self.component = component
        self.limit_w: float | None = _MAX_DOMAIN_W * len(domains)
        self._last_uj = {domain: _read_int(domain / "energy_uj") for domain in domains}
        self._total_uj: int | None = 0

    def joules(self, now: float) -> float | None:
        for domain, before in self._last_uj.items():
            self._last_uj[domain] = reading = _read_int(domain / "energy_uj")
            if self._total_uj is None or before is None or reading is None:
                self._total_uj = None
            elif reading >= before:
                self._total_uj += reading - before
            elif wraps_at := _read_int(domain / "max_energy_range_uj"):
                self._total_uj += reading + wraps_at - before
            else:
                self._total_uj = None
        return None if self._total_uj is None else self._total_uj / 1e6


def _domains(root: Path, prefix: str) -> list[Path]:
    """`intel-rapl-mmio` mirrors the packages, `core` lies within one and `psys` spans them all."""
    # A package's parts lie inside it, and /sys/class links to them a second time.
    names = [*root.glob("intel-rapl:*/intel-rapl:*/name"), *root.glob("intel-rapl:*/name")]
    found = {n.parent.name: n.parent for n in names if n.read_text().startswith(prefix)}
    return sorted(found.values())


def rapl_probes(root: Path) -> list[RaplProbe]:
    """For the CPU and the memory, each only if all its counters under `root` can be read."""
    found = {"cpu": _domains(root, "package"), "ram": _domains(root, "dram")}
    return [
        RaplProbe(component, domains)
        for component, domains in found.items()
        if domains and all(_read_int(domain / "energy_uj") is not None for domain in domains)
    ]


def remedy(root: Path) -> str:
    """What the user can do to have the CPU's energy measured."""
    if mps.is_here():
        return mps.REMEDY
    if _domains(root, "package"):
        return f"To measure the CPU: sudo chmod a+r {root}/intel-rapl:*/energy_uj"
    if any(link.is_symlink() and not link.exists() for link in root.glob("intel-rapl:*")):
        mount = f"-v /sys/class/powercap/intel-rapl:{_MOUNT}:ro"
        return f"This container hides the CPU's energy counters; add {mount} to docker run"
    return "This machine exposes no CPU energy counter; give a wall meter's log as energy.wall_log"
