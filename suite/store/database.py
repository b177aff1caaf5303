"""Reads an embedded store's tables directly, and never changes them.

Importing MLflow takes seconds, and its client needs milliseconds for each run or curve. The few
columns that are read here are the same in every release of MLflow that we support.
"""

import math
import re
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from suite.core.result import Curves
from suite.store import schema

_BUSY_TIMEOUT_S = 30
# Joined to a table, it keeps the rows of our own runs in one experiment that are not deleted.
_OF_OUR_RUNS = """
    JOIN tags kind ON kind.run_uuid = runs.run_uuid AND kind.key = :kind
    WHERE runs.experiment_id = :experiment AND runs.lifecycle_stage = 'active'
"""


@dataclass(frozen=True)
class _Info:
    run_id: str
    experiment_id: str
    run_name: str
    status: str
    start_time: int
    end_time: int | None


@dataclass(frozen=True)
class _Data:
    tags: dict[str, str] = field(default_factory=dict)
    params: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Run:
    """The parts of MLflow's own `Run` that we read, under the same names."""

    info: _Info
    data: _Data


class Database:
    """An open SQLite file of MLflow's. Its methods raise `sqlite3.Error`."""

    def __init__(self, path: Path) -> None:
        # Not mode=ro, in which SQLite cannot roll back what a killed writer left half done.
        self._connection = sqlite3.connect(
            f"{path.as_uri()}?mode=rw", _BUSY_TIMEOUT_S, uri=True, check_same_thread=False
        )

    def close(self) -> None:
        """Closes the file."""
        self._connection.close()

    def has_known_schema(self) -> bool:
        """Whether the installed MLflow, or an earlier release, made its tables."""
        if not self._rows("PRAGMA table_info(alembic_version)"):
            return False
        revision = str((self._rows("SELECT version_num FROM alembic_version") or [[""]])[0][0])
        mlflow = find_spec("mlflow")
        if not (mlflow and mlflow.origin and re.fullmatch(r"\w+", revision)):
            return False
        migrations = Path(mlflow.origin).parent / "store/db_migrations/versions"
        return any(migrations.glob(f"{revision}_*.py"))

    def experiments(self) -> dict[str, str]:
        """The names of the experiments that are not deleted, by id."""
        query = "SELECT experiment_id, name FROM experiments WHERE lifecycle_stage = 'active'"
        if any(column[1] == "workspace" for column in self._rows("PRAGMA table_info(experiments)")):
            query += " AND workspace = 'default'"
        return {str(number): name for number, name in self._rows(query)}

    def runs(self, experiment_ids: Collection[str]) -> list[Run]:
        """Our runs in these experiments, of every kind, as they were at one moment."""
        with self._snapshot():
            return [run for each in experiment_ids for run in self._runs_of(each)]

    def curves(self, run_id: str) -> Curves:
        """Every point of every metric of a run, in order."""
        query = (
            "SELECT key, step, timestamp, value, is_nan FROM metrics WHERE run_uuid = ? "
            "ORDER BY key, step, timestamp, value"
        )
        curves: Curves = {}
        for name, step, time_ms, value, is_nan in self._rows(query, [run_id]):
            point = step, time_ms / 1000, math.nan if is_nan else value
            curves.setdefault(name, []).append(point)
        return curves

    def _runs_of(self, experiment_id: str) -> list[Run]:
        wanted = {"kind": schema.KIND_TAG, "experiment": int(experiment_id)}

        def rows_of(table: str, columns: str) -> list[Any]:
            source = f"runs JOIN {table} own ON own.run_uuid = runs.run_uuid {_OF_OUR_RUNS}"
            return self._rows(f"SELECT runs.run_uuid, {columns} FROM {source}", wanted)

        query = f"SELECT runs.run_uuid, name, status, start_time, end_time FROM runs {_OF_OUR_RUNS}"
        runs = {
            run_id: Run(_Info(run_id, experiment_id, *rest), _Data())
            for run_id, *rest in self._rows(query, wanted)
        }
        for run_id, key, value in rows_of("tags", "own.key, own.value"):
            runs[run_id].data.tags[key] = value
        for run_id, key, value in rows_of("params", "own.key, own.value"):
            runs[run_id].data.params[key] = value
        for run_id, key, value, is_nan in rows_of("latest_metrics", "own.key, own.value, is_nan"):
            runs[run_id].data.metrics[key] = math.nan if is_nan else value
        return list(runs.values())

    @contextmanager
    def _snapshot(self) -> Iterator[None]:
        with self._connection:
            self._connection.execute("BEGIN")
            yield

    def _rows(self, query: str, values: Any = ()) -> list[Any]:
        return self._connection.execute(query, values).fetchall()
