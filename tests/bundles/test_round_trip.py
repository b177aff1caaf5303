import json
import shutil
import zipfile
from dataclasses import replace

import pytest
from mlflow import MlflowClient

from suite.store import importing
from suite.store.bundle import bundle_results
from suite.store.inventory import inventory
from tests.support.browser import served_ui
from tests.support.results import measured


def added(suite, *arguments):
    status, out, err = suite("import", *arguments, "--json")
    assert status == 0, err
    return json.loads(out)["added"]


def test_run_in_a_export_delete_a_and_import_twice_in_b(rented, bundle, suite, store, tmp_path):
    original = rented.results()[0]
    curve = rented.curve(original.run_id, "eval/quality")
    shutil.rmtree(tmp_path / "A")
    assert (added(suite, bundle), added(suite, bundle)) == (2, 0)

    done, failed = store.results()
    assert done.command == "python -m suite dataset.path=$HOME/data"
    assert done == replace(
        original, run_id=done.run_id, sweep_id=failed.sweep_id, command=done.command
    )
    assert (failed.status, store.client.get_run(failed.run_id).info.status) == ("failed", "FAILED")
    assert store.curve(done.run_id, "eval/quality") == curve != []
    assert store.client.get_run(done.run_id).data.tags["ticket"] == "PO-7"
    spec = json.loads(store.artifact_text(done.run_id, "spec.json"))
    assert spec == {"directory": "$HOME/.cache/suite"}
    trace = tmp_path / f"mlruns/artifacts/{done.run_id}/artifacts/trace/steps.bin"
    assert trace.read_bytes() == bytes(range(256))

    parent = store.client.get_run(done.sweep_id)
    link = f"#/experiments/{parent.info.experiment_id}/runs/{done.run_id}"
    assert parent.data.tags["mlflow.note.content"] == f"[Best]({link})"
    assert [file.path for file in store.client.list_artifacts(done.sweep_id)] == ["steps.bin"]
    assert len(inventory(store)) == 3


def test_a_bundle_names_no_user_and_can_be_read_without_a_store(rented, bundle, tmp_path):
    with zipfile.ZipFile(bundle) as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    for private in ("zq_owner", "/srv/people", str(tmp_path)):
        assert private.encode() not in content
    assert [(r.run_id, r.metrics) for r in bundle_results(bundle)] == [
        (r.run_id, r.metrics) for r in rented.results()
    ]
    assert not (tmp_path / "mlruns").exists()


def test_a_run_stays_one_run_whichever_way_it_travels(rented, bundle, suite, store, new_store):
    added(suite, bundle)
    store.add(measured(hw="h100"))
    suite("export", "b.zip")
    assert added(suite, "b.zip", "--store", "A/mlruns") == 1
    third = new_store("C")
    assert added(suite, "b.zip", bundle, "--store", "C") == 3
    assert [len(inventory(each)) for each in (rented, store, third)] == [4, 4, 4]


def test_a_sweep_exported_while_it_ran_is_completed_later(rented, suite, store):
    sweep_id = rented.start_sweep("late", "sweep", None)
    rented.add(measured(experiment="late", sweep_id=sweep_id))
    rented.start_trial(second := measured(experiment="late", sweep_id=sweep_id, seed=1))
    assert (
        "1 still running" in suite("export", "x.zip", "experiment=late", "--store", "A/mlruns")[1]
    )
    assert added(suite, "x.zip") == 1
    rented.end_trial(second)
    rented.describe(sweep_id, "The verdict")
    rented.end_sweep(sweep_id, "ok")
    suite("export", "x.zip", "experiment=late", "--store", "A/mlruns")
    assert added(suite, "x.zip") == 1
    (parent_id,) = {result.sweep_id for result in store.results()}
    parent = store.client.get_run(parent_id)
    assert (parent.info.status, parent.data.tags["mlflow.note.content"]) == (
        "FINISHED",
        "The verdict",
    )


@pytest.mark.parametrize(
    ("call", "error", "is_killed"),
    [
        ("log_batch", OSError, False),
        ("set_tag", KeyboardInterrupt, False),
        ("log_batch", OSError, True),
    ],
)
def test_an_import_that_breaks_off_leaves_no_result(bundle, suite, store, call, error, is_killed):
    real, calls = getattr(MlflowClient, call), []

    def third_fails(*arguments):
        calls.append(arguments)
        if len(calls) == 3:
            raise error
        return real(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(MlflowClient, call, third_fails)
        if is_killed:  # such a process tidies nothing up
            patch.setattr(importing, "_discard", lambda *_: None)
        assert suite("import", bundle)[0] != 0
    assert (inventory(store), len(inventory(store, staged=True))) == ([], 3 * is_killed)
    assert added(suite, bundle) == 2
    assert (len(inventory(store)), inventory(store, staged=True)) == (3, [])


def test_export_replaces_no_file_that_it_could_not_make_again(bundle, suite, store, tmp_path):
    store.add(measured())
    (tmp_path / "notes.txt").write_text("mine")
    for path in (bundle, tmp_path / "notes.txt"):
        before = path.read_bytes()
        status, _, err = suite("export", path)
        assert (status, "--force" in err, path.read_bytes()) == (2, True, before)
    assert suite("export", bundle, "--force")[0] == 0
    assert len(bundle_results(bundle)) == 1
    assert suite("export", "none.zip", "hw=t4")[0] == 2


def test_a_filter_by_tag_is_not_taken_for_the_bundles_name(suite, store, tmp_path):
    store.add(measured(tags={"team": "a"}))
    store.add(measured(tags={"team": "b"}))
    status, _, err = suite("export", "tags.team=a")
    assert (status, "Name the bundle" in err) == (2, True)
    assert suite("export", "tags.team=a", "a.zip")[0] == 0
    assert [result.tags for result in bundle_results(tmp_path / "a.zip")] == [{"team": "a"}]


def test_a_store_that_was_moved_still_exports_its_artifacts(rented, suite, tmp_path):
    (tmp_path / "A").rename(tmp_path / "moved")
    suite("export", "x.zip", "--store", "moved/mlruns")
    assert "runs/1/artifacts/spec.json" in zipfile.ZipFile("x.zip").namelist()


def test_published_results_keep_their_mark_and_identity(suite, store, new_store, tmp_path):
    (tmp_path / "t.csv").write_text("model,GPUs,throughput\nnet,1,100\n")
    other = new_store("B")
    added(suite, "t.csv", "hw=t4")
    suite("export", "x.zip")
    assert added(suite, "x.zip", "t.csv", "hw=t4", "--store", "B") == 1
    assert [(r.source, r.origin) for r in other.results()] == [
        ("published", "Published table: t.csv")
    ]


@pytest.mark.system
def test_a_bundle_passes_through_a_tracking_server(bundle, suite, store, tmp_path):
    with served_ui() as link:
        server = link.partition("/#")[0]
        assert [added(suite, bundle, "--store", server) for _ in range(2)] == [2, 0]
        assert suite("export", "again.zip", "--store", server)[0] == 0
    first, again = (zipfile.ZipFile(path) for path in (bundle, "again.zip"))
    assert again.namelist() == first.namelist()
    assert bundle_results(tmp_path / "again.zip") == bundle_results(bundle)
