"""Where a trial's result goes: into the store, or back to the command that sent the trial."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from suite.config.request import Trial
from suite.core import stopping
from suite.core.errors import Lost, Refusal, StoreUnavailable, Unsupported
from suite.core.guardian import temporary_folder
from suite.core.result import Curves, Result
from suite.core.text import note
from suite.outbox.artifacts import write_setting
from suite.outbox.copies import copy_out
from suite.outbox.disk import unless_disk_full
from suite.outbox.pending import ARTIFACTS, Outbox, Parent, PendingResult, pending_root
from suite.outbox.recovery import recover
from suite.outbox.salvage import salvage
from suite.outbox.uploading import Uploader
from suite.store.location import Location
from suite.summary.summarize import requested

_REST_FACTOR = 10  # a failed call is followed by a rest this many times as long as it took


class Keeper:
    """Receives a trial's start and end. This base keeps nothing, which suits the nodes after the first."""

    @contextmanager
    def workspace(self) -> Iterator[Path]:
        """The path for one trial's artifacts, which the caller creates. Its parent is the trial's too."""
        with temporary_folder("suite-trial-") as folder:
            yield folder / ARTIFACTS

    def warm_up(self) -> None:
        """Called while the worker loads its framework."""

    def start(self, result: Result, artifacts: Path) -> None:
        """Gives `result` its starting time, and any ids."""
        result.started_at = result.started_at or time.time()

    def copy_out(self, trial: Trial, result: Result, artifacts: Path) -> None:
        """Copies an ended trial's files to the user's own folders, if this is the command's machine."""

    def end(self, result: Result, curves: Curves, artifacts: Path) -> None:
        """Keeps an ended trial. `artifacts` may be gone afterwards."""

    def close(self, status: str) -> bool:
        """Ends the sweep with `status`, and says whether all that was kept is in the store."""
        return True


class StoreKeeper(Keeper):
    """Writes each result to disk first, and uploads it once the store answers.

    The store is called only between trials, so however slow it is, it changes no measurement.
    A refused run creates no store.
    """

    def __init__(self, location: Location, experiment: str, sweep_command: str | None) -> None:
        """`sweep_command` is None where there is no parent run."""
        self._location, self._outbox = location, Outbox.create(pending_root(location))
        self._parent = Parent(experiment, sweep_command, time.time()) if sweep_command else None
        self._experiment = experiment
        self._entries: dict[Path, PendingResult] = {}  # not stored yet, by their artifacts
        self.uploader: Uploader | None = None
        self._has_recovered = False
        self._trouble, self._rest_until = "", 0.0

    @contextmanager
    def workspace(self) -> Iterator[Path]:
        artifacts = self._outbox.new_trial_folder() / ARTIFACTS
        try:
            yield artifacts
        finally:
            if artifacts not in self._entries:
                shutil.rmtree(artifacts.parent, ignore_errors=True)

    def warm_up(self) -> None:
        with stopping.deferred():  # a library whose import was cut off cannot be used afterwards
            import suite.store.connecting  # noqa: F401

        if self._location.exists and self._is_rested():
            with self._trying(StoreUnavailable):
                self._connect().store.experiment_id(self._experiment)  # it may refuse

    def start(self, result: Result, artifacts: Path) -> None:
        super().start(result, artifacts)
        with stopping.deferred():
            ended_at = None if result.status == "running" else result.started_at
            entry = self._add(PendingResult(artifacts.parent, result, {}, ended_at))
            try:
                if self._is_rested():
                    with self._trying(StoreUnavailable):
                        self._catch_up().announce(entry)
            except Refusal:  # such as a deleted experiment, which waiting will not mend
                self._entries.pop(artifacts).remove()
                if not (self._entries or (self.uploader and self.uploader.parent_id)):
                    self._outbox.parent = None
                raise

    def end(self, result: Result, curves: Curves, artifacts: Path) -> None:
        with stopping.deferred():
            self.put(result, curves, artifacts)
            self.flush()

    def copy_out(self, trial: Trial, result: Result, artifacts: Path) -> None:
        copy_out(trial, result, artifacts)

    def put(self, result: Result, curves: Curves, artifacts: Path) -> None:
        """Puts an ended trial on disk, without calling the store. Safe in any thread."""
        self._add(PendingResult(artifacts.parent, result, curves, time.time()))

    def flush(self) -> None:
        """Uploads the ended trials, unless the store has failed a short while ago."""
        if self._is_rested():
            with self._trying(Refusal):
                ended = [entry for entry in list(self._entries.values()) if entry.ended_at]
                stored, refusal = self._catch_up().upload_each(ended)
                for entry in stored:
                    del self._entries[entry.artifacts]
                if refusal:
                    raise refusal

    def close(self, status: str) -> bool:
        try:
            with stopping.deferred():
                for artifacts, entry in self._entries.items():
                    self._entries[artifacts] = entry if entry.ended_at else salvage(entry)
                if self._outbox.parent:
                    self._outbox.parent.status = status
                    with unless_disk_full():
                        self._outbox.save()
                if not stopping.is_requested():
                    self._rest_until = 0.0  # one last try, unless somebody waits for us to stop
                if self._entries:
                    self.flush()
                if self._outbox.parent and not self._entries and self._is_rested():
                    with self._trying(Refusal):
                        self._connect().end_parent()
                        self._outbox.parent = None
        finally:
            if is_stored := not (self._entries or self._outbox.parent):
                self._outbox.remove()
            self._outbox.release()
        return is_stored

    def _add(self, entry: PendingResult) -> PendingResult:
        """On a full disk it lives in memory, from which it may yet reach a store elsewhere."""
        self._entries[entry.artifacts] = entry
        with unless_disk_full():
            if self._parent and not self._outbox.parent:
                self._outbox.parent = self._parent
                self._outbox.save()
            entry.artifacts.mkdir(parents=True, exist_ok=True)
            entry.save()
            return entry
        note(f"The disk is full at {self._outbox.folder.parent}, so this trial cannot wait there.")
        return entry

    def _connect(self) -> Uploader:
        from suite.store.tracking import Store

        self.uploader = self.uploader or Uploader(Store(self._location, upgrade=True), self._outbox)
        return self.uploader

    def _catch_up(self) -> Uploader:
        uploader = self._connect()
        if not (self._has_recovered or stopping.is_requested()):
            self._has_recovered = True
            recover(self._location, uploader.store)
        return uploader

    def _is_rested(self) -> bool:
        return time.monotonic() >= self._rest_until

    @contextmanager
    def _trying(self, bearable: type[Refusal]) -> Iterator[None]:
        began = time.monotonic()
        try:
            with stopping.deferred():
                yield
        except bearable as refusal:
            self._rest_until = time.monotonic() + _REST_FACTOR * (time.monotonic() - began)
            if str(refusal) != self._trouble:
                self._trouble = str(refusal)
                note(f"{refusal} Meanwhile results wait in {self._outbox.folder.parent}.")


def keep_refused(trial: Trial, refusal: Refusal, keeper: Keeper) -> Result:
    """Keeps a result for a trial that could not run, so that its cell stays visible in the sweep."""
    status = "killed" if isinstance(refusal, Lost) else "failed"
    if isinstance(refusal, Unsupported):
        status = "unsupported"
    result = replace(requested(trial.spec, status, str(refusal)), command=trial.command)
    with keeper.workspace() as artifacts:
        with unless_disk_full():
            artifacts.mkdir(parents=True)
            write_setting(artifacts, trial.spec, trial.config, {})
        keeper.start(result, artifacts)
        keeper.end(result, {}, artifacts)
    return result
