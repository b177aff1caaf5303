"""Hands trials to an engine, waits for them side by side, and sends lost ones again."""

import math
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, as_completed, wait
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from suite.cluster.engine import Engine
from suite.cluster.job import Delivery, Order, write_files
from suite.cluster.machines import Machine, suitable
from suite.config.launcher import Launcher
from suite.config.request import Trial
from suite.core.errors import Lost, Refusal, Unsupported, naming_the_extra
from suite.core.result import Result
from suite.core.spec import TrialSpec
from suite.core.text import note
from suite.hardware import catalog
from suite.hardware.select import check_supported
from suite.outbox.disk import unless_disk_full
from suite.outbox.keeper import StoreKeeper

_WAIT_S = 0.5  # how soon Ctrl-C is heeded
_GRACE_S = 40  # for a stopped trial to write its checkpoint and send its result


class Dispatcher:
    """Follows each trial in a thread of its own, which also puts the result on disk."""

    def __init__(self, launcher: Launcher, config_dir: Path | None, keeper: StoreKeeper) -> None:
        self._launcher, self._engine, self._keeper = launcher, open_engine(launcher), keeper
        self._config_dir = config_dir
        files = (config_dir / "hw").glob("*.yaml") if config_dir else []
        self._device_files = {path.name: path.read_bytes() for path in files}
        self._pools: dict[tuple[str, str], ThreadPoolExecutor] = {}
        self._sent: dict[Future[Delivery], tuple[int, Trial]] = {}
        self._lacking_since: dict[tuple[object, ...], float] = {}
        self._fingerprints: dict[str, str | None] = {}
        self._give_up_at = math.inf  # on the monotonic clock; finite once we are stopping

    def close(self) -> list[tuple[int, Trial, Result]]:
        """Cancels queued trials and stops running ones. Returns the results not yet delivered."""
        self._give_up_at = time.monotonic() + _GRACE_S
        try:
            for pool in self._pools.values():
                pool.shutdown(wait=False, cancel_futures=True)
            if any(future.running() for future in self._sent):
                note(
                    "Stopping the running trials, to keep what they measured. Ctrl-C gives that up."
                )
            for pool in self._pools.values():
                pool.shutdown()
        finally:
            self._give_up_at = 0
            wait([future for future in self._sent if future.running()])
            self._engine.close()
        ended = ((self._sent[f], f.result().result) for f in self._sent if not f.cancelled())
        return [(number, trial, result) for (number, trial), result in ended if result]

    def send(self, number: int, trial: Trial, name: str) -> None:
        """Queues a trial. Raises Unsupported at once if the cluster lacks what it needs."""
        self._sent[self._pool_for(trial.spec).submit(self._keep, trial, name)] = number, trial

    def fingerprint(self, trial: Trial, spec: TrialSpec) -> str | None:
        """The data's fingerprint on a machine that could run the trial. A short job reads it there."""
        same_data = repr((spec.dataset, spec.model, spec.recipe, spec.hw))
        if same_data not in self._fingerprints:
            check = replace(trial, spec=replace(spec, nodes=1))
            name = f"The check of {spec.dataset.name}'s files"
            job = self._pool_for(check.spec).submit(self._deliver, check, name, only_data=True)
            self._fingerprints[same_data] = job.result().fingerprint
        return self._fingerprints[same_data]

    def deliveries(self) -> Iterator[tuple[int, Trial, Delivery]]:
        """Yields each as it arrives. Its result is on disk already, and waits for the keeper's flush."""
        for future in as_completed(self._sent):
            yield *self._sent.pop(future), future.result()

    def _pool_for(self, spec: TrialSpec) -> ThreadPoolExecutor:
        """Each kind of device has its own queue, so that a long one holds up no other."""
        check_supported(catalog.entries(self._config_dir).get(spec.hw))
        machines = suitable(spec, self._engine.machines(), self._launcher.names)
        kind = machines[0].label, machines[0].resource
        if kind not in self._pools:
            room = sum(1 if self._launcher.exclusive else m.devices or 1 for m in machines)
            self._pools[kind] = ThreadPoolExecutor(min(2 * room, self._launcher.max_jobs))
        return self._pools[kind]

    @property
    def _is_stopping(self) -> bool:
        return self._give_up_at < math.inf

    def _keep(self, trial: Trial, name: str) -> Delivery:
        """Writes the result in the job's own thread, since the main one may be waiting for a slow store."""
        delivery = self._deliver(trial, name)
        if delivery.result:
            with self._keeper.workspace() as artifacts:
                with unless_disk_full():
                    write_files(delivery.files, artifacts)
                self._keeper.copy_out(trial, delivery.result, artifacts)
                self._keeper.put(delivery.result, delivery.curves, artifacts)
            delivery.files = {}
        return delivery

    def _deliver(self, trial: Trial, name: str, only_data: bool = False) -> Delivery:
        attempts, lost = 0, ""
        while True:
            attempts += 1
            try:
                delivery = self._attempt(Order(trial, self._device_files, only_data), name)
            except Lost as refusal:
                delivery = Delivery(refusal=refusal)
            except Refusal as refusal:
                return Delivery(refusal=Lost(f"{lost} {refusal}") if lost else refusal)
            if delivery.result:
                delivery.result.observed |= {"launcher": self._launcher.name, "attempts": attempts}
            lost = delivery.why_lost or ""
            if not lost or attempts > self._launcher.retries or self._is_stopping:
                return delivery
            note(f"{name} was lost, and is sent again. {lost}")

    def _attempt(self, order: Order, name: str) -> Delivery:
        spec, stopped = order.trial.spec, Refusal("The command was stopped.")
        while not (machines := self._machines_for(spec)) and not self._is_stopping:
            time.sleep(_WAIT_S)
        if self._is_stopping:
            raise stopped
        with closing(self._engine.submit(order, machines)) as job:
            has_started = is_told = False
            while not (delivery := job.wait(_WAIT_S)):
                if self._is_stopping:
                    if time.monotonic() > self._give_up_at or not (is_told or job.stop()):
                        raise stopped
                    is_told = True
                elif not job.place:
                    self._machines_for(spec)  # an engine would keep it queued forever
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


def open_engine(launcher: Launcher) -> Engine:
    """Connects to Ray or Slurm. Only the chosen one's library is imported."""
    with naming_the_extra(launcher.name, f"launcher={launcher.name}"):
        if launcher.name == "ray":
            from suite.cluster.ray_ import RayEngine

            return RayEngine(launcher)
        from suite.cluster.slurm import SlurmEngine

        return SlurmEngine(launcher)
