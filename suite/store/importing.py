"""Writes runs into a store: each once, and all of them or none.

MLflow has no transaction that spans runs. So runs are first written whole under a kind that no
command lists, and are released only when all are there.
"""

import errno
import hashlib
import re
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Final

from filelock import FileLock

from suite.core.errors import Refusal
from suite.core.guardian import temporary_folder
from suite.core.result import Result
from suite.store import display, schema
from suite.store.inventory import STAGED, Stored, inventory
from suite.store.portable import IDENTITY_TAG, PortableRun
from suite.store.relocation import is_writable, run_folder
from suite.store.tracking import Store

_PER_DEVICE: Final = "published_throughput_per_device"
_RUN_LINK = re.compile(r"(?:experiments/\w+/runs/)?\b([0-9a-f]{32})\b")


@dataclass
class Imported:
    """Results as stored, with their run ids here."""

    added: list[Result] = field(default_factory=list)
    updated: list[Result] = field(default_factory=list)
    already_there: int = 0
    sweeps: int = 0


def import_runs(
    store: Store,
    runs: Sequence[PortableRun],
    progress: Callable[[int, int], None] = lambda _done, _total: None,
) -> Imported:
    """Adds the runs that the store lacks, and corrects published ones. Imports take turns."""
    with store.reaching(), _sole_importer(store):
        # Left by an import that was killed. On a server, another machine may be at work on it.
        mine = {run.identity for run in runs}
        for leftover in inventory(store, staged=True):
            if store.location.database_file or leftover.identity in mine:
                _discard(store, leftover.run_id)
        return _Import(store, inventory(store)).run(runs, progress)


def _sole_importer(store: Store) -> FileLock:
    if database := store.location.database_file:
        if not is_writable(database):
            raise OSError(errno.EROFS, "Read-only file system")
        return FileLock(f"{database}.import.lock")
    name = hashlib.sha256(f"{Path.home()} {store.location}".encode()).hexdigest()[:16]
    return FileLock(Path(tempfile.gettempdir(), f"suite-import-{name}.lock"))


def _discard(store: Store, run_id: str) -> None:
    with store.reaching():
        store.client.delete_run(run_id)
        if (database := store.location.database_file) and (folder := run_folder(database, run_id)):
            shutil.rmtree(folder.parent, ignore_errors=True)


def _is_same(run: PortableRun, other: Result | None) -> bool:
    """Whether two runs of one identity are one result. On different devices or systems, they are not."""
    if not ((new := run.result) and other and other.source == "published"):
        return True
    described = [r.observed.get("system_configuration") for r in (new, other)]
    if all(described) and new.system != other.system and "system" not in run.guessed:
        return False
    # A later release may have a better label for a device of the same name.
    name = "hw" not in run.stated and new.observed.get("device_name")
    return (
        None in (new.hw, other.hw)
        or new.hw == other.hw
        or name == other.observed.get("device_name", "")
    )


def _is_read_better(new: Result, old: Result) -> bool:
    return new.observed.get("reader_version", 1) > old.observed.get("reader_version", 1)


def _improved(run: PortableRun, old: Result) -> Result | None:
    """A published result with what this import adds or corrects, or None when that is nothing."""
    if not (new := run.result) or new.source != "published":
        return None
    corrects = _is_read_better(new, old)
    labels = {
        name: value
        for name in schema.PARAMETERS
        if (value := getattr(new, name)) not in (None, getattr(old, name))
        and (getattr(old, name) is None or name in run.stated or (corrects and name not in run.guessed))
    }  # fmt: skip
    # A total that was made from one device's share is only undone on request.
    was_totalled = _PER_DEVICE in old.observed and _PER_DEVICE not in new.observed
    is_corrected = corrects and not was_totalled and _figures(new) != _figures(old)
    has_figures = set(new.metrics) - set(old.metrics) or (run.stated and new.metrics != old.metrics)
    if (has_figures or is_corrected) and {*new.metrics, "quality"} >= set(old.metrics):
        observed = {**new.observed, "publisher": old.observed.get("publisher")}
        labels |= {"metrics": new.metrics, "observed": observed, "warnings": new.warnings}
    is_other_round = corrects and "recipe" in labels and new.protocol == "full"
    is_renamed = new.observed["publisher"] != old.observed.get("publisher")
    if is_renamed and ("publisher" in run.stated or is_other_round):
        labels |= {"origin": new.origin, "observed": new.observed}
    if corrects and "model" in labels:
        labels["name"] = new.name
    return replace(old, **labels) if labels else None


def _figures(result: Result) -> object:
    return result.metrics, result.warnings, result.observed.get("throughput_unit")


def _printed(result: Result) -> object:
    """Where a table's figure stood. It stays the same when more of the table's columns are read."""
    rates = (result.observed.get(_PER_DEVICE), result.observed.get("published_throughput"))
    figures = (*rates, *map(result.metrics.get, ("throughput", "time_to_train_s")))
    figure = next(filter(None, figures), None)
    return figure and ((result.origin or "").partition(":")[2], result.model, figure)


def _as_read_earlier(run: PortableRun, unmatched: dict[object, list[Stored]]) -> Stored | None:
    """Takes out the stored result that an earlier release made of the same cell of a table."""
    if not (new := run.result) or not (place := _printed(new)):
        return None
    for stored in unmatched[place]:
        if stored.result and _is_read_better(new, stored.result) and _is_same(run, stored.result):
            unmatched[place].remove(stored)
            return stored
    return None


