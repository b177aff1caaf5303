"""resume=true through the real command, supervisor, store and worker processes."""

import json
import os
import random
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

from suite.core.errors import StoreUnavailable
from suite.core.identity import request_id
from suite.core.result import Caveat
from suite.data import originals
from suite.launch import checkpointing, resuming
from suite.launch.nodes import Nodes
from suite.store.location import Location
from tests.launch.scripted_trainer import wait_for
from tests.launch.test_nodes import on_nodes
from tests.support.results import measured
from tests.support.specs import CPU, pretend_spec, requested_spec
from tests.trainers.test_ranks import _free_ports

MORTAL = ("framework.trainer=tests.resume.trainers:Mortal", "energy.idle_s=0")
OFTEN = ("checkpoint_every=0.02", "protocol.window_s=0.02")
SHORT = ("batch_size=8", "recipe.epochs=0.1", "target=0.9")  # 18 steps
ON_TEXT = ("model=lstm_lm", "size=debug", "dataset=text", "dataset.path=text.txt", "protocol=smoke")


def write_text(seed):
    draw = random.Random(seed)
    lines = (" ".join(f"w{draw.randrange(50)}" for _ in range(9)) for _ in range(150))
    Path("text.txt").write_text("\n".join(lines))
    originals._signature.cache_clear()  # a command remembers it, and here one process runs several


@pytest.fixture
def run(suite, quick):
    def run(*words, status=0):
        found, output, errors = suite(*MORTAL, *words, "--json")
        assert found == status, errors
        return json.loads(output), errors

    return run


def codes(result):
    return [warning["code"] for warning in result["warnings"]]


def checkpoints():
    return list(Path("cache/checkpoints").rglob("*"))


def test_a_sweep_reruns_only_what_is_missing_and_reports_on_all(run, store):
    words = ("-m", "protocol=throughput", "max_time=0.05", "protocol.window_s=0.02")
    words += ("seed=0,1", "repeats=2")  # seeds 0, 1, 1 and 2
    Path("fails.2").touch()
    first, _ = run(*words, status=1)
    Path("fails.2").unlink()
    second, errors = run(*words, "resume=true", "watchdog=5m", "checkpoint_every=null")
    assert [result["status"] for result in second] == ["ok"] * 4
    assert {r["run_id"] for r in first[:3]} == {r["run_id"] for r in second[:3]}
    assert (errors.count("is skipped"), len(store.results())) == (3, 5)
    report = store.artifact_text(second[3]["sweep_id"], "report.html")
    assert "4 trials, run" in report

    third, errors = run(*words, "resume=true")
    assert {r["run_id"] for r in third} == {r["run_id"] for r in second}
    assert (errors.count("is skipped"), len(store.results())) == (4, 5)


def test_a_killed_trial_stays_killed_and_a_new_run_continues_it_with_its_batch(run, suite, store):
    search = ("batch_size=auto", "batch_search.largest=8", "batch_search.probe_s=0.1")
    words = (*OFTEN, *search, "recipe.epochs=0.1", "target=0.9")  # 18 steps
    Path("dies_at").write_text("16")
    _, errors = run(*words, status=1)
    assert checkpoints()
    assert "with resume=true continues from it" in errors
    Path("dies_at").unlink()
    (result,), errors = run(*words, "resume=true")
    assert "Continuing from the checkpoint" in errors
    assert "Fastest batch" not in errors
    assert "stays in" not in errors
    assert (result["batch_size"], result["observed"]["batch_search"]["fastest"]) == (8, 8)
    assert (result["observed"]["samples_trained"], "resumed" in codes(result)) == (18 * 8, True)
    metrics = result["metrics"]
    assert metrics["time_to_accuracy_s"] == pytest.approx(metrics["train_s"] + metrics["eval_s"])
    assert metrics["energy_to_accuracy_kwh"] > 0 < metrics["checkpoint_s"]
    assert [stored.status for stored in store.results()] == ["killed", "ok"]
    assert not checkpoints()
    assert not list(Path("mlruns").rglob("*.npz"))
    assert "resumed_at_steps" in store.artifact_text(result["run_id"], "mllog.txt")
    for command in ("runs", "explain", "compare"):
        assert "was interrupted" in suite(command)[1], command


