"""The processor, and how much of it this process may use. Standard library only."""

import math
import os
import platform
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from suite.core.device import PRECISION_FACTS
from suite.core.units import BYTES_PER_GB
from suite.hardware.cards import first_output_of, read

# By cap, lowest first: the flags that it needs, and the starts of those that it switches off.
_ISA_FLAGS = {
    "sse41": ({"sse4_1"}, ("avx", "amx")),
    "avx2": ({"avx2", "fma"}, ("avx512", "amx")),
    "avx512": ({"avx512f", "avx512bw", "avx512dq", "avx512vl"}, ("amx",)),
    "amx": ({"amx_tile", "amx_bf16"}, ()),
}
INSTRUCTION_SETS = tuple(_ISA_FLAGS)


@cache  # on a large machine the kernel takes tens of milliseconds over this file
def _cpuinfo(root: Path, *keys: str) -> str:
    for line in read(root / "proc/cpuinfo").splitlines():
        key, _, value = line.partition(":")
        if key.strip() in keys:
            return " ".join(value.split())
    return ""


def name(root: Path = Path("/")) -> str:
    """The processor's model, as its maker writes it."""
    if platform.system() == "Darwin":
        return first_output_of("/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string").strip()
    return _cpuinfo(root, "model name") or platform.machine()


def instruction_sets(root: Path = Path("/")) -> list[str]:
    """The values of `isa` that this processor reaches, lowest first."""
    flags = set(_cpuinfo(root, "flags").split())
    return [isa for isa, (needed, _) in _ISA_FLAGS.items() if needed <= flags]


def is_amd_with_avx512(root: Path = Path("/"), isa: str | None = None) -> bool:
    """Whether this is an AMD processor whose best kernels, under the cap `isa`, are AVX-512."""
    is_amd = _cpuinfo(root, "vendor_id") == "AuthenticAMD"
    return is_amd and instruction_sets(root)[-1:] == ["avx512"] and isa in (None, "avx512")


def native_precisions(root: Path = Path("/"), isa: str | None = None) -> list[str]:
    """Those in which the processor computes without converting, under the cap `isa`."""
    capped = _ISA_FLAGS[isa][1] if isa else ()
    flags = {f for f in _cpuinfo(root, "flags", "Features").split() if not f.startswith(capped)}
    return ["fp32", *sorted(key for key, p in PRECISION_FACTS.items() if flags & {*p.cpu_flags})]


def allowed_cpus() -> list[int]:
    """The numbers of the logical CPUs in this process's affinity mask."""
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def _cgroup_folders(root: Path, controller: str) -> list[Path]:
    """This process's cgroup and its ancestors, under v1 or v2: each may set a limit."""
    folders = []
    for line in read(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            mount = root / "sys/fs/cgroup" / (controller if controllers else "")
            relative = Path(group.lstrip("/"))
            folders += [mount / relative, *(mount / parent for parent in relative.parents)]
    return folders


def quota_cores(root: Path = Path("/")) -> float | None:
    """The container's CPU quota, if it has one."""
    quotas = []
    for folder in _cgroup_folders(root, "cpu"):
        version_1 = [read(folder / "cpu.cfs_quota_us"), read(folder / "cpu.cfs_period_us")]
        quota, period = read(folder / "cpu.max").split() or version_1
        if quota.isdigit():
            quotas.append(int(quota) / int(period))
    return min(quotas, default=None)


def cores(cpus: Iterable[int], root: Path = Path("/")) -> dict[tuple[int, str], list[int]]:
    """The CPUs by physical core, socket after socket. A core's key starts with its socket."""
    found: dict[tuple[int, str], list[int]] = {}
    for number in cpus:
        folder = root / f"sys/devices/system/cpu/cpu{number}/topology"
        socket = int(read(folder / "physical_package_id") or 0)
        siblings = read(folder / "thread_siblings_list") or str(number)
        found.setdefault((socket, siblings), []).append(number)
    return {key: found[key] for key in sorted(found, key=lambda key: key[0])}


def physical_cores(root: Path = Path("/")) -> int:
    """Within the affinity mask. Sibling threads count once, since they share their vector units."""
    return len(cores(allowed_cpus(), root))


def is_virtual(root: Path = Path("/")) -> bool:
    """Whether this is a virtual machine, which may have only a part of its processor."""
    return "hypervisor" in _cpuinfo(root, "flags").split()


def usable_cores(root: Path = Path("/")) -> int:
    """The physical cores that the affinity mask and the container's quota leave us."""
    count, quota = physical_cores(root), quota_cores(root)
    return count if quota is None else max(1, min(count, math.floor(quota)))


def memory_gb(root: Path = Path("/")) -> float:
    """The machine's memory, or the container's limit where that is lower."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for folder in _cgroup_folders(root, "memory"):
        limit = read(folder / "memory.max") or read(folder / "memory.limit_in_bytes")
        if limit.isdigit():
            limits.append(int(limit))
    return min(limits) / BYTES_PER_GB
