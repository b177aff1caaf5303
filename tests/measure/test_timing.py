"""The real recorder and summarizer, over a fake device and a fake clock."""

import math
import random

import pytest

from suite.analysis.explain import explain
from suite.core.errors import Unsupported
from suite.core.events import of_kind
from tests.support.fake_trainer import FakeTrainer, record
from tests.support.specs import pretend_spec

THROUGHPUT = ("protocol=throughput", "batch_size=32")


@pytest.fixture
def run(tmp_path):
    def trial(*overrides, train_samples=100_000, **behaviour):
        trainer = FakeTrainer(**behaviour)
        result, events = record(
            pretend_spec(*overrides, train_samples=train_samples), trainer, tmp_path
        )
        result.trainer, result.events = trainer, events
        return result

    return trial


def test_warm_up_is_found_and_shown_apart(run):
    result = run(*THROUGHPUT, step_s=[5, 5, 5, 0.1])
    assert result.metrics["throughput"] == pytest.approx(320)
    assert result.metrics["warmup_s"] == pytest.approx(15)
    assert (result.observed["stopped_by"], result.warnings) == ("settled", [])
    assert result.metrics["train_s"] == pytest.approx(25, abs=1.2)


def test_a_long_gradual_warm_up_is_left_out(run):
    result = run(*THROUGHPUT, step_s=[0.3 - 0.002 * step for step in range(101)])
    assert result.metrics["throughput"] == pytest.approx(320, rel=0.02)
    assert result.metrics["warmup_s"] > 18


def test_a_rate_that_never_settles_stops_at_the_cap_and_says_so(run):
    noise = random.Random(0)
    result = run(*THROUGHPUT, "max_time=30", step_s=[noise.uniform(0.5, 2) for _ in range(99)])
    assert result.status == "ok"
    assert 30 <= result.metrics["train_s"] < 33
    assert result.has_warning("unsettled")


def test_queued_device_work_is_inside_the_window_without_a_sync_per_step(run):
    result = run(*THROUGHPUT, "max_time=500", step_s=1.0, asynchronous=True)
    assert result.metrics["throughput"] == pytest.approx(32)
    assert result.trainer.syncs < len(result.trainer.rates) / 10
    assert result.metrics["data_wait_share"] == 0


def test_evaluation_follows_samples_and_does_not_change_the_rate(run):
    overrides = ("batch_size=32", "accumulate=2", "recipe.epochs=8", "target=none")
    result = run(*overrides, train_samples=100, eval_s=50)
    assert result.observed["samples_trained"] == 800
    assert [event["step"] for event in of_kind(result.events, "evaluation")] == [
        4,
        7,
        10,
        13,
        16,
        19,
        22,
        25,
    ]
    assert result.metrics["throughput"] == pytest.approx(320)
    assert result.status == "ok"


def test_a_target_of_zero_is_not_met_before_training(run):
    result = run("batch_size=32", "target=0", train_samples=100)
    assert result.metrics["train_time_to_accuracy_s"] == pytest.approx(0.4)


def test_compiling_is_off_the_clock_and_evaluation_is_on_it(run):
    result = run("batch_size=10", train_samples=1000, compile_s=2, eval_s=3, qualities=0.98)
    parts = ("compile_s", "train_time_to_accuracy_s", "eval_s", "time_to_accuracy_s")
    assert [result.metrics[part] for part in parts] == pytest.approx([2, 10, 3, 13])
    assert result.observed["eval_every_samples"] == 1000


def test_lower_qualities_are_timed_even_when_the_target_is_missed(run):
    result = run(
        "batch_size=10", "recipe.epochs=3", train_samples=100, qualities=[0.55, 0.75, 0.72]
    )
    assert (result.status, result.metrics["quality"]) == ("target_missed", 0.75)
    times = {
        name: round(value, 6)
        for name, value in result.metrics.items()
        if name.startswith("time_to")
    }
    assert times == {
        "time_to_quality_50_s": 1,
        "time_to_quality_60_s": 2,
        "time_to_quality_70_s": 2,
    }


