"""Gives results the description of their machine, which each trial stores as an artifact."""

import json
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from suite.core.result import Result
from suite.store.bundle import open_bundle
from suite.store.reader import Reader
from suite.store.relocation import run_folder

_FILE = "system.json"


def with_machines(store: Reader, results: Sequence[Result]) -> list[Result]:
    """Copies of stored results, each described where its artifact can be read."""
    database = store.location.database_file
    samples = {result.experiment: result.run_id for result in results}
    homes = {name: database and run_folder(database, run_id) for name, run_id in samples.items()}
    fetched: dict[object, str | None] = {}

    def text(result: Result) -> str | None:
        if result.source != "measured":
            return None
        if home := homes[result.experiment]:  # many times quicker than through MLflow
            return _read(home.parents[1] / result.run_id / home.name)
        is_local = result.observed.get("launcher", "local") == "local"  # one machine ran the sweep
        key = ((is_local and result.sweep_id) or result.run_id, result.hw, result.system)
        if not fetched.get(key):
            fetched[key] = store.artifact_text(result.run_id, _FILE)
        return fetched[key]

    return [_described(result, text(result)) for result in results]


def bundle_with_machines(path: Path) -> list[Result]:
    """A bundle's trials, oldest first, described likewise."""
    found = []
    with open_bundle(path) as runs:
        for run in runs:
            if run.result:
                with tempfile.TemporaryDirectory() as folder:
                    text = run.artifacts and _read(run.artifacts(Path(folder)))
                found.append(_described(run.result, text))
    return sorted(found, key=lambda result: (result.started_at, result.run_id))


def _read(folder: Path) -> str | None:
    with suppress(OSError):
        return (folder / _FILE).read_text("utf-8", "replace")
    return None


def _described(result: Result, text: str | None) -> Result:
    description = {}
    with suppress(ValueError, TypeError, RecursionError):  # a damaged file describes nothing
        description = dict(json.loads(text or "{}"))
    return replace(result, observed={**result.observed, "system_description": description})
