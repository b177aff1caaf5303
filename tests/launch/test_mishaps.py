"""A worker that dies or hangs gives its own cause, and the sweep goes on."""

import json

import pytest

from tests.launch.troubled_trainer import (
    SWEEP,
    TROUBLED,
    Troubled,
    processes_at_the_mishap,
    wait_until_gone,
)


@pytest.fixture(autouse=True)
def no_report(monkeypatch):
    """Its plots take longer than these sweeps."""
    monkeypatch.setattr("suite.commands.train._attach_report", lambda *_: None)


@pytest.fixture
def troubled(suite, quick, store, monkeypatch):
    """Gives the result of the trial that met the mishap."""

    def run(mishap, *words):
        monkeypatch.setenv("MISHAP", mishap)
        status, output, errors = suite(*SWEEP, *words, "--json")
        assert (status, len(json.loads(output))) == (1, 2), errors
        wait_until_gone(processes_at_the_mishap())
        broken, whole = store.results()
        assert (whole.status, broken.reason in errors) == ("ok", True)
        assert len(store.curve(broken.run_id, "train/loss")) == 2
        assert store.client.get_run(broken.run_id).info.status in ("FAILED", "KILLED")
        assert store.client.get_run(broken.sweep_id).info.status == "FAILED"
        return broken

    return run


@pytest.mark.system
@pytest.mark.parametrize(
    ("mishap", "status", "cause"),
    [
        ("is_killed", "killed", "The worker died: Killed"),
        ("exits_as_if_all_were_well", "failed", "status 0 before finishing"),
        ("cannot_allocate", "out_of_memory", "MemoryError"),
    ],
)
def test_a_death_has_its_own_cause(troubled, mishap, status, cause):
    result = troubled(mishap, "accumulate=1")
    assert (result.status, cause in result.reason) == (status, True), result.reason


@pytest.mark.system
def test_a_segfault_is_named_and_leaves_its_stack(troubled, store):
    result = troubled("segfaults")
    assert (result.status, "Segmentation fault" in result.reason) == ("failed", True)
    assert "in segfaults" in store.artifact_text(result.run_id, "worker.log")


@pytest.mark.system
def test_a_large_worker_that_is_killed_has_run_out_of_memory(troubled, monkeypatch):
    monkeypatch.setattr("suite.hardware.cpu.memory_gb", lambda: 0.5)
    words = ("accumulate=1", "memory_limit_gb=9", "energy.sample_s=0.1")
    result = troubled("grows_until_the_kernel_kills_it", *words)
    assert (result.status, "GB of host memory" in result.reason) == ("out_of_memory", True)


@pytest.mark.system
@pytest.mark.parametrize("mishap", ["hangs_with_the_interpreters_lock", "is_suspended"])
def test_the_watchdog_ends_a_hung_trial_and_keeps_its_stack(troubled, store, mishap):
    result = troubled(mishap, "watchdog=2")
    assert (result.status, "The watchdog ended it: idle" in result.reason) == ("failed", True)
    assert f"in {mishap}" in store.artifact_text(result.run_id, "worker.log")


@pytest.mark.system
def test_the_watchdog_ends_a_worker_that_never_gets_its_device(suite, quick, store, monkeypatch):
    monkeypatch.setenv("MISHAP", "hangs_in_the_driver")
    status, _, errors = suite(*TROUBLED, "watchdog=2")
    assert (status, store.results()) == (2, [])
    assert "The watchdog ended it" in errors
    assert "in claim_device" in errors


@pytest.mark.system
def test_both_failures_of_four_cells_are_shown_and_only_they_run_again(suite, quick, store):
    broken = [Troubled.RAISES, Troubled.SEGFAULTS]
    words = ("-m", *quick, "protocol=smoke", f"seed=1,{broken[0]},{broken[1]},2", "resume=true")
    for _ in range(2):
        status, output, _ = suite(*words)
        assert (status, "a broken layer" in output, "Segmentation" in output) == (1, True, True)
    assert [result.seed for result in store.results()] == [1, *broken, 2, *broken]
