"""The real recorder, checkpoints and summarizer, over a fake device, meter and clock."""

import errno
import io
import json
import os
import pickle
import shutil
import signal
import zipfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from suite.analysis.explain import explain
from suite.core.errors import Lost
from suite.core.events import EventWriter, of_kind, read_events
from suite.core.units import duration
from suite.launch.progress import Progress
from suite.measure import history
from suite.measure.meter import Meter
from suite.measure.recorder import Recorder
from suite.summary.mllog import mllog_text
from suite.summary.summarize import summarize
from tests.measure.test_energy import ScriptedProbe, joules
from tests.support.fake_trainer import FakeClock, FakeTrainer
from tests.support.specs import CPU, pretend_spec

TRAINING_W, SAVING_W, SAVING_S = 200, 1000, 7
# 3 epochs of 100 steps of 0.125 s, each with 2 s of evaluation; the target comes with the third.
WORDS = ("batch_size=10", "recipe.epochs=4", "recipe.schedule=plateau", "target=0.9")
CLOCK_S = 3 * (12.5 + 2)


class Killed(BaseException):
    pass


class Learner(FakeTrainer):
    """Its weight adds up every step's number, so it shows any that is missed or repeated."""

    dies_at, warm_up_s, is_saving = None, 0, False
    sigterm_at = None  # "step" or "evaluation", and the step

    def reset(self):
        self.weight = np.zeros(2)

    def train_feed(self, first_step=0):
        self.next_step = first_step
        return self

    def __next__(self):
        if self.next_step == self.dies_at:
            raise Killed
        if self.sigterm_at == ("step", self.next_step + 1):
            signal.raise_signal(signal.SIGTERM)
        self.clock.advance(self.warm_up_s)
        self.weight += self.next_step
        self.next_step, self.warm_up_s = self.next_step + 1, 0
        return "real"

    def eval_batches(self):
        if self.sigterm_at == ("evaluation", self.next_step):
            signal.raise_signal(signal.SIGTERM)
            yield "real"
            raise AssertionError("the evaluation went on")
        yield "real"

    def score(self, outputs):
        return {100: 0.5, 300: 0.95}.get(self.next_step, 0.4), 101

    def state(self):
        self.is_saving = True
        self.clock.advance(SAVING_S)
        return {"weight": self.weight}

    def restore(self, state):
        self.weight = state["weight"].reshape(2)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "checkpoints"


@pytest.fixture
def part(tmp_path, folder, monkeypatch):
    """One run of the trial, on a machine that has just booted."""
    date = [1.8e9]

    def run(*words, dies_at=None, boot_s=1000.0, gap_s=3600, method="measured", **changes):
        clock = FakeClock(boot_s)
        date[0] += gap_s
        monkeypatch.setattr("time.time", lambda: date[0] + clock() - boot_s)
        trainer = Learner(clock, step_s=0.125, eval_s=2)
        trainer.dies_at, trainer.warm_up_s = dies_at, changes.pop("warm_up_s", 0)
        trainer.sigterm_at = changes.pop("sigterm_at", None)
        settings = {"checkpoint_dir": str(folder), "checkpoint_every_s": 5, "resume": True}
        spec = pretend_spec(*WORDS, *words, train_samples=1000, **settings | changes)
        events = EventWriter(tmp_path / "events.jsonl", clock)
        events.path.unlink(missing_ok=True)
        for kind in ("started", "ready", "building"):
            events.emit(kind)

        def watts(_now):
            was_saving, trainer.is_saving = trainer.is_saving, False
            return SAVING_W if was_saving else TRAINING_W

        probes = [ScriptedProbe(watts, method=method)]
        meter = Meter(spec, probes, events, os.getpid())
        meter.sample()
        try:
            Recorder(spec, trainer, events, meter.sample).run()
        except (Killed, Lost):
            meter.sample()
            events.emit("exited", returncode=-9)
        date[0] += clock() - boot_s
        logged = read_events(events.path)
        result, result.curves = summarize(spec, logged)
        result.spec, result.trainer, result.events = spec, trainer, logged
        return result

    return run


def assert_measured_as_unbroken(result):
    expected = {
        "time_to_accuracy_s": CLOCK_S,
        "train_time_to_accuracy_s": 37.5,
        "samples_to_accuracy": 3000,
        "eval_s": 6,
        "throughput": 80,
        "avg_power_w": TRAINING_W,
        "samples_per_joule": 80 / TRAINING_W,
    }
    assert result.status == "ok"
    assert {name: result.metrics[name] for name in expected} == pytest.approx(expected, rel=1e-5)
    for metric in ("energy_kwh", "energy_to_accuracy_kwh"):
        assert joules(result, metric) == pytest.approx(CLOCK_S * TRAINING_W, rel=1e-5)
    elapsed_s = [value for *_, value in result.curves["eval/elapsed_s"]]
    assert elapsed_s == pytest.approx([14.5, 29, CLOCK_S], rel=1e-5)
    assert {round(value) for *_, value in result.curves["system/power_w"]} == {TRAINING_W}
    assert result.trainer.weight[0] == sum(range(300))


