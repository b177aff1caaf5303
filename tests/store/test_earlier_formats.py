"""What commit 72488be stored must open whole. Never write the fixture anew: add another.

It ran `-m model=toy_mlp precision=fp32,fp16` on a CPU without fp16, and imported a table of one row.
The archive holds the store's artifacts, its database as rows (so that it loads into any MLflow's
tables), what `suite runs --json` printed, and what `suite export` wrote. Paths were changed to
/srv, and the sweep's report and pictures left out.
"""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from suite.core.events import read_events
from suite.core.spec import TrialSpec
from suite.store.tracking import Store
from suite.summary.summarize import summarize

ARCHIVE = Path(__file__).with_name("format_1.tar.xz")


@pytest.fixture
def printed(empty_database):
    """Unpacks the store into ./mlruns, far from where it was made, and gives its listing."""
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(filter="data")
    Path("mlruns/mlflow.db").write_bytes(empty_database)
    with closing(sqlite3.connect("mlruns/mlflow.db")) as database, database:
        for table, rows in json.loads(Path("mlruns/rows.json").read_text()).items():
            known = [column[1] for column in database.execute(f"PRAGMA table_info({table})")]
            names = [name for name in rows[0] if name in known]
            places = ", ".join(f":{name}" for name in names)
            database.executemany(
                f"REPLACE INTO {table} ({', '.join(names)}) VALUES ({places})", rows
            )
    return json.loads(Path("runs.json").read_text())


def as_then(now, then):
    """Fields and metrics that were added since may be there, but must be unknown."""
    metrics = {k: v for k, v in now["metrics"].items() if k in then["metrics"] or v is not None}
    return {k: v for k, v in now.items() if k in then or v not in (None, {})} | {"metrics": metrics}


def files_of(run_id, store="mlruns"):
    folder = Path(store, "artifacts", run_id, "artifacts")
    return {path.name: path.read_bytes() for path in folder.glob("*")}


def test_the_store_lists_as_it_did_and_every_command_reads_it(printed, suite):
    listed = json.loads(suite("runs", "--json")[1])
    assert [as_then(*pair) for pair in zip(listed, printed, strict=True)] == printed
    assert [run["status"] for run in listed] == ["ok", "unsupported", "ok"]
    assert len(Store().curve(printed[0]["run_id"], "eval/quality")) == 2
    assert "12,150 samples/s" in suite("explain", printed[0]["run_id"])[1]
    for command in ("compare", "cost"):
        assert "toy_mlp" in suite(command)[1]
    assert suite("report", "-o", "report.md")[0] == 0
    assert "Linux-x86_64" in Path("report.md").read_text().replace("\\", "")  # from an artifact


def test_the_spec_and_events_give_the_same_result_again(printed):
    folder = Path("mlruns/artifacts", printed[0]["run_id"], "artifacts")
    spec, events = TrialSpec.read(folder / "spec.json"), read_events(folder / "events.jsonl")
    again, then = summarize(spec, events)[0].to_json(), printed[0]
    assert {name: again["metrics"][name] for name in then["metrics"]} == pytest.approx(
        then["metrics"]
    )
    for name in ("status", "recipe", "data_fingerprint", "batch_size", "target", "hw", "system"):
        assert again[name] == then[name]


def test_the_bundle_imports_whole_and_is_known_to_its_own_store(printed, suite, new_store):
    other = new_store("B")
    assert json.loads(suite("import", "bundle.zip", "--store", "B", "--json")[1])["added"] == 3
    for result, then in zip(other.results(), printed, strict=True):
        ids = {"run_id": then["run_id"], "sweep_id": result.sweep_id and then["sweep_id"]}
        assert as_then(result.to_json() | ids, then) == then
        assert files_of(result.run_id, "B") == files_of(then["run_id"])
    first = other.results()[0]
    assert len(files_of(first.run_id, "B")) == 7
    assert list(files_of(first.sweep_id, "B")) == ["table.csv"]
    assert other.curve(first.run_id, "train/loss") == Store().curve(
        printed[0]["run_id"], "train/loss"
    )
    assert json.loads(suite("import", "bundle.zip", "--json")[1])["already_there"] == 3
