"""A real MLflow server with log-ins, on a real PostgreSQL."""

import json
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace
from urllib.parse import quote

import pytest
import requests

from suite.core.errors import Refusal
from suite.core.result import Caveat
from suite.store import migrating
from suite.store.location import Location
from suite.store.tracking import Store
from tests.support.results import measured
from tests.support.shared_store import ADMIN_PASSWORD, DATABASE_PASSWORD, mlflow_server, postgresql

pytestmark = pytest.mark.system
SECRETS = [form for s in (ADMIN_PASSWORD, DATABASE_PASSWORD) for form in (s, quote(s, safe=""))]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with postgresql(folder / "database.log") as port, mlflow_server(folder, port) as url:
        database = (
            f"postgresql://mlflow:{quote(DATABASE_PASSWORD, safe='')}@127.0.0.1:{port}/postgres"
        )
        yield SimpleNamespace(url=url, folder=folder, database=database)


@pytest.fixture
def log_in(server, monkeypatch):
    def as_user(name="admin", password=ADMIN_PASSWORD):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", server.url)
        monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", name)
        monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", password)

    return as_user


def every_row(server):
    import psycopg

    with psycopg.connect(server.database) as connection:
        tables = connection.execute("select tablename from pg_tables where schemaname = 'public'")
        return str(
            [connection.execute(f'table "{name}"').fetchall() for (name,) in tables.fetchall()]
        )


@pytest.mark.parametrize("in_address", [False, True])
def test_a_sweep_reaches_the_server_and_comes_back_with_no_secret(
    suite, quick, server, log_in, monkeypatch, tmp_path, in_address
):
    if in_address:
        monkeypatch.setenv(
            "MLFLOW_TRACKING_URI", server.url.replace("//", f"//admin:{SECRETS[1]}@")
        )
    else:
        log_in()
    only = f"experiment=sweep{in_address:d}"
    # The label stands for any way in which a secret gets into the config, the command and the logs.
    outputs = [suite("-m", *quick, only, "seed=1,2", f"system='box {ADMIN_PASSWORD}'")[0:1]]
    outputs += [suite("runs", only, "--json"), suite("ui"), suite("export", "all.zip", only)]
    assert [output[0] for output in outputs] == [0] * 4
    runs = json.loads(outputs[1][1])
    assert [(run["seed"], run["status"], run["system"]) for run in runs] == [
        (1, "ok", "box ***"),
        (2, "ok", "box ***"),
    ]
    assert "box ***" in Store().artifact_text(runs[0]["run_id"], "config.yaml")

    with zipfile.ZipFile(tmp_path / "all.zip") as bundle:
        assert sum(name.endswith("events.jsonl") for name in bundle.namelist()) == 2
        packed = b"".join(map(bundle.read, bundle.namelist()))
    kept = b"".join(path.read_bytes() for path in server.folder.rglob("*") if path.is_file())
    rows = every_row(server)
    assert runs[0]["run_id"] in rows
    for place in (
        str(outputs),
        rows,
        packed.decode(errors="replace"),
        kept.decode(errors="replace"),
    ):
        assert not [secret for secret in SECRETS if secret in place]


def test_a_bundle_goes_into_the_server_once(suite, store, log_in, tmp_path):
    (tmp_path / "tmp/note.txt").write_text("kept")
    store.add(measured(experiment="brought"), artifacts=tmp_path / "tmp")
    assert suite("export", "own.zip")[0] == 0
    log_in()
    assert suite("import", "own.zip")[0] == suite("import", "own.zip")[0] == 0
    (result,) = Store().results({"experiment": ["brought"]})
    assert Store().artifact_text(result.run_id, "note.txt") == "kept"


def test_two_users_share_an_experiment_and_text_survives_postgresql(server, log_in):
    account = {"username": "second", "password": "another-long-password"}
    requests.post(
        f"{server.url}/api/2.0/mlflow/users/create",
        json=account,
        auth=("admin", ADMIN_PASSWORD),
        timeout=60,
    ).raise_for_status()
    log_in()
    first = measured(experiment="team", system="o'brien é", warnings=[Caveat("long", "é" * 7000)])
    Store().add(first)
    log_in(*account.values())
    Store().add(measured(experiment="team", status="failed", reason="a\0b"))
    one, two = Store().results({"experiment": ["team"]})
    assert (one, two.reason) == (replace(first, started_at=one.started_at), "ab")


def test_machines_that_start_at_once_share_one_experiment(log_in):
    log_in()
    stores = [Store() for _ in range(6)]
    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(lambda store: store.experiment_id("together"), stores))) == 1


def test_a_refusal_names_its_cause_and_no_password(suite, server, log_in, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server.url)
    refusals = [(suite("runs"), "MLFLOW_TRACKING_USERNAME")]
    log_in(password="wrong")
    refusals.append((suite("runs"), "did not accept the log-in"))
    log_in()
    refusals.append(
        (suite("runs", "--store", server.url.replace("127.0.0.1", "localhost")), "ALLOWED_HOSTS")
    )
    for (status, _, errors), cause in refusals:
        assert (status, cause in errors, "wrong" in errors) == (2, True, False), errors


def test_the_database_can_be_read_without_the_server(server, log_in):
    log_in()
    Store().add(result := measured(experiment="direct"))
    direct = Store(Location.resolve(server.database))
    assert [r.run_id for r in direct.results({"experiment": ["direct"]})] == [result.run_id]
    with pytest.raises(Refusal, match="password authentication failed") as refusal:
        Store(Location.resolve(server.database.replace("w0rd", "word")))
    assert "Pass" not in str(refusal.value)


def test_an_older_database_is_left_to_its_owner(server):
    import psycopg

    with psycopg.connect(server.database, autocommit=True) as connection:
        newest, older, *_ = migrating._revisions()
        connection.execute("update alembic_version set version_num = %s", [older])
        try:
            with pytest.raises(Refusal, match="ask the database's owner"):
                Store(Location.resolve(server.database), upgrade=True)
            assert connection.execute("table alembic_version").fetchall() == [(older,)]
        finally:
            connection.execute("update alembic_version set version_num = %s", [newest])


def test_a_server_with_artifacts_on_s3_is_refused_without_boto3(suite, quick, log_in, monkeypatch):
    log_in()
    monkeypatch.setitem(sys.modules, "boto3", None)
    experiment = Store().client.create_experiment("cloud", "s3://bucket/cloud")
    status, _, errors = suite(*quick, "experiment=cloud")
    assert (status, "boto3" in errors) == (2, True)
    assert Store().client.search_runs([experiment]) == []