def message(result, code):
    return next(warning.message for warning in result.warnings if warning.code == code)


@pytest.mark.parametrize("moment", [("step", 153), ("evaluation", 200), ("evaluation", 300)])
def test_sigterm_loses_no_step_and_an_evaluation_that_it_cuts_short_is_made_up(part, moment):
    before = signal.getsignal(signal.SIGTERM)
    stopped = part(sigterm_at=moment, checkpoint_every_s=600)
    assert (stopped.status, signal.getsignal(signal.SIGTERM)) == ("killed", before)
    result = part()
    assert result.observed["resumed_at_steps"] == [moment[1]]
    assert_measured_as_unbroken(result)
    assert "run_stop" in mllog_text(result.spec, result.events)


def test_checkpoints_have_their_own_time_and_are_in_no_other_figure(part, folder):
    result = part()
    assert_measured_as_unbroken(result)
    saved = of_kind(result.events, "checkpoint")
    assert len(saved) == 8
    assert result.metrics["checkpoint_s"] == explain(result).seconds["checkpoints"] == 8 * SAVING_S
    assert not result.has_warning("resumed")
    assert len(list(folder.iterdir())) == 1


@pytest.mark.parametrize("words", [{"checkpoint_every_s": None}, {"checkpoint_every_s": 600}])
def test_a_short_trial_or_null_writes_none(part, folder, words):
    assert "checkpoint_s" not in part(**words).metrics
    assert not folder.exists()


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    deaths=st.lists(st.integers(45, 299), min_size=1, max_size=3).map(sorted),
    boot_s=st.sampled_from([5.0, 1000.0, 1e6]),
    gap_s=st.sampled_from([0, 86400, -86400]),
)
def test_the_parts_join_without_the_gaps_or_the_lost_work(
    part, folder, monkeypatch, deaths, boot_s, gap_s
):
    monkeypatch.setattr(history, "_EVENTS_PER_LINE", 7)
    shutil.rmtree(folder, ignore_errors=True)
    for step in deaths:
        assert part(dies_at=step).status == "killed"
    result = part(boot_s=boot_s, gap_s=gap_s)
    assert_measured_as_unbroken(result)
    *_, step = result.observed["resumed_at_steps"]
    assert deaths[-1] - 48 <= step <= deaths[-1]
    assert len(result.trainer.rates) == 300 - step
    assert f"{step}" in message(result, "resumed")
    assert result.why_unranked is None


def test_mlperfs_log_of_a_resumed_run_says_so_and_covers_every_part(part):
    part(dies_at=150)
    result = part()
    lines = mllog_text(result.spec, result.events).splitlines()
    entries = [json.loads(line.removeprefix(":::MLLOG ")) for line in lines]
    times_ms, last = [e["time_ms"] for e in entries], {e["key"]: e for e in entries}
    assert times_ms == sorted(times_ms)
    assert times_ms[-1] - last["run_start"]["time_ms"] == pytest.approx(CLOCK_S * 1000, abs=1)
    scored = [e["metadata"]["samples_count"] for e in entries if e["key"] == "eval_accuracy"]
    assert scored == [1000, 2000, 3000]
    assert last["run_stop"]["metadata"]["resumed_at_steps"] == result.observed["resumed_at_steps"]


def test_progress_goes_on_from_the_time_of_the_checkpoint(part, capsys):
    part(dies_at=290)
    result = part()
    with Progress(result.spec) as progress:
        progress.update(result.events)
    trained_s = 0.125 * of_kind(result.events, "window")[0]["step"]
    assert f"  {duration(trained_s + 2 * 2)}: epoch" in capsys.readouterr().err


def test_the_schedule_and_the_best_quality_go_on(part):
    unbroken = part(checkpoint_dir=None)
    part(dies_at=290)
    rates = part().trainer.rates
    assert rates == unbroken.trainer.rates[-len(rates) :]
    assert rates[0] == pytest.approx(unbroken.trainer.rates[150] / 10)


def test_each_part_has_a_warm_up_that_throughput_leaves_out(part):
    part(dies_at=150, warm_up_s=3)
    result = part(warm_up_s=3)
    assert result.metrics["throughput"] == pytest.approx(80)
    assert result.metrics["warmup_s"] == pytest.approx(2 * 3.125)
    assert result.metrics["time_to_accuracy_s"] == pytest.approx(CLOCK_S + 6)


def test_max_time_counts_every_part_and_no_checkpoint(part):
    part("max_time=20", dies_at=130)
    result = part("max_time=20")
    assert result.has_warning("time_capped")
    assert result.metrics["train_s"] == pytest.approx(18.5)


@pytest.mark.parametrize("method", ["estimated", "unknown"])
def test_energy_is_as_sure_as_its_least_sure_part(part, method):
    part(dies_at=60)
    part(dies_at=200, method=method)
    result = part()
    assert (result.energy_label, "energy_kwh" in result.metrics) == (method, method != "unknown")


