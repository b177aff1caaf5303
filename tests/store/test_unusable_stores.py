"""A store that could never take a result is refused before training, and keeps no running run."""

import json
import sys
from pathlib import Path

import pytest
from mlflow.entities import ViewType
from mlflow.store.artifact.artifact_repository_registry import _artifact_repository_registry
from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository

from suite.core.errors import StoreUnavailable
from suite.outbox.keeper import StoreKeeper
from suite.store.location import Location
from tests.support.results import measured


def every_run(store):
    experiments = store.client.search_experiments(ViewType.ALL)
    return store.client.search_runs([e.experiment_id for e in experiments], "", ViewType.ALL)


@pytest.fixture
def refusal(suite, quick, store, monkeypatch):
    """Asks for a trial, sees that nothing is trained or kept, and gives the message."""
    monkeypatch.setattr(StoreKeeper, "start", lambda *_: pytest.fail("training began"))
    for driver in ("boto3", "MySQLdb"):  # so that no client can call out, wherever this runs
        monkeypatch.setitem(sys.modules, driver, None)

    def ask(*words):
        status, output, errors = suite(*quick, "protocol=smoke", *words)
        assert (status, output, every_run(store)) == (2, "", [])
        return errors

    return ask


@pytest.mark.parametrize(
    ("address", "way_out"),
    [
        ("databricks", "Set MLFLOW_TRACKING_URI to an MLflow server"),
        ("databricks://profile", "Set MLFLOW_TRACKING_URI to an MLflow server"),
        ("localhost:5000", "write http://HOST:PORT"),
        ("ann:secret@127.0.0.1:5000/mlflow", "write http://HOST:PORT"),
        ("http:/localhost", "write http://HOST:PORT"),
        ("127.0.0.1", "write http://HOST:PORT"),
        ("htp://localhost:5000", "a server (http://HOST:PORT)"),
        ("mysql://ann:secret@127.0.0.1/mlflow", "mysql+pymysql://"),
    ],
)
def test_an_address_that_cannot_work_is_refused(refusal, monkeypatch, tmp_path, address, way_out):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
    errors = refusal()
    assert (way_out in errors, "secret" in errors) == (True, False), errors
    assert list(tmp_path.rglob("mlflow.db")) == [tmp_path / "mlruns/mlflow.db"]


def test_a_folder_may_look_like_an_address_if_it_is_plainly_meant(tmp_path):
    (tmp_path / "at-12:30").mkdir()
    for name in ("at-12:30", "./databricks", "./localhost:5000", "runs/12:30"):
        assert Location.resolve(name).database_file == tmp_path / name / "mlflow.db"


def test_artifacts_on_s3_need_its_client(refusal, store):
    store.client.create_experiment("suite", "s3://bucket/suite")
    errors = refusal()
    assert "s3://bucket/suite" in errors
    assert "boto3" in errors
    assert "Install that package" in errors


class Bucket(LocalArtifactRepository):
    """Stands for a cloud's client, whose errors are neither MLflow's nor the system's."""

    is_open = True

    def __init__(self, artifact_uri, **_):
        if not self.is_open:
            raise RuntimeError("Unable to locate credentials")
        super().__init__(str(Path("bucket", artifact_uri.removeprefix("bucket://")).absolute()))


@pytest.fixture
def bucket(store, monkeypatch):
    monkeypatch.setitem(_artifact_repository_registry._registry, "bucket", Bucket)
    store.client.create_experiment("suite", "bucket://suite")
    return lambda: monkeypatch.setattr(Bucket, "is_open", False)


def test_a_bucket_that_turns_us_away_is_refused(refusal, bucket):
    bucket()
    assert "Unable to locate credentials). Give this machine access" in refusal()


def test_an_open_bucket_takes_artifacts_and_its_outage_is_the_stores(store, bucket, tmp_path):
    (folder := tmp_path / "files").mkdir()
    (folder / "note.txt").write_text("kept")
    store.add(result := measured(), artifacts=folder)
    assert store.artifact_text(result.run_id, "note.txt") == "kept"
    assert [path.name for path in Path("bucket").rglob("*") if path.is_file()] == ["note.txt"]
    bucket()
    assert store.artifact_text(result.run_id, "note.txt") is None
    with pytest.raises(StoreUnavailable, match="Unable to locate credentials"):
        store.attach(result.run_id, folder)


@pytest.mark.parametrize("words", [(), ("-m", "seed=1,2")])
def test_a_deleted_experiment_is_refused(refusal, store, words):
    store.client.delete_experiment(deleted := store.experiment_id("suite"))
    assert f"mlflow experiments restore -x {deleted}" in refusal(*words)


def test_a_result_outlasts_the_deletion_of_its_experiment(suite, quick, store, monkeypatch):
    experiment, end = store.experiment_id("suite"), StoreKeeper.end
    monkeypatch.setattr(
        StoreKeeper, "end", lambda *a: (store.client.delete_experiment(experiment), end(*a))
    )
    status, _, errors = suite(*quick, "protocol=smoke")
    assert (status != 0, "was deleted" in errors) == (True, True)
    assert store.results() == []
    store.client.restore_experiment(experiment)
    assert [run["status"] for run in json.loads(suite("runs", "--json")[1])] == ["ok"]
    assert [run.info.status for run in every_run(store)] == ["FINISHED"]
