"""Hands trials to an engine, waits for them side by side, and sends lost ones again."""

import secrets
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import closing
from pathlib import Path
from typing import Self

from suite.cluster.engine import Engine
from suite.cluster.job import Delivery, Ended, Order, write_files
from suite.cluster.machines import Machine, suitable
from suite.config.launcher import Launcher
from suite.config.request import Trial
from suite.core.errors import Lost, Refusal, Unsupported, naming_the_extra
from suite.core.spec import TrialSpec
from suite.core.text import note
from suite.hardware import catalog
from suite.hardware.select import check_supported
from suite.outbox.disk import unless_disk_full
from suite.outbox.keeper import StoreKeeper

_WAIT_S = 0.5  # how soon Ctrl-C is heeded


class Dispatcher:
    """Leaving it cancels whatever is still queued or running."""

    def __init__(self, launcher: Launcher, config_dir: Path | None, keeper: StoreKeeper) -> None:
        self._launcher, self._engine, self._keeper = launcher, open_engine(launcher), keeper
        self._config_dir = config_dir
        files = (config_dir / "hw").glob("*.yaml") if config_dir else []
        self._device_files = {path.name: path.read_bytes() for path in files}
        self._pools: dict[tuple[str, str], ThreadPoolExecutor] = {}
        self._sent: dict[Future[Delivery], tuple[int, Trial]] = {}
        self._lacking_since: dict[tuple[object, ...], float] = {}
        self._stopping = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for pool in self._pools.values():
            pool.shutdown(wait=False, cancel_futures=True)
        for pool in self._pools.values():
            pool.shutdown()
        self._engine.close()

    def send(self, number: int, trial: Trial, name: str) -> None:
        """Raises Unsupported at once if the cluster lacks what the trial needs."""
        check_supported(catalog.entries(self._config_dir).get(trial.spec.hw))
        machines = suitable(trial.spec, self._engine.machines(), self._launcher.names)
        # A queue for each kind of device, so that a long one holds up no other.
        kind = machines[0].label, machines[0].resource
        if kind not in self._pools:
            room = sum(1 if self._launcher.exclusive else m.devices or 1 for m in machines)
            self._pools[kind] = ThreadPoolExecutor(min(2 * room, self._launcher.max_jobs))
        self._sent[self._pools[kind].submit(self._keep, trial, name)] = number, trial

    def deliveries(self) -> Iterator[tuple[int, Trial, Delivery]]:
        """As they arrive. Their results are on disk already, and wait for the keeper's flush."""
        for future in as_completed(self._sent):
            yield *self._sent.pop(future), future.result()

    def _keep(self, trial: Trial, name: str) -> Delivery:
        """In the job's own thread, since the main one may be waiting for a slow store."""
        delivery = self._deliver(trial, name)
        if delivery.result:
            with self._keeper.workspace() as artifacts:
                with unless_disk_full():
                    write_files(delivery.files, artifacts)
                self._keeper.put(delivery.result, delivery.curves, artifacts)
            delivery.files = {}
        return delivery

    def _deliver(self, trial: Trial, name: str) -> Delivery:
        attempts, lost = 0, ""
        while True:
            attempts += 1
            try:
                delivery = self._attempt(trial, name)
            except Ended as refusal:
                return Delivery(refusal=refusal)
            except Lost as refusal:
                delivery = Delivery(refusal=refusal)
            except Refusal as refusal:
                return Delivery(refusal=Lost(f"{lost} {refusal}") if lost else refusal)
            if delivery.result:
                delivery.result.observed |= {"launcher": self._launcher.name, "attempts": attempts}
            lost = delivery.why_lost or ""
            if not lost or attempts > self._launcher.retries or self._stopping.is_set():
                return delivery
            note(f"{name} was lost, and is sent again. {lost}")

    def _attempt(self, trial: Trial, name: str) -> Delivery:
        order = Order(trial, self._device_files, secrets.token_hex(16))
        while not (machines := self._machines_for(trial.spec)):
            self._pause(_WAIT_S)
        with closing(self._engine.submit(order, machines)) as job:
            has_started = False
            while not (delivery := job.wait(_WAIT_S)):
                self._pause(0)
                if not job.place:
                    self._machines_for(trial.spec)  # an engine would keep it queued forever
                elif not has_started:
                    has_started = True
                    note(f"{name} runs on {job.place}")
            return delivery

    def _machines_for(self, spec: TrialSpec) -> list[Machine]:
        """Empty while machines that were there may yet come back."""
        need = (spec.hw, spec.devices, spec.nodes, spec.threads)
        try:
            machines = suitable(spec, self._engine.machines(), self._launcher.names)
        except Unsupported:
            since = self._lacking_since.setdefault(need, time.monotonic())
            if time.monotonic() - since < self._launcher.patience:
                return []
            raise
        self._lacking_since.pop(need, None)
        return machines

    def _pause(self, seconds: float) -> None:
        if self._stopping.wait(seconds):
            raise Refusal("The command was stopped.")


def open_engine(launcher: Launcher) -> Engine:
    with naming_the_extra(launcher.name, f"launcher={launcher.name}"):
        if launcher.name == "ray":
            from suite.cluster.ray_ import RayEngine

            return RayEngine(launcher)
        from suite.cluster.slurm import SlurmEngine

        return SlurmEngine(launcher)