def test_a_wall_log_is_read_over_every_part(part):
    first = of_kind(part(dies_at=150).events, "clock_started")[0]["unix_time"]
    result = part()
    readings = [(first + second, 500) for second in range(-1, 4000)]
    log = {"event": "wall_log", "readings": readings, "problem": None}
    assert joules(summarize(result.spec, [*result.events, log])[0]) == pytest.approx(500 * CLOCK_S)


def test_each_node_joins_its_own_parts(part):
    part(dies_at=150)
    result = part()
    node = {"event": "node", "t": result.events[-1]["t"], "number": 1, "events": result.events}
    both, _ = summarize(replace(result.spec, nodes=2), [*result.events, node])
    assert joules(both) == pytest.approx(2 * CLOCK_S * TRAINING_W)


def test_without_resume_a_trial_starts_over(part):
    part(dies_at=150)
    result = part(resume=False)
    assert (len(result.trainer.rates), result.has_warning("resumed")) == (300, False)


def rewritten(name, change):
    def damage(path):
        with zipfile.ZipFile(path) as archive:
            members = {member: archive.read(member) for member in archive.namelist()}
        with zipfile.ZipFile(path, "w") as archive:
            for member, content in members.items():
                archive.writestr(member, change(content) if member == name else content)

    return damage


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


class Touches:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def flip_a_weight(path):
    content = bytearray(path.read_bytes())
    content[content.index(b"\x93NUMPY") + 130] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "not a zip file"),
        (lambda path: path.write_bytes(b""), "not a zip file"),
        (lambda path: path.write_bytes(pickle.dumps(Touches())), "not a zip file"),
        (flip_a_weight, "checksum of its trainer/weight.npy"),
        (rewritten("manifest.json", lambda _: json.dumps({"format": 2})), "has format 2"),
        (rewritten("trainer/weight.npy", lambda _: npy(np.zeros(3))), "size 3"),
        (rewritten("trainer/weight.npy", lambda _: npy([Touches()])), "allow_pickle=False"),
    ],
)
def test_a_damaged_checkpoint_is_set_aside_and_runs_no_code(part, folder, damage, cause):
    part(dies_at=150)
    (path,) = folder.iterdir()
    damage(path)
    result = part()
    assert_measured_as_unbroken(result)
    assert cause in message(result, "checkpoint_unused")
    assert (result.has_warning("resumed"), path.with_suffix(".unused").exists()) == (False, True)
    assert not Path("unpickled").exists()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"device": replace(CPU, name="Another CPU")}, "device=Test CPU"),
        ({"request_id": "another"}, "trial=None"),
        ({"accumulate": 2}, "accumulate=1"),
    ],
)
def test_a_foreign_checkpoint_is_not_continued(part, change, cause):
    part(dies_at=150)
    result = part(**change)
    assert cause in message(result, "checkpoint_unused")
    assert len(result.trainer.rates) == 300


def no_space(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize(
    ("name", "fake", "cause"),
    [
        ("shutil.disk_usage", lambda _: SimpleNamespace(free=10**7), "the disk has 0.01 GB free"),
        ("suite.measure.history.copy_log", no_space, "No space left on device"),
    ],
)
def test_a_full_disk_costs_neither_the_trial_nor_its_last_checkpoint(
    part, folder, monkeypatch, name, fake, cause
):
    part(dies_at=150)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    monkeypatch.setattr(name, fake)
    result = part()
    assert_measured_as_unbroken(result)
    assert cause in message(result, "checkpoint_failed")
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_kill_while_writing_leaves_the_checkpoint_before(part, folder, monkeypatch):
    def copy_log(events, start, step, target):
        if step > 100:
            shutil.copytree(folder, "at the kill")
            raise Killed
        whole_copy(events, start, step, target)

    whole_copy = history.copy_log
    with monkeypatch.context() as patch:
        patch.setattr(history, "copy_log", copy_log)
        part()
    shutil.copytree("at the kill", folder, dirs_exist_ok=True)
    assert len(list(folder.iterdir())) == 2
    result = part()
    assert_measured_as_unbroken(result)
    assert not result.has_warning("checkpoint_unused")
    assert result.observed["resumed_at_steps"] == [80]


def test_ranks_start_over_together_when_one_has_lost_its_file(part, monkeypatch):
    def gather(_self, value):
        return [value, ([], []) if type(value) is tuple and type(value[0]) is list else value]

    part(dies_at=150, devices=2)
    monkeypatch.setattr(Learner, "gather", gather)
    result = part(devices=2)
    assert "Not every rank" in message(result, "checkpoint_unused")
    assert len(result.trainer.rates) == 300


def test_an_event_that_follows_a_torn_one_is_replayed(tmp_path):
    copy = io.BytesIO(b'{"event": "sample", "t{"event": "window", "t": 2.0}\n')
    history.replay(copy, EventWriter(log := tmp_path / "replayed.jsonl"))
    assert [each["events"] for each in read_events(log)] == [[{"event": "window", "t": 2.0}]]
