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
from suite.core.errors import Unsupported
from suite.core.paths import CHECKOUT_DIR
from suite.core.spec import Device
from suite.hardware import cpu
from suite.hardware.vendors import vendor_of

# What tells each library's version. mlflow-skinny comes with MLflow, and may be installed alone.
_DISTRIBUTIONS = {
    "mlflow": "mlflow-skinny",
    "hydra-core": "hydra-core",
    "codecarbon": "codecarbon",
}
SUPERVISOR_LIBRARIES = tuple(_DISTRIBUTIONS)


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
    """The processor, memory, cards, driver and library versions of this machine."""
    description: dict[str, Any] = {
        "cpu": cpu.name(),
        "instruction_sets": cpu.instruction_sets(),
        "host_cpus": os.cpu_count(),
        "usable_cores": cpu.usable_cores(),
        "cpu_quota": cpu.quota_cores(),
        "memory_gb": round(cpu.memory_gb(), 1),
        "os": platform.platform(),
        "devices": [],
        "driver": None,
        "libraries": {
            **{name: metadata.version(source) for name, source in _DISTRIBUTIONS.items()},
            **worker_libraries,
        },
        "suite_version": __version__,
        "suite_commit": suite_commit(),
    }
    if not device:
        return description
    vendor, cards = vendor_of(device.kind), []
    with suppress(Unsupported):  # a result is stored even if the driver has died under it
        cards = vendor.cards_of(device)
    named: dict[str, Any] = {"name": device.name, "memory_gb": device.memory_gb}
    for card in cards:
        entry = {**named, "power_limit_w": card.power_limit_w}
        description["driver"] = card.driver
        if link := vendor.pcie_link(card):
            entry["pcie"] = link
        description["devices"].append(entry)
    description["devices"] = description["devices"] or [named]
    return description
