"""How long users wait for whole commands: a typo's suggestion, runs, compare and export."""

import os
import shutil
import sqlite3
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.ratio import Ratio

ROUNDS = 7
_SUITE = ("-m", "suite")
_REPEATS, _SYSTEMS = 5, 4
_TABLES = ("runs", "params", "tags", "metrics", "latest_metrics")


class Took(NamedTuple):
    wall_s: float
    cpu_s: float


def python(*words: str, status: int = 0) -> Took:
    """Times a fresh interpreter and its children."""
    start, before = time.perf_counter(), sum(os.times()[2:4])
    finished = subprocess.run([sys.executable, *words], capture_output=True, text=True, check=False)
    assert finished.returncode == status, finished.stderr
    return Took(time.perf_counter() - start, sum(os.times()[2:4]) - before)


def _copies(original: Path, count: int) -> str:
    """A store of so many copies of the original's one trial, with its curves and its files.

    Each copy has its own seed, machine and batch. MLflow's client would take minutes to add them.
    """
    folder = shutil.copytree(original, original.with_name(f"{count}-runs"))
    with closing(sqlite3.connect(folder / "mlflow.db")) as database, database:
        (first,) = database.execute("SELECT run_uuid FROM runs").fetchone()
        rows = {table: database.execute(f"SELECT * FROM {table}").fetchall() for table in _TABLES}
        for number in range(1, count):
            run_id, (cell, seed) = uuid.uuid4().hex, divmod(number, _REPEATS)
            for table, found in rows.items():
                database.executemany(
                    f"INSERT INTO {table} VALUES ({', '.join('?' * len(found[0]))})",
                    [
                        [v.replace(first, run_id) if isinstance(v, str) else v for v in row]
                        for row in found
                    ],
                )
            own = {
                "seed": seed,
                "system": f"machine-{cell % _SYSTEMS}",
                "batch_size": 32 + cell // _SYSTEMS,
            }
            database.executemany(
                "UPDATE params SET value = ? WHERE key = ? AND run_uuid = ?",
                [(str(value), key, run_id) for key, value in own.items()],
            )
            shutil.copytree(folder / "artifacts" / first, folder / "artifacts" / run_id)
        database.execute(
            "UPDATE params SET value = 'machine-0' WHERE key = 'system' AND run_uuid = ?", [first]
        )
    return str(folder)


def measure(rounds: int) -> Iterator[Ratio]:
    typos = [python(*_SUITE, "model=resnet5O", status=2).wall_s for _ in range(rounds)]
    yield Ratio("seconds until a misspelt model gets its suggestion", typos, at_most=1)

    python(*_SUITE, "model=toy_mlp", "energy.idle_s=0")
    few, many = (_copies(Path("mlruns").resolve(), count) for count in (200, 2000))
    for words in (["runs"], ["compare", "--by", "system"]):
        python(
            *_SUITE, *words, "--store", few
        )  # the first look at a moved store rewrites its paths
        pairs = [
            (python(*_SUITE, *words, "--store", few).wall_s, python("-c", "import mlflow").wall_s)
            for _ in range(rounds)
        ]
        yield Ratio(
            f"{words[0]} on 200 runs / importing MLflow",
            [ours / plain for ours, plain in pairs],
            at_most=1.3,
            detail="{:.2f} against {:.2f} s".format(*map(median, zip(*pairs, strict=True))),
        )
    exports = [python(*_SUITE, "export", f"{n}.zip", "--store", many).cpu_s for n in range(3)]
    yield Ratio("CPU-seconds to export 2,000 runs", exports, at_most=10)
