"""`suite explain` on results that lack some or all of their timings."""

from dataclasses import replace

import pytest

from suite.commands import explain
from suite.core.errors import Refusal
from suite.core.result import Caveat
from tests.support.fake_trainer import FakeTrainer, record
from tests.support.specs import pretend_spec


@pytest.fixture
def whole(tmp_path):
    spec = pretend_spec("recipe.epochs=2", train_samples=640)
    return replace(record(spec, FakeTrainer(), tmp_path)[0], run_id="a" * 32)


@pytest.fixture
def shown(monkeypatch, capsys):
    def shown(result):
        monkeypatch.setattr(explain, "stored_results", lambda *_: [result])
        assert explain.main([]) == 0
        return capsys.readouterr().out

    return shown


@pytest.mark.parametrize(
    ("labels", "why"),
    [
        ({"source": "published", "status": "ok"}, "it is a published result."),
        ({"status": "ok"}, "it was stored without them."),
        ({"status": "running", "reason": None}, "its status is running."),
        ({"status": "killed", "reason": "A signal."}, "its status is killed. A signal."),
        ({"status": "unsupported", "reason": "No GPU."}, "its status is unsupported. No GPU."),
    ],
)
@pytest.mark.parametrize("metrics", [{}, {"throughput": 5.0}])
def test_a_run_without_timings_is_refused_with_the_cause(whole, shown, labels, why, metrics):
    with pytest.raises(Refusal, match=f"has no timings: {why} List other runs"):
        shown(replace(whole, **labels, metrics=metrics, observed={}))


def test_only_a_missing_time_or_rate_keeps_a_run_from_being_explained(whole, shown):
    refused = set()
    for name in whole.metrics:
        others = {key: value for key, value in whole.metrics.items() if key != name}
        try:
            assert "Verdict" in shown(replace(whole, metrics=others, observed={}))
        except Refusal:
            refused.add(name)
    phases = {f"{phase}_s" for phase in ("startup", "compile", "calibration", "warmup", "train")}
    assert refused == {*phases, "data_wait_s", "data_wait_share", "throughput"}


def test_a_run_of_no_length_is_refused(whole, shown):
    with pytest.raises(Refusal):
        shown(replace(whole, metrics={**dict.fromkeys(whole.metrics, 0.0), "throughput": 5.0}))


def test_a_run_that_was_killed_in_training_is_explained_with_its_cause(whole, shown):
    text = shown(replace(whole, status="killed", reason="Stopped by a signal."))
    assert all(words in text for words in (": killed", "Stopped by a signal.", "data wait"))


def test_advice_fits_the_framework_and_doubts_a_shared_machine(whole, shown):
    whole.observed["native_precisions"] = ["fp32", "bf16"]
    assert "precision=bf16" in shown(whole)
    assert "precision=bf16" not in shown(replace(whole, framework="slide"))
    assert "quiet machine" not in shown(whole)
    assert "quiet machine" in shown(replace(whole, warnings=[Caveat("contended", "")]))


def test_only_a_toy_is_told_to_be_larger(whole, shown):
    whole.metrics.update(device_utilisation=0.2, flops_per_sample=212e9)
    text = shown(replace(whole, warnings=[]))
    assert ("212 GFLOP" in text, "larger model" in text) == (True, False)
    assert "larger model" in shown(replace(whole, warnings=[Caveat("toy_workload", "")]))


def test_a_measured_script_is_explained_without_keys_that_it_cannot_take(whole, shown):
    metrics = {"throughput": 10, "command_s": 14, "train_s": 5, "warmup_s": 0.4}
    whole = replace(whole, command="python -m suite measure seed=0 -- python train.py")
    script = replace(whole, metrics=metrics | {"data_wait_s": 2, "data_wait_share": 0.4})
    assert explain.explain(script).seconds == {
        "data wait": 2,
        "compute": 3,
        "rest of the command": 9,
    }
    text = shown(replace(script, warnings=[]))
    assert "input-bound" in text
    assert "data loader more workers" in text
    assert "=" not in text
    with pytest.raises(Refusal, match="only in PyTorch's DataLoader"):
        shown(replace(whole, metrics=metrics))


def test_a_run_that_often_waits_is_never_called_compute_bound(whole):
    brief = {"throughput": 1e6, "data_wait_share": 0.34, "mfu": 0.5, "device_utilisation": 0.71}
    found = explain.explain(replace(whole, metrics=whole.metrics | brief))
    assert (found.verdict, "34%" in found.because) == ("overhead-bound", True)