def test_results_that_wait_for_a_server_are_not_measured_again(run, monkeypatch):
    def down(*_, **__):
        raise StoreUnavailable("The server is down.")

    with monkeypatch.context() as patch:
        patch.setattr("suite.store.reader.Reader.__init__", down)
        run("protocol=smoke", status=3)
        assert "1 result(s) wait in" in run("protocol=smoke", "resume=true", status=3)[1]
        results, errors = run("protocol=smoke", "repeats=2", "resume=true", status=3)
    assert [result["seed"] for result in results] == [0, 1]
    assert errors.count("is skipped: a result that waits on disk") == 1
    results, errors = run("protocol=smoke", "repeats=2", "resume=true")
    assert errors.count("is skipped: run") == len({r["run_id"] for r in results}) == 2


def test_a_finished_trial_is_skipped_only_while_its_files_hold_the_same_data(run):
    runs = []
    for seed in (0, 0, 1, 0):  # each time the file gets a new date
        write_text(seed)
        runs += [result["run_id"] for result in run(*ON_TEXT, "resume=true")[0]]
    assert runs[0] == runs[1] == runs[3] != runs[2]


@pytest.fixture
def disturb(monkeypatch):
    """Marks the next trials of each seed as contended, as many as are given for it."""

    def disturb(counts):
        def warnings_for(_timeline, result):
            counts[result.seed] -= 1
            return [Caveat("contended", "Busy.")] * (counts[result.seed] >= 0)

        monkeypatch.setattr("suite.summary.summarize.warnings_for", warnings_for)

    monkeypatch.delenv("SUITE_RERUNS")
    monkeypatch.setattr("suite.commands.train._attach_report", lambda *_: None)
    return disturb


def test_a_sweep_repeats_disturbed_trials_at_its_end_and_resume_takes_none(run, store, disturb):
    words = ("-m", "seed=0,1", "protocol=throughput", "max_time=0.02", "protocol.window_s=0.01")
    disturb({0: 3, 1: 1})
    results, _ = run(*words)
    assert [result.seed for result in store.results()] == [0, 1, 0, 1, 0]
    assert len({result.sweep_id for result in store.results()}) == 1
    assert ["contended" in codes(result) for result in results] == [True, False]
    assert run(*words, "resume=true", "reruns=0")[1].count("is skipped") == 2
    results, errors = run(*words, "resume=true")
    assert (errors.count("is skipped"), len(store.results())) == (1, 6)
    assert ["contended" in codes(result) for result in results] == [False, False]


def test_a_faulty_default_for_reruns_is_refused(suite, monkeypatch):
    monkeypatch.setenv("SUITE_RERUNS", "often")
    status, _, errors = suite("hw=cpu")
    assert (status, "SUITE_RERUNS=often must be a whole number" in errors) == (2, True)


