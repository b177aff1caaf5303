"""The system description stored with each trial. It holds no host name, user name or path."""

import json
import os
import platform
import subprocess
from contextlib import suppress
from functools import cache
from importlib import metadata
from typing import Any

from suite import __version__
from suite.core.paths import CHECKOUT_DIR
from suite.core.spec import Device
from suite.hardware import cpu, nvidia

_SUPERVISOR_LIBRARIES = ("mlflow", "hydra-core", "codecarbon")


@cache
def suite_commit() -> str | None:
    """From the checkout, or from pip's record of an install from git."""
    with suppress(OSError, subprocess.CalledProcessError, metadata.PackageNotFoundError, KeyError):
        if CHECKOUT_DIR and (CHECKOUT_DIR / ".git").exists():
            command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
            return subprocess.check_output(
                command, cwd=CHECKOUT_DIR, text=True, stderr=subprocess.DEVNULL
            ).strip()
        record = json.loads(metadata.distribution("suite").read_text("direct_url.json") or "{}")
        return str(record["vcs_info"]["commit_id"])
    return None


def describe_system(device: Device | None, worker_libraries: dict[str, str]) -> dict[str, Any]:
    description: dict[str, Any] = {
        "cpu": cpu.name(),
        "host_cpus": os.cpu_count(),
        "usable_cores": cpu.usable_cores(),
        "cpu_quota": cpu.quota_cores(),
        "memory_gb": round(cpu.memory_gb(), 1),
        "os": platform.platform(),
        "devices": [],
        "driver": None,
        "libraries": {
            **{name: metadata.version(name) for name in _SUPERVISOR_LIBRARIES},
            **worker_libraries,
        },
        "suite_version": __version__,
        "suite_commit": suite_commit(),
    }
    if device:
        entry: dict[str, Any] = {"name": device.name, "memory_gb": device.memory_gb}
        if device.card_uuid:
            entry |= {
                "power_limit_w": device.power_limit_w,
                "pcie": nvidia.pcie_link(device.card_uuid),
            }
            description["driver"] = nvidia.driver_version()
        description["devices"].append(entry)
    return description
