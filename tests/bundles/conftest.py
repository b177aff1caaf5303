import json

import pytest

from suite.core.result import Caveat
from tests.support.results import measured

HOME = "/srv/people/zq_owner"
CURVES = {"eval/quality": [(10, 1_700_000_001.5, 0.5), (20, 1_700_000_002.25, 0.75)]}


@pytest.fixture
def rented(new_store, tmp_path, monkeypatch):
    """A store in A/ with a sweep of two trials, made by a user whose name is all over it."""
    monkeypatch.setenv("HOME", HOME)
    monkeypatch.setenv("USER", "zq_owner")
    store = new_store("A/mlruns")
    (files := tmp_path / "A/files/trace").mkdir(parents=True)
    (files / "steps.bin").write_bytes(bytes(range(256)))
    (files.parent / "spec.json").write_text(json.dumps({"directory": f"{HOME}/.cache/suite"}))
    command = f"python -m suite dataset.path={HOME}/data"
    sweep_id = store.start_sweep("bids", f"sweep {command}", command)
    shared = {"experiment": "bids", "sweep_id": sweep_id, "command": command}
    done = measured(throughput=1234.5, warnings=[Caveat("drift", "It slowed.")], **shared)
    store.add(done, CURVES, files.parent)
    failed = measured(status="failed", reason="No /scratch/zq_owner/x", hw="v100", **shared)
    store.add(failed, None, files.parent)
    store.client.set_tag(done.run_id, "ticket", "PO-7")
    store.attach(sweep_id, files)
    store.describe(sweep_id, f"[Best](#/experiments/77/runs/{done.run_id})")
    store.end_sweep(sweep_id, "failed")
    return store


@pytest.fixture
def bundle(rented, suite, tmp_path):
    status, _, err = suite("export", "a100.zip", "--store", "A/mlruns")
    assert status == 0, err
    return tmp_path / "a100.zip"
