"""A store that the oldest MLflow we support has made, under the MLflow that is installed."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from suite.commands import ui
from suite.core.errors import StoreUnavailable
from suite.store import migrating
from suite.store.location import Location
from suite.store.tracking import Store

pytestmark = pytest.mark.system
OLDER = "3.10.0"
PROGRAM = f"""
import sys, pathlib
from suite.store.tracking import Location, Store
from tests.support.results import measured
import mlflow
assert mlflow.__version__ == "{OLDER}"
store = Store(Location.resolve(sys.argv[1]))
if not store.results():
    (files := pathlib.Path("files")).mkdir()
    (files / "note.txt").write_text("kept")
    store.add(measured(seed=7), artifacts=files)
print([result.seed for result in store.results()])
"""


@pytest.fixture(scope="module")
def older(tmp_path_factory):
    """Its store, and a function that lists the seeds in a database under that release."""
    folder = tmp_path_factory.mktemp("older")
    install = ["install", "-q", "--no-deps", "--no-compile", "--target", folder / "packages"]
    subprocess.run([sys.executable, "-m", "pip", *install, f"mlflow-skinny=={OLDER}"], check=True)
    paths = os.pathsep.join(map(str, (folder / "packages", Path(__file__).parents[2])))

    def seeds_in(database):
        command, environment = [sys.executable, "-c", PROGRAM, database], {"PYTHONPATH": paths}
        return json.loads(
            subprocess.check_output(command, cwd=folder, env=os.environ | environment)
        )

    assert seeds_in(folder / "mlruns") == [7]
    return folder / "mlruns", seeds_in


@pytest.fixture
def database(older, tmp_path):
    return shutil.copytree(older[0], tmp_path / "mlruns") / "mlflow.db"


def layout(database):
    with closing(sqlite3.connect(database)) as connection:
        queries = ("SELECT sql FROM sqlite_master", "SELECT * FROM alembic_version")
        return [connection.execute(query).fetchall() for query in queries]


def test_commands_that_read_leave_the_schema_as_it_is(suite, database, tmp_path):
    before = layout(database)
    status, output, errors = suite("runs", "--json")
    assert (status, [run["seed"] for run in json.loads(output)], errors) == (0, [7], "")
    store = Store()
    assert store.artifact_text(store.results()[0].run_id, "note.txt") == "kept"
    with pytest.raises(StoreUnavailable, match="next training or import"):
        store.experiment_id("suite")  # so waiting results go on waiting
    with ui._servable(store.location, store.is_copy) as served:
        assert layout(served.database_file) != before
    del store
    assert layout(database) == before
    assert not list(database.parent.glob("*backup*"))


def test_training_upgrades_it_and_keeps_a_backup_that_the_older_release_opens(
    suite, database, older, monkeypatch
):
    from tests.support.fake_trainer import QUICK

    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    before = layout(database)
    status, _, errors = suite(*QUICK, "protocol=smoke", "seed=8")
    (backup,) = database.parent.glob("*backup*")
    assert (status, str(backup) in errors) == (0, True)
    assert layout(backup) == before != layout(database)
    assert [result.seed for result in Store().results()] == [7, 8]
    assert older[1](backup) == [7]


def test_a_write_during_the_upgrade_is_not_lost(database, monkeypatch):
    def written_meanwhile(*_):
        with closing(sqlite3.connect(database)) as connection, connection:
            connection.execute("UPDATE runs SET name = 'renamed'")

    before = layout(database)
    monkeypatch.setattr(migrating, "upgraded_copy", written_meanwhile)
    with pytest.raises(StoreUnavailable, match="another program is writing"):
        Store(Location.resolve(), upgrade=True)
    assert (layout(database), list(database.parent.glob("*backup*"))) == (before, [])


def test_a_newer_schema_is_refused_untouched(suite, database):
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = 'future'")
    before = layout(database)
    status, _, errors = suite("runs")
    assert (status, "pip install --upgrade mlflow" in errors) == (2, True)
    assert layout(database) == before
