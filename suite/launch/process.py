"""One worker process, from its start to the end of its event log."""

import os
import select
import shutil
import signal
import socket
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

from suite.core.errors import Unsupported
from suite.core.events import Event, EventReader, EventWriter, last
from suite.core.spec import TrialSpec
from suite.hardware import cpu
from suite.launch.environment import interpreter, worker_environment
from suite.measure.meter import Meter
from suite.measure.probes import Probe

SPEC_FILE, EVENTS_FILE, LOG_FILE = "spec.json", "events.jsonl", "worker.log"
_HOST_MEMORY_SHARE = 0.9


class Worker:
    """Starts at once, and imports its framework while the supervisor does other work."""

    def __init__(self, spec: TrialSpec) -> None:
        python = interpreter(spec)
        self._scratch = Path(tempfile.mkdtemp(prefix="suite-trial-"))
        self.directory = self._scratch / "artifacts"
        self.directory.mkdir()
        self.keep_files = False
        self.log = EventWriter(self.directory / EVENTS_FILE)
        self._reader = EventReader(self.log.path)
        self._events: list[Event] = []

        spec.write(self.directory / SPEC_FILE)
        self.log.emit("launched")
        files = (self.directory / SPEC_FILE, self.log.path)
        self._socket, theirs = socket.socketpair()
        with theirs, (self.directory / LOG_FILE).open("wb") as output:
            self._process = subprocess.Popen(
                [python, "-m", "suite.worker", *map(str, files), "--supervised"],
                stdin=theirs.fileno(),
                stdout=output,
                stderr=subprocess.STDOUT,
                env=worker_environment(spec, self._scratch),
                start_new_session=True,  # Ctrl-C reaches us alone, and one signal ends its children too
            )
        with suppress(OSError):  # when memory runs out, the kernel should take it and not the sweep
            Path(f"/proc/{self._process.pid}/oom_score_adj").write_text("1000")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._socket.close()
        if not self.keep_files:
            shutil.rmtree(self._scratch, ignore_errors=True)

    @property
    def events(self) -> list[Event]:
        self._events += self._reader.read_new()
        return self._events

    def _sleep(self, seconds: float) -> bool:
        """Until the worker reports an edge, or ends, or the time is up. False once it has ended."""
        if select.select([self._socket], [], [], seconds)[0]:
            with suppress(ConnectionError):
                return bool(self._socket.recv(4096))
            return False
        return self._process.poll() is None

    def wait_until_ready(self) -> Event:
        """What the framework found, once it has claimed the device."""
        while not (ready := last(self.events, "ready")) and self._sleep(1):
            pass
        if ready:
            return ready
        self.stop()
        if error := last(self.events, "error"):
            raise Unsupported(error["reason"])
        output = (self.directory / LOG_FILE).read_text(errors="replace").strip()
        raise Unsupported(
            f"The worker ended with status {self._process.returncode} before its framework had loaded: "
            f"{output[-400:]} Run scripts/setup, or set framework.python."
        )

    def train(
        self, spec: TrialSpec, probes: list[Probe], watch: Callable[[list[Event]], None]
    ) -> None:
        """Lets a ready worker run `spec`, and meters it until it ends."""
        spec.write(self.directory / SPEC_FILE)
        meter = Meter(spec, probes, self.log, self._process.pid)
        meter.measure_idle(spec.energy.idle_s)
        limit_gb = spec.memory_limit_gb or _HOST_MEMORY_SHARE * cpu.memory_gb()
        with suppress(ConnectionError):
            self._socket.sendall(b".")
        try:
            while self._sleep(spec.energy.sample_s) and meter.worker_memory_gb <= limit_gb:
                meter.sample()
                watch(self.events)
        finally:
            meter.sample()
            self.stop()
        self._report_memory(spec, meter.worker_memory_gb, limit_gb)

    def _report_memory(self, spec: TrialSpec, last_seen_gb: float, limit_gb: float) -> None:
        finished = last(self.events, "finished") or {}
        peak_gb = max(last_seen_gb, finished.get("host_memory_gb", 0))
        # The kernel kills without a word, and memory may double between two samples.
        killed_when_large = (
            self._process.returncode == -signal.SIGKILL and peak_gb > cpu.memory_gb() / 2
        )
        if peak_gb > limit_gb or (killed_when_large and not finished):
            reason = f"A batch of {spec.batch_size // spec.accumulate} needs more than {min(peak_gb, limit_gb):.1f} GB of host memory."
            self.log.emit("error", status="out_of_memory", reason=reason)

    def stop(self) -> None:
        if last(self.events, "exited"):
            return
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self.log.emit("exited", returncode=self._process.wait())
