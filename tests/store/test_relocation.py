import json
import shlex
import shutil
import zipfile
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
from mlflow import MlflowClient

from suite.commands import ui as ui_command
from suite.store import schema, ui
from suite.store.location import Location
from suite.store.tracking import Store
from tests.support.browser import served_ui
from tests.support.results import measured


def add(store, cpu, **labels):
    (files := Path("files")).mkdir(exist_ok=True)
    (files / "system.json").write_text(json.dumps({"cpu": cpu}))
    store.add(result := measured(throughput=100, command="python -m suite", **labels), None, files)
    return result.run_id


def opened(folder):
    return Store(Location.resolve(str(folder)))


def cpu_of(store, run_id):
    return json.loads(store.artifact_text(run_id, "system.json"))["cpu"]


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def fetched(link, path):
    with build_opener(ProxyHandler({})).open(f"{link.partition('/#')[0]}/{path}") as reply:
        return json.load(reply)


@pytest.fixture
def run_id(new_store):
    """A run in A, whose file differs from the one in A's copy, B."""
    run_id = add(new_store("A"), "the copy's")
    shutil.copytree("A", "B")
    Path(f"A/artifacts/{run_id}/artifacts/system.json").write_text('{"cpu": "the original\'s"}')
    return run_id


@pytest.mark.parametrize("place", ["B", "deep/er/mlruns", "my runs #2 \u00e9", "a%20b?", "100%"])
def test_a_moved_store_has_its_artifacts_and_takes_new_runs(new_store, suite, tmp_path, place):
    old = add(new_store("old place/mlruns"), "Xeon 6338")
    Path(place).parent.mkdir(parents=True, exist_ok=True)
    Path("old place/mlruns").rename(place)
    store = opened(place)
    new = add(store, "EPYC", hw="v100")
    assert (cpu_of(store, old), cpu_of(store, new)) == ("Xeon 6338", "EPYC")
    assert list(Path("old place").iterdir()) == []
    for each in (old, new):  # as MLflow's own interface and clients see it
        stored = store.client.get_run(each).info.artifact_uri
        assert stored == (tmp_path / place / "artifacts" / each / "artifacts").as_uri()
    assert len(json.loads(suite("runs", "--json", "--store", place)[1])) == 2


def test_a_copy_never_reads_or_writes_the_original(run_id, suite):
    assert cpu_of(opened("A"), run_id) == "the original's"
    before, copy = contents("A"), opened("B")
    assert cpu_of(copy, run_id) == "the copy's"
    add(copy, "new", hw="v100")
    add(copy, "new", hw="h100", experiment="other")
    assert suite("report", "--store", "B", "-o", "report.md")[0] == 0
    assert suite("export", "b.zip", "--store", "B")[0] == 0
    exported = zipfile.ZipFile("b.zip").read("runs/0/artifacts/system.json").decode()
    for text in (Path("report.md").read_text(), exported):
        assert ("the copy" in text, "the original" in text) == (True, False)
    assert contents("A") == before
    assert len(list(Path("B/artifacts").iterdir())) == 3


def test_a_database_copied_alone_does_not_borrow_the_originals_files(run_id, suite):
    shutil.rmtree("B/artifacts")
    assert opened("B").artifact_text(run_id, "system.json") is None
    assert "artifacts of some trials are missing" in suite("export", "b.zip", "--store", "B")[1]


def test_a_read_only_copy_is_listed_and_exported_and_refuses_to_be_written(
    run_id, suite, read_only
):
    Path("t.csv").write_text("model,GPUs,throughput\nnet,1,100\n")
    Path("B/mlflow.db.lock").unlink(missing_ok=True)
    before = contents("B")
    with read_only(Path("B")):
        assert [r["run_id"] for r in json.loads(suite("runs", "--json", "--store", "B")[1])] == [
            run_id
        ]
        assert cpu_of(opened("B"), run_id) == "the copy's"
        assert suite("export", "b.zip", "--store", "B")[0] == 0
        status, _, err = suite("import", "t.csv", "--store", "B")
    assert (status, "it is read-only" in err) == (2, True), err
    assert b"copy" in zipfile.ZipFile("b.zip").read("runs/0/artifacts/system.json")
    assert contents("B") == before


def test_the_interface_gets_a_read_only_copys_own_paths(run_id, read_only, tmp_path):
    with read_only(Path("B")), ui_command._servable(Location.resolve("B"), False) as served:
        stored = MlflowClient(served.uri).get_run(run_id).info.artifact_uri
    assert stored == (tmp_path / f"B/artifacts/{run_id}/artifacts").as_uri()
    assert not served.database_file.exists()


def test_a_sweep_keeps_its_files_while_the_folder_is_opened_under_another_path(store):
    """As from inside and outside a container."""
    add(store, "first")
    Path("outside").mkdir()
    Path("outside/mlflow.db").hardlink_to("mlruns/mlflow.db")
    opened("outside")
    run_id = add(store, "second")
    assert Path(f"mlruns/artifacts/{run_id}/artifacts/system.json").exists()
    assert not Path("outside/artifacts").exists()


def test_files_that_were_put_elsewhere_on_purpose_stay_there(new_store, tmp_path):
    store = new_store("A")
    store.client.create_experiment("theirs", (tmp_path / "disk/artifacts").as_uri())
    theirs, ours = add(store, "far", experiment="theirs"), add(store, "near")
    Path("A").rename("B")
    assert [cpu_of(opened("B"), each) for each in (theirs, ours)] == ["far", "near"]


def test_artifacts_are_found_after_the_saved_view_was_deleted(new_store):
    run_id = add(store := new_store("A"), "kept")
    store.client.delete_experiment_tag(store.experiment_id("suite"), schema.VIEW_TAG)
    Path("A").rename("B")
    assert cpu_of(opened("B"), run_id) == "kept"


@pytest.mark.parametrize("cut", [lambda data: data[:5000], lambda data: b"no database" * 100])
def test_a_copy_that_was_cut_off_is_refused(run_id, suite, cut):
    Path("B/mlflow.db").write_bytes(cut(Path("A/mlflow.db").read_bytes()))
    status, _, err = suite("runs", "--store", "B")
    assert (status, "Cannot use the store" in err, "database" in err) == (2, True, True)


@pytest.mark.system
def test_the_printed_command_shows_a_copys_own_and_imported_runs(run_id, new_store, suite):
    add(new_store("C"), "imported", hw="v100")
    suite("export", "c.zip", "--store", "C")
    shutil.rmtree("C")
    suite("import", "c.zip", "c.zip", "--store", "B")
    Path("B").rename("moved")
    arguments = shlex.split(ui.ui_command(Location.resolve("moved")))[4:]
    with served_ui(*arguments) as link:
        results = Store(Location.resolve(link.partition("/#")[0])).results()
        shown = [
            fetched(link, f"get-artifact?path=system.json&run_uuid={r.run_id}") for r in results
        ]
    assert shown == [{"cpu": "the copy's"}, {"cpu": "imported"}]
