"""What the first release, commit db156c4, left on disk must open whole. Never write the fixture anew.

It ran `-m model=toy_mlp seed=1,2,3 system=first` on the tests' quick trainer, and was killed when the
first result was stored and the second still waited on disk. The archive holds that store, its
outbox and its prepared data; what `suite runs --json` and `suite export` then made of a copy; and
the checkpoint of a Lightning trial that was killed after its first epoch.
"""

import json
import tarfile
from pathlib import Path

import pytest

from suite.measure.checkpoint_file import CheckpointFile
from suite.measure.position import Position
from suite.store.tracking import Store
from tests.support.fake_trainer import QUICK

ARCHIVE = Path(__file__).with_name("first_release.tar.xz")


@pytest.fixture
def printed():
    """Unpacks everything here, far from where it was made, and gives the release's listing."""
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(filter="data")
    return json.loads(Path("runs.json").read_text())


def assert_whole(results, printed):
    assert [result.seed for result in results] == [1, 2]
    for result, then in zip(results, printed, strict=True):
        now = result.to_json()
        assert now["metrics"].items() >= then["metrics"].items()
        for name in then.keys() - {"metrics", "run_id", "sweep_id", "name"}:
            assert now[name] == then[name], name


def prepared_files():
    return {path: path.stat().st_mtime_ns for path in Path("cache/v1").glob("*/*")}


def test_the_half_finished_sweep_resumes_with_only_its_last_trial(
    printed, suite, monkeypatch, quiet_machine
):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    prepared = prepared_files()
    status, _, errors = suite(
        "-m", "model=toy_mlp", "seed=1,2,3", "system=first", *QUICK, "resume=true"
    )
    assert (status, errors.count("is skipped"), errors.count("Training toy_mlp")) == (0, 2, 1)
    *earlier, new = Store().results()
    assert_whole(earlier, printed)
    assert (new.seed, new.status) == (3, "ok")
    assert new.data_fingerprint == printed[0]["data_fingerprint"]
    assert prepared_files() == prepared != {}
    for result in earlier:
        assert Store().curve(result.run_id, "train/loss")
        assert '"finished"' in Store().artifact_text(result.run_id, "events.jsonl")


def test_the_bundle_imports_whole(printed, suite, new_store):
    other = new_store("other")
    assert suite("import", "bundle.zip", "--store", "other")[0] == 0
    assert_whole(other.results(), printed)


def test_the_checkpoint_reads_whole(printed):
    (path,) = Path("cache/checkpoints").glob("*/*.npz")
    with CheckpointFile(path) as file:
        file.verify()
        assert Position(**file.manifest()["position"]).step == 45
        # The network has 5,035 parameters, and AdamW keeps two more numbers for each.
        assert sum(array.size for array in file.section("trainer").values()) >= 3 * 5035