@pytest.mark.parametrize(
    ("name", "ranks", "everyone"),
    [
        ("Mortal", 1, False),
        pytest.param("Lightning", 2, True, marks=pytest.mark.system),
        pytest.param("Keras", 2, True, marks=pytest.mark.slow),
    ],
)
def test_sigterm_writes_a_checkpoint_at_the_steps_end(suite, quick, store, name, ranks, everyone):
    """With `everyone`, each process gets the signal, as under Slurm, and the command gets it twice."""
    words = (*SHORT[:2], "model=toy_mlp", "target=none", f"devices={ranks}", "energy.idle_s=0")
    words += (f"framework.trainer=tests.resume.trainers:{name}", "protocol.window_s=1e-9")
    words += ("framework=keras",) * (name == "Keras")
    (plan := Path("hangs_at")).write_text("9")
    command = [sys.executable, "-m", "suite", *words]
    with subprocess.Popen(command, env={**os.environ, "STALL_AT": "11"}) as supervisor:
        wait_for(lambda: Path("stalled").exists() or not plan.exists() or supervisor.poll())
        supervisor.terminate()
        root = psutil.Process(supervisor.pid)
        for process in [*root.children(recursive=True), root] if everyone else []:
            with suppress(psutil.NoSuchProcess):
                process.terminate()
    assert (supervisor.returncode, len(list(Path().rglob("rank*.npz")))) == (1, ranks)
    status, output, errors = suite(*words, "resume=true", "--json")
    assert status == 0, errors
    observed = json.loads(output)[0]["observed"]
    assert (observed["resumed_at_steps"], observed["samples_trained"]) == ([10], 18 * 8)
    assert [stored.status for stored in store.results()] == ["killed", "ok"]


def id_of(*words):
    return request_id(requested_spec(*words))


def test_what_is_measured_makes_a_trial_another_and_how_it_is_looked_after_does_not():
    assert id_of() == id_of("resume=true", "checkpoint_every=null", "watchdog=1m")
    changes = ("recipe.lr=0.3", "seed=1", "max_time=5", "experiment=b", "batch_size=auto")
    assert len({id_of(), *map(id_of, changes)}) == 1 + len(changes)


def test_only_a_completed_result_of_this_machine_or_launcher_stands_in(monkeypatch):
    spec = pretend_spec(request_id="r", resume=True, system="here")

    def result(launcher=None, **labels):
        observed = {"request_id": "r", **({"launcher": launcher} if launcher else {})}
        return measured(**{"hw": "cpu", "system": "here", "observed": observed, **labels})

    others = [result(system="there"), result(hw="a100"), result(status="killed"), result("slurm")]
    missed, on_ray = result(status="target_missed", run_id="a"), result("ray", system="there")
    monkeypatch.setattr(resuming, "stored_results", lambda *_: [*others, missed, on_ray])
    monkeypatch.setattr(resuming, "waiting_results", lambda _: [missed])
    finished = resuming.Finished(Location.resolve())
    assert finished.take(replace(spec, resume=False)) is None
    assert [finished.take(spec), finished.take(spec)] == [missed, None]
    assert finished.take(replace(spec, device=None, system=None), "ray") is on_ray


def test_another_device_or_a_second_copy_of_a_trial_never_shares_its_folder(capsys):
    spec = pretend_spec(request_id="r", resume=True)
    other = replace(spec, device=replace(CPU, name="Another CPU"))
    with checkpointing.with_checkpoints(spec, Nodes()) as first:
        Path(first.checkpoint_dir, "rank0-1-a.npz").touch()
        with checkpointing.with_checkpoints(spec, Nodes()) as twin:
            assert twin.checkpoint_dir is None
        with checkpointing.with_checkpoints(other, Nodes()) as elsewhere:
            assert elsewhere.checkpoint_dir not in (None, first.checkpoint_dir)
    errors = capsys.readouterr().err
    assert "running elsewhere" in errors
    assert "another kind of device" in errors
    assert len(checkpoints()) == 2


def test_every_node_skips_what_node_0_finds(monkeypatch):
    done = measured(hw="cpu", system=None, observed={"request_id": "r"}, run_id="a")
    monkeypatch.setattr(resuming, "stored_results", lambda *_: [done])
    spec, location = pretend_spec(request_id="r", resume=True), Location.resolve()

    def work(nodes):
        finished, own = resuming.Finished(location), replace(spec, resume=not nodes.number)
        return [finished.take_together(own, nodes) for _ in range(2)]

    assert on_nodes(3, work) == [[done, None]] * 3


