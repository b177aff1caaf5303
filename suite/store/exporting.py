"""Takes runs out of a store, whole, and packs them into a bundle."""

import hashlib
import json
import math
import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

from suite import __version__
from suite.core.errors import Refusal
from suite.core.guardian import temporary_folder
from suite.core.paths import WEIGHTS_FOLDER
from suite.core.result import Result
from suite.store import bundle, display, relocation, schema
from suite.store.filters import Filters, matches
from suite.store.inventory import Stored, inventory
from suite.store.portable import PortableRun, travels
from suite.store.reader import Reader
from suite.store.scrub import Scrubber, local_homes, local_names

_COMPARED_BY = ("model", "dataset", "hw", "framework", "recipe")
_WEIGHTS = (WEIGHTS_FOLDER, f"{WEIGHTS_FOLDER}.draft")  # a kill may have left the latter
_QUICKEST_DEFLATE = 1


@dataclass
class Exported:
    """How many trials and sweeps went into a bundle, with notes on what was left out."""

    trials: int = 0
    sweeps: int = 0
    notes: list[str] = field(default_factory=list)


def export_bundle(store: Reader, path: Path, filters: Filters, *, force: bool = False) -> Exported:
    """The file appears only when it is complete, and has been read back."""
    stored = inventory(store)
    if os.path.exists(path) and not force:
        _check_nothing_is_lost(path, stored)
    matching = [run for run in stored if run.result and matches(run.result, filters)]
    trials = [run for run in matching if run.result and run.result.status != "running"]
    if not trials:
        raise Refusal(
            f"There are no {'matching ' if filters else ''}finished runs in {store.location}. "
            "See them with: suite runs"
        )
    parent_ids = {run.result.sweep_id for run in trials if run.result}
    sweeps = {run.run_id: run for run in stored if not run.result and run.run_id in parent_ids}
    exported = Exported(len(trials), len(sweeps))
    if running := len(matching) - len(trials):
        exported.notes.append(f"{running} still running, and left out. Export again later.")
    results = [run.result for run in trials if run.result]
    identities = {run.run_id: run.identity for run in (*sweeps.values(), *trials)}
    with store.reaching():
        database = store.location.database_file
        folders = relocation.experiment_folders(database) if database else {}
    runs = (
        _portable(store, run, identities, partial(_artifacts, store, run, folders, exported.notes))
        for run in (*sweeps.values(), *trials)
    )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".suite-export-", dir=path.parent) as folder:
            draft = Path(folder, path.name)
            _write(draft, runs, _scrubber(store, results), exported.notes)
            bundle.bundle_results(draft)
            draft.replace(path)
    except OSError as error:
        raise Refusal(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
    return replace(exported, notes=list(dict.fromkeys(exported.notes)))


def _check_nothing_is_lost(path: Path, stored: list[Stored]) -> None:
    try:
        identities = {result.run_id for result in bundle.bundle_results(path)}
    except Refusal:
        cause = "is not a sound bundle"
    else:
        if identities <= {run.identity for run in stored}:
            return
        cause = "holds runs that this store lacks"
    raise Refusal(f"{path} exists, and {cause}. Choose another name, or add --force.")


def _scrubber(store: Reader, results: list[Result]) -> Scrubber:
    labels = {str(getattr(result, name)) for result in results for name in _COMPARED_BY}
    labels |= {str(result.observed.get("device_name")) for result in results}
    return Scrubber(local_names(), local_homes(), labels, store.secrets)


def _portable(
    store: Reader, stored: Stored, identities: dict[str, str], artifacts: Callable[[Path], Path]
) -> PortableRun:
    info, data, result = stored.run.info, stored.run.data, stored.result
    implied = {**schema.tags_of(result), **schema.parameters_of(result)} if result else {}
    names = [name for name in data.metrics if not result or name not in result.metrics]
    curves = {
        name: [point for point in points if math.isfinite(point[2])]
        for name, points in store.curves(stored.run_id, names).items()
    }
    if result:
        metrics = {name: value for name, value in result.metrics.items() if math.isfinite(value)}
        sweep_id = identities.get(result.sweep_id or "")
        result = replace(result, run_id=stored.identity, sweep_id=sweep_id, metrics=metrics)
    tags = display.without_description(data.tags)
    tags = {key: value for key, value in tags.items() if travels(key) and key not in implied}
    if description := tags.get(schema.DESCRIPTION_TAG):
        tags[schema.DESCRIPTION_TAG] = re.sub(
            r"\b[0-9a-f]{32}\b", lambda found: identities.get(found[0], found[0]), description
        )
    return PortableRun(
        identity=stored.identity,
        name=result.name if result else info.run_name,
        experiment=stored.experiment,
        status=info.status,
        started_ms=info.start_time,
        ended_ms=info.end_time,
        result=result,
        tags=tags,
        params={key: value for key, value in data.params.items() if key not in implied},
        curves=curves,
        artifacts=artifacts,
    )


def _artifacts(
    store: Reader, stored: Stored, folders: dict[str, Path], notes: list[str], empty: Path
) -> Path:
    if home := folders.get(stored.run.info.experiment_id):
        folder = home / stored.run_id / relocation.ARTIFACTS
    else:
        with store.reaching_artifacts():
            files = store.artifacts(stored.run_id)
            if not hasattr(files, "artifact_dir"):  # not on this machine's disk
                if not files.list_artifacts(None):
                    return empty
                return Path(files.download_artifacts("", tempfile.mkdtemp(dir=empty)))
        folder = Path(files.artifact_dir)
    if folder.is_dir():
        return folder
    if stored.result and stored.result.command:
        notes.append(f"The artifacts of some trials are missing from {folder.parent.parent}.")
    return empty


def _write(path: Path, runs: Iterator[PortableRun], scrubber: Scrubber, notes: list[str]) -> None:
    digests = {}
    with zipfile.ZipFile(path, "w") as archive, temporary_folder() as spare:
        for number, run in enumerate(runs):
            for name, data in _files(run, scrubber, notes, spare):
                _add(archive, f"runs/{number}/{name}", data)
                digests[f"runs/{number}/{name}"] = hashlib.sha256(data).hexdigest()
            for download in spare.iterdir():
                shutil.rmtree(download)
        manifest = {
            "format": bundle.BUNDLE_FORMAT,
            "version": bundle.BUNDLE_VERSION,
            "suite_version": __version__,
            "sha256": digests,
        }
        _add(archive, bundle.MANIFEST, _json(manifest))


def _fits(name: str) -> bool:
    return bundle.is_safe_name(name) and bundle.is_safe_name(f"runs/999999/artifacts/{name}")


def _add(archive: zipfile.ZipFile, name: str, data: bytes) -> None:
    # A log that repeats one line could shrink past the limit on expansion that readers keep.
    is_repetitive = len(data) > 2**20 and len(zlib.compress(data)) * bundle.MAX_EXPANSION < len(
        data
    )
    entry = zipfile.ZipInfo(name)
    entry.external_attr = 0o644 << 16
    method = zipfile.ZIP_STORED if is_repetitive else zipfile.ZIP_DEFLATED
    archive.writestr(entry, data, method, _QUICKEST_DEFLATE)


def _json(values: Any) -> bytes:
    """NaN, which JSON lacks, becomes null."""
    text = json.dumps(values)
    if "NaN" in text or "Infinity" in text:
        text = json.dumps(json.loads(text, parse_constant=lambda _: None))
    return text.encode()


def _files(
    run: PortableRun, scrubber: Scrubber, notes: list[str], spare: Path
) -> Iterator[tuple[str, bytes]]:
    yield "run.json", _json(scrubber.value(run.to_json()))
    if run.curves:
        yield "curves.json", _json(run.curves)
    folder = run.artifacts(spare) if run.artifacts else spare
    # A bundle is for sharing, and weights can give away the data that they were trained on.
    if (folder / WEIGHTS_FOLDER).is_dir():
        notes.append(f"Left out the trained weights of run {run.name}: copy them by hand.")
    for inside, file in sorted(_walk(folder), key=itemgetter(0)):
        name, data = scrubber.text(inside), None
        if not file.is_file(follow_symlinks=False) or not _fits(name):
            cause = "it is not a plain file with a plain name"
        elif file.stat().st_size > bundle.MAX_FILE_BYTES:
            cause = f"it is over {bundle.MAX_FILE_BYTES >> 20} MB"
        else:
            with open(file, "rb", buffering=0) as opened:
                data = scrubber.file(name, opened.read())
            cause = "it may hold a user's name, a home folder or a secret, and cannot be rewritten"
        if data is None:
            notes.append(f"Left out {name} of run {run.name}: {cause}.")
        else:
            yield f"artifacts/{name}", data


def _walk(folder: Path | str, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Everything but folders and weights, with its path inside. It is far quicker than `rglob`."""
    for entry in list(os.scandir(folder)):
        if not entry.is_dir(follow_symlinks=False):
            yield prefix + entry.name, entry
        elif prefix + entry.name not in _WEIGHTS:
            yield from _walk(entry.path, f"{prefix}{entry.name}/")
