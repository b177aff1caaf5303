"""Keeps a local store's artifacts with its database when their folder is moved or copied.

MLflow stores absolute paths, and has no call that changes one. Nothing here imports MLflow.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from suite.store.schema import VIEW_TAG

ARTIFACTS = "artifacts"  # the folder beside the database
_BUSY_TIMEOUT_S = 30
_EXPERIMENTS = """
    SELECT experiment_id, artifact_location,
        EXISTS (SELECT 1 FROM experiment_tags t WHERE t.experiment_id = e.experiment_id AND key = ?)
    FROM experiments e
"""
# By the id of each experiment that keeps its files in the store: the stored place, the true one.
Homes = dict[int, tuple[PurePosixPath, Path]]


def is_writable(database: Path) -> bool:
    """SQLite needs the folder too, for its journal."""
    return all(os.access(path, os.W_OK, effective_ids=True) for path in (database, database.parent))


def run_folder(database: Path, run_id: str) -> Path | None:
    """A run's artifacts, whatever path is stored. None where they were put outside the store.

    One folder may have two paths at once, as inside and outside a container.
    """
    with _opened(database) as connection:
        query = "SELECT experiment_id FROM runs WHERE run_uuid = ?"
        row = connection.execute(query, [run_id]).fetchone()
        home = row and _homes(connection, database.parent).get(row[0])
    return home[1] / run_id / ARTIFACTS if home else None


def experiment_folders(database: Path) -> dict[str, Path]:
    """The folder of each experiment that keeps its artifacts in the store, by its id."""
    with _opened(database) as connection:
        return {str(key): home for key, (_, home) in _homes(connection, database.parent).items()}


def settle(database: Path) -> None:
    """Corrects the stored paths where it may, for MLflow's own interface and clients."""
    with _opened(database) as connection:
        homes = _homes(connection, database.parent)
        if is_writable(database):
            _rewrite(connection, homes)


def settled_copy(database: Path, copy: Path) -> None:
    """For a store that cannot be written: the copy points at the artifacts beside `database`."""
    copy.touch()
    with _opened(database) as source, _opened(copy) as target:
        source.backup(target)
        _rewrite(target, _homes(target, database.parent))


def _rewrite(connection: sqlite3.Connection, homes: Homes) -> None:
    for experiment_id, (stored, home) in homes.items():
        if stored != PurePosixPath(home):
            values = {"id": experiment_id, "new": home.as_uri()}
            connection.execute(
                "UPDATE experiments SET artifact_location = :new WHERE experiment_id = :id", values
            )
            connection.execute(
                "UPDATE runs SET artifact_uri = :new || '/' || run_uuid || '/artifacts' "
                "WHERE experiment_id = :id",
                values,
            )


@contextmanager
def _opened(database: Path) -> Iterator[sqlite3.Connection]:
    """One transaction."""
    connection = sqlite3.connect(f"{database.as_uri()}?mode=rw", timeout=_BUSY_TIMEOUT_S, uri=True)
    with closing(connection), connection:
        yield connection


def _homes(connection: sqlite3.Connection, folder: Path) -> Homes:
    """The database may be shared with other work, whose files are elsewhere on purpose."""
    if not connection.execute("PRAGMA table_info(experiment_tags)").fetchone():
        return {}
    local = [
        (experiment_id, path, is_ours and path.name == ARTIFACTS)
        for experiment_id, stored, is_ours in connection.execute(_EXPERIMENTS, [VIEW_TAG])
        if (path := _local_path(stored or ""))
    ]
    former_folders = {PurePosixPath(folder), *(path.parent for *_, path, ours in local if ours)}

    def has_runs_in(experiment_id: int, home: Path) -> bool:
        runs = connection.execute(
            "SELECT run_uuid FROM runs WHERE experiment_id = ?", [experiment_id]
        )
        return any(os.path.isdir(home / run_id) for (run_id,) in runs)

    return {
        experiment_id: (path, folder / path.name)
        for experiment_id, path, _ in local
        if path.parent in former_folders or has_runs_in(experiment_id, folder / path.name)
    }


def _local_path(uri: str) -> PurePosixPath | None:
    if uri.startswith("file:"):
        uri = unquote(urlsplit(uri).path, errors="surrogateescape")
    path = PurePosixPath(uri)
    return path if path.is_absolute() and path.name not in ("", "..") else None
