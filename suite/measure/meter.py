"""Samples a node's energy and load from its supervisor, so that no rank is disturbed."""

import time
from contextlib import suppress

import psutil

from suite.core.events import EventWriter, Fields
from suite.core.spec import TrialSpec
from suite.core.units import BYTES_PER_GB
from suite.hardware import cpu
from suite.hardware.power import Probe
from suite.measure.probes import modelled, rapl


class Meter:
    """Writes the probes' readings, and the CPU time of the workers, to a trial's events."""

    def __init__(
        self, spec: TrialSpec, probes: list[Probe], events: EventWriter, *worker_pids: int
    ) -> None:
        self._probes, self._events = probes, events
        self._workers = [psutil.Process(pid) for pid in worker_pids]
        self._watched = next((probe for probe in probes if probe.component == "gpu"), None)
        self._cpus, self._is_script = cpu.allowed_cpus(), bool(spec.script)
        self._worker_s = [0.0] * len(worker_pids)
        self.memory_gb = [0.0] * len(worker_pids)  # as last seen, by process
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
        """Samples both ends of a pause, while the worker waits for the word to start."""
        start = self.sample()
        time.sleep(seconds)
        end = self.sample()
        if seconds:
            self._events.emit("idle", start=start, end=end)

    def close(self) -> None:
        """Ends the probes' background work, which would otherwise run into the next trial."""
        for probe in self._probes:
            probe.close()

    def sample(self) -> float:
        """Logs every running total, and gives the time of the reading in seconds."""
        now = self._events.clock()
        fields: Fields = {"joules": {probe.component: probe.joules(now) for probe in self._probes}}
        if self._watched:
            fields["gpu"] = self._watched.state()
        fields["cpu_s"] = self._cpu_seconds()
        if not self._is_script:  # its worker only watches
            fields["memory_gb"] = round(sum(self.memory_gb), 3)
        self._events.append({"event": "sample", "t": now, **fields})
        return now

    def _cpu_seconds(self) -> dict[str, float | None]:
        """Running totals. `busy` is everyone's use of our CPUs, the hypervisor's included."""
        per_cpu = psutil.cpu_times(percpu=True)
        kinds = ("user", "nice", "system", "steal")
        totals = {
            "busy": sum(
                getattr(per_cpu[i], k, 0) for i in self._cpus if i < len(per_cpu) for k in kinds
            ),
            "supervisor": time.process_time(),
        }
        for number, worker in enumerate(self._workers):
            with suppress(psutil.Error):
                family = [worker, *(worker.children(recursive=True) if self._is_script else ())]
                # A child's time moves to its parent when it ends, and is in neither for a moment.
                used_s = sum(sum(process.cpu_times()[:4]) for process in family)
                self._worker_s[number] = max(self._worker_s[number], used_s)
                if resident := worker.memory_info().rss:  # none once it has died
                    self.memory_gb[number] = resident / BYTES_PER_GB
        return {**totals, "worker": sum(self._worker_s)}
