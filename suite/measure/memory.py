"""This process's peak memory."""

from suite.core.units import BYTES_PER_GB
from suite.hooks.devices import peak_resident_bytes


def peak_resident_gb() -> float:
    """The most host memory that this process has held."""
    return peak_resident_bytes() / BYTES_PER_GB