def test_max_time_ends_a_full_run_with_an_evaluation(run):
    result = run("max_time=5")
    assert (result.status, result.metrics["quality"]) == ("target_missed", 0.5)
    assert result.has_warning("time_capped")


def test_slowing_halfway_is_drift(run):
    result = run(*THROUGHPUT, "protocol.min_time_s=30", "max_time=30", step_s=[0.1] * 150 + [0.12])
    assert "fell by 17%" in next(w.message for w in result.warnings if w.code == "drift")


def test_a_slow_start_is_flagged_where_it_lengthens_the_clock(run):
    overrides = ("batch_size=10", "recipe.epochs=1", "target=none")
    assert run(*overrides, train_samples=10_000, step_s=[0.2] * 250 + [0.1]).has_warning("drift")
    assert not run(*overrides, train_samples=10_000, step_s=[1, 0.1]).has_warning("drift")


def test_a_slow_loader_is_input_bound(run):
    result = run(*THROUGHPUT, step_s=0.02, load_s=0.08)
    assert result.metrics["data_wait_share"] == pytest.approx(0.8)
    assert result.metrics["throughput"] == pytest.approx(320)
    assert result.has_warning("input_bound")
    explanation = explain(result)
    assert explanation.verdict == "input-bound"
    assert explanation.seconds["data wait"] == pytest.approx(4 * explanation.seconds["compute"])


def test_waiting_while_the_device_still_works_is_not_data_wait(tmp_path):
    class Overlapped(FakeTrainer):
        """The batch arrives just as the device runs out of work."""

        def ready(self):
            return False

        def busy(self):
            self._drain()
            return False

    spec = pretend_spec(*THROUGHPUT)
    result, _ = record(spec, Overlapped(asynchronous=True), tmp_path)
    assert result.metrics["data_wait_share"] == 0


@pytest.mark.parametrize("loss", [math.nan, math.inf, 1e9])
def test_a_bad_loss_at_step_5_is_diverged_and_unranked(run, loss):
    result = run(*THROUGHPUT, losses=[1, 1, 1, 1, loss, 1])
    assert result.status == "diverged"
    assert result.why_unranked
    assert len(result.trainer.rates) <= 11


def test_quality_stuck_at_chance_is_flagged_and_unranked(run):
    stuck, learning = (run("recipe.epochs=2", train_samples=640, qualities=q) for q in (0.105, 0.3))
    assert stuck.has_warning("at_chance")
    assert stuck.why_unranked
    assert learning.why_unranked is None


def test_smoke_and_profiled_runs_are_never_ranked(run):
    smoke = run("protocol=smoke")
    assert (smoke.status, len(smoke.trainer.rates)) == ("ok", 3)
    assert "quality" not in smoke.metrics
    assert smoke.why_unranked
    assert run(*THROUGHPUT, "profile=true").why_unranked


@pytest.mark.parametrize(
    ("precision", "observed"),
    [("fp16", {"compute_dtype": "bfloat16"}), ("fp32", {"tf32": {"conv": True}}), ("tf32", {})],
)
def test_a_precision_that_the_framework_replaces_is_unsupported(run, precision, observed):
    with pytest.raises(Unsupported, match=f"precision={precision}"):
        run(f"precision={precision}", observed=observed)


def test_mfu_is_against_the_measured_peak_when_none_is_listed(run):
    result = run(*THROUGHPUT)
    assert result.observed["peak_source"] == "measured matmul"
    assert result.metrics["mfu"] == pytest.approx(320 * 1e9 / 1e12, rel=1e-3)
    assert explain(result).verdict == "compute-bound"


@pytest.mark.parametrize(
    ("behaviour", "reason"),
    [
        ({"observed": {"params": 5035, "trainable_params": 5035}}, "5,035 parameters"),
        ({"observed": {"trainable_params": 12_810}}, "only 12,810"),
        ({"train_samples": 1437}, "1,437 samples"),
    ],
)
def test_toy_workloads_are_called_out(run, behaviour, reason):
    (warning,) = run(*THROUGHPUT, **behaviour).warnings
    assert warning.code == "toy_workload"
    assert reason in warning.message
