"""Estimates for components without a counter, and grid intensities, from CodeCarbon's data.

This is the only module that imports CodeCarbon. Its public tracker cannot serve our windows: it
samples on its own clock, opens every GPU, and does not say which figures it guessed.
"""

import logging
from collections.abc import Callable
from functools import cache
from statistics import fmean

import psutil

from suite.core.errors import Refusal, suggestion
from suite.core.spec import EnergySettings
from suite.hardware import cards, cpu
from suite.hardware.power import Probe

_IDLE_SHARE = 0.1  # of the rated power, as in CodeCarbon's models
_WATTS_PER_CPU = 4  # CodeCarbon's figure for a logical CPU of a processor that it does not know


class ModelledProbe(Probe):
    """Integrates `watts`, which gives the mean power since it was last called."""

    method = "estimated"

    def __init__(self, component: str, watts: Callable[[], float], detail: str) -> None:
        self.component, self._watts, self.detail = component, watts, detail
        self._last_time: float | None = None
        self._total_j = 0.0

    def joules(self, now: float) -> float | None:
        watts = self._watts()
        if self._last_time is not None:
            self._total_j += watts * (now - self._last_time)
        self._last_time = now
        return self._total_j


@cache
def _codecarbon_watts(processor: str) -> tuple[float | None, float]:
    """The rated power of one such processor if it is listed, and the power of our memory.

    The one place that reaches inside CodeCarbon, whose own look-up hides a miss behind a guess.
    """
    from codecarbon.core.cpu import TDP
    from codecarbon.external.ram import RAM

    logging.getLogger("codecarbon").disabled = True
    return TDP.__new__(TDP)._get_cpu_power_from_registry(processor), RAM().total_power().W


def modelled_probe(component: str, forced_w: float | None = None) -> ModelledProbe:
    """For `cpu` or `ram`. A processor's power rises in step with its share of busy cores.

    `forced_w` is the user's figure for the memory's power, or for the processor's at full load.
    """
    socket_w, ram_w = _codecarbon_watts(cpu.name(cards.ROOT))
    if component == "ram":
        whose, flat_w = ("CodeCarbon's", ram_w) if forced_w is None else ("your", forced_w)
        return ModelledProbe(component, lambda: flat_w, f"{whose} flat {flat_w:g} W")
    count = len(psutil.cpu_percent(percpu=True))
    cores, rated_w = cpu.cores(range(count), cards.ROOT), float(_WATTS_PER_CPU * count)
    if socket_w:
        whole_w = socket_w * len({socket for socket, _ in cores})
        # A virtual machine sees the processor's name, but may have only a few of its cores.
        rated_w = min(rated_w, whole_w) if cpu.is_virtual(cards.ROOT) else whole_w
    whose, rated_w = ("CodeCarbon's assumed", rated_w) if forced_w is None else ("your", forced_w)

    def watts() -> float:
        # One busy thread keeps its whole core busy, and a trial runs one on each core.
        percent = dict(enumerate(psutil.cpu_percent(percpu=True)))
        busy = fmean(min(100, sum(percent.get(n, 0) for n in core)) for core in cores.values())
        return rated_w * (_IDLE_SHARE + (1 - _IDLE_SHARE) * busy / 100)

    return ModelledProbe(component, watts, f"from load and {whose} {rated_w:g} W")


def grid_g_per_kwh(settings: EnergySettings) -> float | None:
    """Grams of CO2 per kWh. None unless the user named a grid: no location is looked up."""
    if settings.grid_g_per_kwh is not None or settings.country is None:
        return settings.grid_g_per_kwh
    from codecarbon.input import DataSource

    intensities = {
        name: float(entry["carbon_intensity"])
        for code, entry in DataSource().get_global_energy_mix_data().items()
        if entry.get("carbon_intensity") is not None
        for name in (code, entry["country_name"])
    }
    for name, intensity in intensities.items():
        if name.lower() == settings.country.lower():
            return intensity
    offer = suggestion(settings.country, intensities)
    raise Refusal(
        f"CodeCarbon has no grid for energy.country={settings.country}. "
        + (f"{offer} " if offer.startswith("Did") else "")
        + "Give a name or a three-letter code such as DEU, or energy.grid_g_per_kwh."
    )
