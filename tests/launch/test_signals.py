"""The real command is stopped or killed in the middle of a sweep's first trial."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from suite.core import stopping
from suite.launch import trial
from tests.launch.troubled_trainer import SWEEP, processes_at_the_mishap, wait_until_gone


@pytest.fixture
def hung_sweep(quick, monkeypatch):
    """Gives the supervisor and its worker's id. Afterwards, all that it started must be gone."""
    monkeypatch.setenv("MISHAP", "hangs_with_the_interpreters_lock")

    @contextmanager
    def start(**streams):
        command = [sys.executable, "-m", "suite", *SWEEP]
        streams = streams or {"stderr": subprocess.PIPE}
        with subprocess.Popen(command, text=True, process_group=0, **streams) as supervisor:
            try:
                worker, loader = processes_at_the_mishap()
                family = [p.pid for p in psutil.Process(supervisor.pid).children(recursive=True)]
                assert {worker, loader} <= set(family)
                yield supervisor, worker
                supervisor.wait(120)
                wait_until_gone(family)
                assert not list(Path("tmp").glob("suite-trial-*"))
            finally:
                supervisor.kill()

    return start


def check_one_killed_trial(store):
    (result,) = store.results()
    assert (result.seed, result.status, result.completed) == (1, "killed", False)
    assert len(store.curve(result.run_id, "train/loss")) == 2
    assert result.metrics["throughput"] > 0
    assert json.loads(store.artifact_text(result.run_id, "result.json"))["status"] == "killed"
    for run_id in (result.run_id, result.sweep_id):
        assert store.client.get_run(run_id).info.status == "KILLED"
    assert not list(Path("mlruns").glob("*.pending"))
    return result


@pytest.mark.parametrize(
    "number",
    [signal.SIGINT, pytest.param(signal.SIGTERM, marks=pytest.mark.system)],
    ids=lambda number: number.name,
)
def test_a_signal_keeps_what_was_measured_and_stops_the_sweep(hung_sweep, store, number):
    with hung_sweep() as (supervisor, worker):
        os.killpg(supervisor.pid, number)  # as a terminal does
        if number == signal.SIGTERM:  # a machine that shuts down tells every process
            with suppress(ProcessLookupError):
                os.kill(worker, number)
        errors = supervisor.stderr.read()
    assert (supervisor.returncode, "Traceback" in errors) == (1, False)
    assert "stopped after 1 of 2 trials" in errors
    check_one_killed_trial(store)


@pytest.mark.system
def test_a_terminal_that_closes_loses_nothing(hung_sweep, store):
    ours, theirs = os.openpty()
    with hung_sweep(stdout=theirs, stderr=theirs) as (supervisor, _):
        os.close(theirs)
        os.close(ours)
        supervisor.send_signal(signal.SIGHUP)
    assert supervisor.returncode != 0
    check_one_killed_trial(store)


@pytest.mark.system
def test_a_sweep_goes_on_when_its_messages_cannot_be_written(quick, store):
    command = [sys.executable, "-m", "suite", *quick, "protocol=smoke", "-m", "seed=1,2"]
    with open("/dev/full", "w") as log:
        subprocess.run(command, stderr=log, check=True)
    assert [result.status for result in store.results()] == ["ok", "ok"]


@pytest.mark.parametrize("worker_too", [False, pytest.param(True, marks=pytest.mark.system)])
def test_after_sigkill_no_worker_runs_on_and_the_next_command_corrects_the_status(
    hung_sweep, suite, store, worker_too
):
    with hung_sweep() as (supervisor, worker):
        assert [run["status"] for run in json.loads(suite("runs", "--json")[1])] == ["running"]
        supervisor.send_signal(signal.SIGSTOP)  # so that it sees nothing of its worker's end
        if worker_too:
            os.kill(worker, signal.SIGKILL)
        supervisor.kill()
    assert [result.status for result in store.results()] == ["running"]
    status, output, errors = suite("runs", "--json")
    assert (status, [run["status"] for run in json.loads(output)]) == (0, ["killed"])
    assert "Stored 1 result(s)" in errors
    assert check_one_killed_trial(store).observed["recovered"]
    assert suite("runs")[2] == ""


def test_a_second_ctrl_c_while_a_finished_trial_is_summed_up_loses_nothing(
    suite, quick, store, monkeypatch
):
    def impatient(*_):
        for _ in range(2):
            stopping._on_signal()

    monkeypatch.setattr(stopping, "_requests", 0)
    monkeypatch.setattr(trial, "conclude_trial", impatient)
    assert suite(*quick, "protocol=smoke")[0] == 1
    (result,) = store.results()
    assert (result.status, result.observed["recovered"]) == ("ok", True)
