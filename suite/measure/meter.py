"""Samples energy and load from the supervisor, so that the worker is not disturbed."""

import time
from contextlib import suppress

import psutil

from suite.core.events import EventWriter
from suite.core.spec import Device, TrialSpec
from suite.core.units import BYTES_PER_GB
from suite.hardware import cpu
from suite.measure.probes import Probe, modelled, rapl
from suite.measure.probes.nvml import NvmlProbe


def probes_for(device: Device) -> list[Probe]:
    """Counters where they exist, and CodeCarbon's models for the rest."""
    probes: list[Probe] = [*rapl.rapl_probes(rapl.POWERCAP_DIR)]
    counted = {probe.component for probe in probes}
    probes += [modelled.modelled_probe(part) for part in ("cpu", "ram") if part not in counted]
    return [NvmlProbe(device), *probes] if device.kind == "cuda" else probes


class Meter:
    def __init__(
        self, spec: TrialSpec, probes: list[Probe], events: EventWriter, worker_pid: int
    ) -> None:
        self._probes, self._events = probes, events
        self._worker = psutil.Process(worker_pid)
        self._cpus = cpu.allowed_cpus()
        self.worker_memory_gb = 0.0
        events.emit(
            "meter",
            components={
                probe.component: {
                    "method": probe.method,
                    "detail": probe.detail,
                    "limit_w": probe.limit_w,
                }
                for probe in probes
            },
            remedy=rapl.remedy(rapl.POWERCAP_DIR),
            grid_g_per_kwh=modelled.grid_g_per_kwh(spec.energy),
            cores=cpu.physical_cores(),
            host_cpus=psutil.cpu_count(),
        )

    def measure_idle(self, seconds: float) -> None:
        """While the worker waits for the word to start."""
        start = self.sample()
        time.sleep(seconds)
        end = self.sample()
        if seconds:
            self._events.emit("idle", start=start, end=end)

    def sample(self) -> float:
        now = self._events.clock()
        fields = {"joules": {probe.component: probe.joules(now) for probe in self._probes}}
        for probe in self._probes:
            if isinstance(probe, NvmlProbe):
                fields["gpu"] = probe.state()
        self._events.emit("sample", t=now, cpu_s=self._cpu_seconds(), **fields)
        return now

    def _cpu_seconds(self) -> dict[str, float]:
        """Running totals. `busy` is everyone's use of our CPUs, the hypervisor's included."""
        per_cpu = psutil.cpu_times(percpu=True)
        kinds = ("user", "nice", "system", "steal")
        totals = {
            "busy": sum(
                getattr(per_cpu[i], k, 0) for i in self._cpus if i < len(per_cpu) for k in kinds
            ),
            "supervisor": time.process_time(),
        }
        with suppress(psutil.Error):
            totals["worker"] = sum(self._worker.cpu_times()[:4])
            self.worker_memory_gb = self._worker.memory_info().rss / BYTES_PER_GB
        return totals
