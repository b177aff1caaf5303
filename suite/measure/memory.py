"""This process's peak memory."""

import re
import resource
from pathlib import Path

from suite.core.units import BYTES_PER_GB

_STATUS = Path("/proc/self/status")


def peak_resident_gb() -> float:
    # On Linux, getrusage would count what the parent held when it forked.
    if _STATUS.exists() and (found := re.search(r"VmHWM:\s*(\d+) kB", _STATUS.read_text())):
        return int(found[1]) * 1024 / BYTES_PER_GB
    unit = 1024 if _STATUS.exists() else 1  # macOS counts bytes
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / BYTES_PER_GB