class _Import:
    def __init__(self, store: Store, stored: list[Stored]) -> None:
        self._store, self._client = store, store.client
        self._stored: dict[str, list[Stored]] = defaultdict(list)
        for run in stored:
            self._stored[run.identity].append(run)
        self._ids = {run.identity: run.run_id for run in stored}
        self._experiment_ids = {run.run_id: run.run.info.experiment_id for run in stored}
        self._created: list[tuple[str, PortableRun]] = []
        self._superseded: list[str] = []
        self._finished_since: list[tuple[str, PortableRun]] = []
        self._imported = Imported()

    def run(self, runs: Sequence[PortableRun], progress: Callable[[int, int], None]) -> Imported:
        wanted = self._plan(runs)
        experiments = {n: self._store.experiment_id(n) for n in {run.experiment for run in wanted}}
        try:
            with self._store.reaching():
                for done, run in enumerate(wanted):
                    progress(done, len(wanted))
                    self._stage(run, experiments[run.experiment])
                for run_id, run in self._finished_since:
                    self._fill(run_id, run)
                self._release()
        except BaseException:
            with suppress(Refusal):  # a store that is down; the next import clears them
                for run_id, _ in reversed(self._created):
                    _discard(self._store, run_id)
            raise
        with self._store.reaching():
            for run_id in self._superseded:
                self._client.delete_run(run_id)
        return self._imported

    def _plan(self, runs: Sequence[PortableRun]) -> list[PortableRun]:
        """Parents first, since their trials point at them."""
        wanted: dict[str, list[PortableRun]] = defaultdict(list)
        unmatched: dict[object, list[Stored]] = defaultdict(list)
        for identity in self._stored.keys() - {run.identity for run in runs}:
            for stored in self._stored[identity]:
                unmatched[stored.result and _printed(stored.result)].append(stored)
        # Of two copies of a sweep, the one that has ended has the report.
        for run in sorted(runs, key=lambda run: (bool(run.result), run.status == "RUNNING")):
            old = next((s for s in self._stored[run.identity] if _is_same(run, s.result)), None)
            old = old or _as_read_earlier(run, unmatched)
            twin = next((o for o in wanted.get(run.identity, []) if _is_same(run, o.result)), None)
            if twin:
                self._imported.already_there += bool(run.result)
                # Of two copies, one may have more, such as the power logs.
                if twin.result and (better := _improved(run, twin.result)):
                    vars(twin.result).update(vars(better))
            elif old is None:
                wanted[run.identity].append(run)
                self._imported.added += [run.result] if run.result else []
                self._imported.sweeps += not run.result
            elif old.result and (better := _improved(run, old.result)):
                # MLflow cannot change a parameter, so the run is written anew.
                wanted[run.identity].append(replace(run, result=better))
                self._superseded.append(old.run_id)
                self._imported.updated.append(better)
            elif run.result:
                self._imported.already_there += 1
            elif old.run.info.status == "RUNNING" != run.status and old.identity != old.run_id:
                self._finished_since.append((old.run_id, run))
        return [run for same in wanted.values() for run in same]

    def _stage(self, run: PortableRun, experiment_id: str) -> None:
        tags = {schema.FORMAT_TAG: str(schema.STORE_FORMAT), "mlflow.runName": run.name[:250]}
        if result := run.result:
            result.sweep_id = self._ids[result.sweep_id] if result.sweep_id else None
            result.experiment, result.started_at = run.experiment, run.started_ms / 1000
            tags |= schema.tags_of(replace(result, name=run.name[:250]))
            tags |= {} if schema.DESCRIPTION_TAG in run.tags else display.description_tags(result)
        tags = {**_clipped(run.tags), **tags, schema.KIND_TAG: STAGED, IDENTITY_TAG: run.identity}
        run_id = self._client.create_run(experiment_id, run.started_ms, tags).info.run_id
        self._created.append((run_id, run))
        self._ids[run.identity], self._experiment_ids[run_id] = run_id, experiment_id
        if result:
            result.run_id = run_id
        self._fill(run_id, run)

    def _fill(self, run_id: str, run: PortableRun) -> None:
        params, time_ms = _clipped(run.params), run.ended_ms or run.started_ms
        metrics = [
            (name, value, round(unix_time * 1000), step)
            for name, curve in run.curves.items()
            for step, unix_time, value in curve
        ]
        if run.result:
            params |= schema.parameters_of(run.result)
            metrics += [(name, value, time_ms, 0) for name, value in run.result.metrics.items()]
            self._store.log_dataset(run.result)
        if run.artifacts:
            with self._store.reaching_artifacts(), temporary_folder() as folder:
                self._store.artifacts(run_id).log_artifacts(str(run.artifacts(folder)))
        self._store.log(run_id, metrics, params)
        if run.status != "RUNNING":
            self._client.set_terminated(run_id, run.status, run.ended_ms or int(time.time() * 1000))

    def _release(self) -> None:
        for run_id, run in (*self._finished_since, *self._created):
            if description := run.tags.get(schema.DESCRIPTION_TAG):
                self._store.describe(run_id, _RUN_LINK.sub(self._relinked, description))
        for run_id, run in self._created:
            self._client.set_tag(run_id, schema.KIND_TAG, "trial" if run.result else "sweep")

    def _relinked(self, link: re.Match[str]) -> str:
        if not (run_id := self._ids.get(link[1])):
            return link[0]
        page = f"experiments/{self._experiment_ids[run_id]}/runs/{run_id}"
        return run_id if link[0] == link[1] else page


def _clipped(values: dict[str, str]) -> dict[str, str]:
    return {key: value[: schema.MAX_VALUE_CHARS] for key, value in values.items()}
