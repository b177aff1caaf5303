import json
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from suite.core.errors import Refusal
from suite.core.result import Caveat
from suite.store import reader, tracking
from suite.store.filters import parse_filters
from suite.store.location import Location
from tests.support.fake_trainer import QUICK
from tests.support.results import measured


def test_a_result_comes_back_whole_and_unknowns_are_absent(store):
    result = measured(
        throughput=5, target=0.9, system="o'brien's <box>, 2", warnings=[Caveat("long", "é" * 7000)]
    )
    store.add(result)
    (read,) = store.results()
    assert read == replace(result, started_at=read.started_at)
    assert set(store.client.get_run(result.run_id).data.metrics) == {"throughput"}


@pytest.mark.parametrize("is_direct", [True, False])
def test_filters_take_lists_and_keep_text_as_text(store, monkeypatch, is_direct):
    monkeypatch.setattr(reader, "_PAGE_SIZE", 2)
    if not is_direct:
        store = tracking.Store(upgrade=True)  # it reads through MLflow's client, as for a server
    for seed, (hw, system) in enumerate([("a100", "a, b"), ("v100", "x' or '1"), ("h100", "c")]):
        store.add(measured(hw=hw, system=system, seed=seed, experiment=f"e{seed % 2}"))

    def seeds(*words):
        return [result.seed for result in store.results(parse_filters(words))]

    assert seeds() == seeds("batch_size=128", "compile=True") == [0, 1, 2]
    assert seeds("hw=h100,a100") == seeds("experiment=e0") == [0, 2]
    assert (seeds("system=a, b"), seeds("system=x' or '1"), seeds("seed=x")) == ([0], [1], [])


def test_looking_creates_no_store(suite, tmp_path):
    assert json.loads(suite("runs", "--json")[1]) == []
    assert suite("ui")[0] == suite("explain")[0] == 2
    assert not (tmp_path / "mlruns").exists()


def test_the_environment_names_the_store(suite, new_store, monkeypatch, tmp_path):
    elsewhere = new_store("else where \u00e9")
    (tmp_path / "tmp/note.txt").write_text("kept")
    elsewhere.add(result := measured(), artifacts=tmp_path / "tmp")
    assert elsewhere.artifact_text(result.run_id, "note.txt") == "kept"
    assert list(elsewhere.location.database_file.parent.rglob("note.txt"))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", elsewhere.location.uri)
    assert len(json.loads(suite("runs", "--json")[1])) == 1


def test_a_store_that_is_down_is_named_without_its_password(monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        location = Location.resolve(f"http://ann:secret@127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(Refusal, match=r"store at http://127\.0\.0\.1") as refusal:
            tracking.Store(location)
    assert "secret" not in str(refusal.value)


def test_a_newer_format_is_refused_not_misread(store):
    store.add(result := measured())
    store.client.set_tag(result.run_id, "suite.format", "2")
    with pytest.raises(Refusal, match="newer release"):
        store.results()


# Forks, so that all start at the same moment. Each has its own device lock, or they would take turns.
EIGHT_COMMANDS = """
import multiprocessing, sys, tempfile
import codecarbon, suite.launch.sweep, suite.store.connecting
from suite import cli

def train(seed):
    tempfile.tempdir = tempfile.mkdtemp()
    sys.exit(cli.main([*sys.argv[1:], f"seed={seed}"]))

fork = multiprocessing.get_context("fork")
processes = [fork.Process(target=train, args=(seed,)) for seed in range(8)]
for step in (fork.Process.start, fork.Process.join):
    list(map(step, processes))
sys.exit(any(process.exitcode for process in processes))
"""


@pytest.mark.system
def test_eight_commands_on_an_empty_store_give_one_experiment_and_eight_whole_runs(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    subprocess.run([sys.executable, "-c", EIGHT_COMMANDS, *QUICK, "protocol=smoke"], check=True)
    store = tracking.Store()
    results = store.results()
    assert sorted(store.experiments().values()) == ["Default", "suite"]
    assert sorted((r.seed, r.status) for r in results) == [(seed, "ok") for seed in range(8)]
    for result in results:
        assert store.client.get_run(result.run_id).info.status == "FINISHED"
        assert json.loads(store.artifact_text(result.run_id, "result.json"))["seed"] == result.seed
        assert store.curve(result.run_id, "train/loss")


def test_a_cap_and_a_strategy_are_stored_and_runs_without_them_still_open(store):
    store.add(measured())
    store.add(measured(isa="avx2", strategy="fsdp"))
    assert [(r.isa, r.strategy) for r in store.results()] == [(None, None), ("avx2", "fsdp")]
    assert len(store.results(parse_filters(["isa=avx2"]))) == 1