def test_nodes_take_their_settings_from_node_0():
    def work(nodes):
        every_s = None if nodes.number else 60
        spec = pretend_spec(request_id="r", resume=not nodes.number, checkpoint_every_s=every_s)
        with checkpointing.with_checkpoints(spec, nodes) as agreed:
            nodes.share(None)
            return agreed.resume, agreed.checkpoint_every_s, bool(agreed.checkpoint_dir)

    pretend_spec()  # Hydra composes in one thread at a time
    assert on_nodes(2, work) == [(True, 60, True)] * 2


@pytest.mark.parametrize(
    "name",
    [
        pytest.param("Lightning", marks=pytest.mark.system),
        pytest.param("Keras", marks=pytest.mark.slow),
    ],
)
def test_a_real_training_that_is_killed_ends_on_the_weights_of_an_unbroken_one(
    suite, quick, store, name
):
    write_text(seed=0)
    words = ("model=lstm_lm", "size=debug", "dataset=text", "dataset.path=text.txt", "threads=1")
    words += (f"framework={name.lower()}", f"framework.trainer=tests.resume.trainers:{name}")
    words += ("recipe.epochs=3", "recipe.lr=1", "recipe.momentum=0.9", "energy.idle_s=0")
    words += ("checkpoint_every=0.001", "protocol.window_s=0.005")

    def finish(*more):
        status, output, errors = suite(*words, *more, "--json")
        assert status == 0, errors
        with np.load("weights.npz") as weights:
            return json.loads(output)[0], {key: array.tobytes() for key, array in weights.items()}

    command = [sys.executable, "-m", "suite", *words]
    with subprocess.Popen(command, env={**os.environ, "STALL_AT": "70"}) as supervisor:
        wait_for(lambda: Path("stalled").exists() or supervisor.poll() is not None)
        supervisor.kill()
    resumed, weights = finish("resume=true")
    unbroken, unbroken_weights = finish("checkpoint_every=null")

    assert 0 < resumed["observed"]["resumed_at_steps"][0] < 70
    assert weights == unbroken_weights
    assert resumed["metrics"]["quality"] == unbroken["metrics"]["quality"]
    statuses = [result["status"] for result in json.loads(suite("runs", "--json")[1])]
    assert statuses == ["killed", "ok", "ok"]


@pytest.mark.slow
def test_two_nodes_continue_together_each_from_its_own_disk_and_then_skip_together(quick, store):
    words = ("model=toy_mlp", "nodes=2", "threads=1", "recipe.epochs=3", "target=none", *OFTEN)
    words += ("framework.trainer=tests.resume.trainers:Lightning", "energy.idle_s=0", "resume=true")

    def on_both(**variables):
        address, started = f"launcher.address=127.0.0.1:{_free_ports(1)[0]}", []
        for node in range(2):
            (own := Path(f"node{node}").resolve()).mkdir(exist_ok=True)
            place = {"TMPDIR": str(own), "SUITE_CHECKPOINTS": str(own / "kept"), **variables}
            command = [sys.executable, "-m", "suite", *words, address, f"launcher.node_rank={node}"]
            pipe = {"stdout": subprocess.PIPE, "env": os.environ | place}
            started.append(subprocess.Popen([*command, "--json"], **pipe))
        return started

    def outcome():
        first, second = (json.loads(node.communicate(timeout=600)[0]) for node in on_both())
        assert first == second
        return first[0]

    nodes = on_both(STALL_AT="30")
    wait_for(lambda: Path("stalled").exists() or any(node.poll() is not None for node in nodes))
    for node in nodes:
        node.kill()
        node.communicate()
    assert [len(list(Path(f"node{n}").rglob("*.npz"))) for n in range(2)] == [1, 1]
    result = outcome()
    assert (result["status"], "resumed" in codes(result)) == ("ok", True)
    assert result["metrics"]["energy_kwh"] > 0
    assert not list(Path().glob("node*/kept/*"))
    assert outcome()["run_id"] == result["run_id"]
    assert [stored.status for stored in store.results()] == ["killed", "ok"]
