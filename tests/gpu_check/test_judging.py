"""What the cases make of a GPU's figures. The product's answers and nvidia-smi are fakes."""

import json
import os
import sys
import time
import zipfile
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from acceptance import power, workloads
from acceptance.bench import Bench
from acceptance.cases import features, headline, races
from acceptance.machine import Machine
from acceptance.published import goal_rate, published_rate
from acceptance.stages import STAGES
from acceptance.verdicts import Failed, Missed, Skipped, Unsure, Verdict

from suite.config.request import read_request

H100 = Machine("NVIDIA H100 80GB HBM3", "cuda", 2, 79.2, 9, "GPU-1234")
CONTENDED = [{"code": "contended", "message": "Another process was on the GPU."}]


def result(warnings=(), observed=None, **changes):
    metrics = {
        **{"throughput": 3600, "quality": 0.99, "eval_samples": 3925, "energy_kwh": 0.02},
        **{"data_wait_share": 0, "compile_s": 70, "peak_memory_gb": 5},
        "accelerator_energy_kwh": 36_000 / 3.6e6,
    }
    labels = {
        **{"status": "ok", "reason": None, "hw": "h100", "run_id": "1", "model": "resnet50"},
        **{"precision": "fp16", "compile": True, "feed": "decoded", "batch_size": 128},
        "tuning": None,
    }
    return {
        **{name: changes.get(name, value) for name, value in labels.items()},
        "metrics": {name: changes.get(name, value) for name, value in metrics.items()},
        "observed": {
            **{"compute_dtype": "float16", "energy_method": {"gpu": "measured"}},
            **(observed or {}),
        },
        "warnings": list(warnings),
    }


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """An H100 without nvidia-smi. A test sets `bench.python` to answer for the product."""
    monkeypatch.setattr(workloads, "write_images", lambda folder, *_: folder)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    bench = Bench(H100, tmp_path, "test")
    bench.begin("case", 600)
    return bench


def answer(bench, trial, *, bare=None, plan_gb=None):
    def python(*arguments):
        if "plan" in arguments:
            return {"cells": [{"memory_gb": plan_gb, "fits": True, "reason": None}]}
        return bare if arguments[0].endswith("bare_loop.py") else [trial]

    bench.python = python


def smi_line(unix_time, watts):
    return f"{datetime.fromtimestamp(unix_time, UTC):%Y/%m/%d %H:%M:%S.%f}"[:-3] + f", {watts}\n"


@pytest.mark.parametrize(
    ("name", "published", "goal"),
    [
        ("NVIDIA H100 80GB HBM3", 2790, 3500),
        ("NVIDIA H100 PCIe", 1866, None),
        ("NVIDIA H200", 3079, None),
        ("NVIDIA A100-SXM4-80GB", 1582, None),
        ("GeForce RTX 3090", 905, None),
        *((other, None, None) for other in ("NVIDIA H100 NVL", "NVIDIA H200 NVL", "Tesla T4")),
        ("NVIDIA A100-PCIE-40GB", None, None),
        ("NVIDIA GeForce RTX 3090 Ti", None, None),
        ("NVIDIA H100 80GB HBM3 MIG 1g.10gb", None, None),
    ],
)
def test_a_card_is_held_only_to_its_own_rates(name, published, goal):
    assert (published_rate(name) or [None])[-1] == published
    assert goal_rate(name) == goal


@pytest.mark.parametrize(
    ("check", "trial", "others", "verdict", "text"),
    [
        (headline.headline, result(), {}, None, "3,600 images/s"),
        (headline.headline, result(compile=False), {}, Failed, "not compiled"),
        (headline.headline, result(feed="jpeg"), {}, Failed, "feed was jpeg"),
        (headline.headline, result(eval_samples=3968), {}, Failed, "3968 of 3925"),
        (headline.headline, result(quality=0.1), {}, Failed, "did not learn"),
        (headline.headline, result(energy_kwh=None), {}, Failed, "no energy"),
        (headline.headline, result(hw="cpu"), {}, Failed, "on the CPU"),
        (headline.headline, result(status="diverged", reason="NaN"), {}, Failed, "diverged: NaN"),
        (headline.headline, result(observed={"compute_dtype": "float32"}), {}, Failed, "float32"),
        (headline.goal, result(throughput=3500), {}, None, "goal is 3,500"),
        (headline.goal, result(throughput=3499), {}, Missed, "3,499"),
        (headline.goal, result(CONTENDED), {}, Unsure, "Another process"),
        (headline.published, result(), {}, None, "1.29 times the 2,790"),
        (headline.published, result(throughput=2000), {}, Missed, "0.72 times"),
        (headline.published, result(throughput=9000), {}, Missed, "3.23 times"),
        (headline.bare_loop, result(), {"bare": 3700}, None, "0.973"),
        (headline.bare_loop, result(), {"bare": 3720}, Missed, "0.968"),
        (headline.plan_memory, result(), {"plan_gb": 5.9}, None, "5.90 GB planned"),
        (headline.plan_memory, result(), {"plan_gb": 3.9}, Missed, "within 20%"),
        (headline.energy, result(), {}, Skipped, "nvidia-smi"),
    ],
)
def test_the_headline_is_judged(bench, check, trial, others, verdict, text):
    answer(bench, trial, **others)
    if verdict:
        with pytest.raises(verdict, match=text):
            check(bench)
    else:
        assert text in check(bench)


def test_a_card_without_a_goal_does_not_pass_it(bench):
    bench.machine = replace(H100, name="Tesla T4")
    for check in (headline.goal, headline.published):
        with pytest.raises(Skipped, match="Tesla T4"):
            check(bench)


def test_power_is_integrated_between_any_two_times():
    ramp = [(float(second), 100.0 + 10 * second) for second in range(11)]
    assert power.joules(ramp, 0, 10) == pytest.approx(1500)
    assert power.joules(ramp, 2.5, 4.25) == pytest.approx(1.75 * 133.75)
    with pytest.raises(Unsure, match="do not cover"):
        power.joules(ramp, 2, 10.5)
    with pytest.raises(Unsure, match="no reading for 5 s"):
        power.joules([*ramp[:3], *ramp[7:]], 1, 9)


def test_only_whole_readings_count():
    text = "2026/01/02 03:04:05.250, 612.50\n2026/01/02 03:04:05.380, [N/A]\nNo devices\n"
    moment = datetime(2026, 1, 2, 3, 4, 5, 250_000, UTC).timestamp()
    assert power.readings_in(text + "2026/01/02 03:04:05.510, 6") == [(moment, 612.5)]


@pytest.mark.parametrize(
    ("watts", "verdict", "text"),
    [
        (590, None, r"+1.7%"),
        (575, Missed, r"\+4.3%"),
        (625, Missed, "-4.0%"),
        ("[N/A]", Skipped, "no power"),
    ],
)
def test_energy_is_compared_over_the_trials_own_clock(bench, tmp_path, watts, verdict, text):
    """The trial took 36,000 J in a minute. Before and after it, the card idled at 70 W."""
    start, monotonic_start = time.time() - 100, time.perf_counter() - 100
    idle = watts if isinstance(watts, str) else 70
    lines = [smi_line(start + n / 2, watts if -2 <= n <= 122 else idle) for n in range(-40, 160)]
    started = tmp_path / "started.json"
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/nvidia-smi").write_text(
        f"#!{sys.executable}\n"
        "import json, os, signal, sys\n"
        "signal.signal(signal.SIGINT, signal.SIG_DFL)\n"
        f"print({''.join(lines)!r}, end='', flush=True)\n"
        f"with open('{started}.new', 'w') as file:\n"
        "    json.dump([os.getpid(), os.environ['TZ'], *sys.argv[1:]], file)\n"
        f"os.rename('{started}.new', '{started}')\n"
        "signal.pause()\n"
    )
    (tmp_path / "bin/nvidia-smi").chmod(0o755)
    spans = [("compiled", -15, -5), ("window", 0, 50), ("evaluation", 50, 60)]
    events = [
        {"event": kind, "start": monotonic_start + a, "end": monotonic_start + b + 0.001}
        for kind, a, b in spans
    ]

    def python(*arguments):
        if "export" in arguments:
            with zipfile.ZipFile(arguments[3], "w") as bundle:
                bundle.writestr("runs/0/artifacts/events.jsonl", "\n".join(map(json.dumps, events)))
        while not started.exists():
            time.sleep(0.01)
        return [result()]

    bench.python = python
    if verdict:
        with pytest.raises(verdict, match=text):
            headline.energy(bench)
    else:
        assert text in headline.energy(bench)
    pid, zone, *arguments = json.loads(started.read_text())
    assert (zone, arguments[0]) == ("UTC", "--id=GPU-1234")
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


@pytest.mark.parametrize(
    ("changed", "text"),
    [
        ([110, 112], "the option wins: 1.10"),
        ([90, 92], "the default wins: 0.90"),
        ([103, 104], "no clear difference"),
        ([99, 140], "no clear difference"),
    ],
)
def test_a_race_has_a_winner_only_when_every_trial_agrees(changed, text):
    assert text in races.outcome(changed, [100, 102])


def test_races_take_turns_and_share_the_default(bench):
    ran = []

    def python(*arguments):
        option = next((word for word in arguments if word.startswith("tuning.")), None)
        ran.append(option)
        return [result(tuning=option, throughput=4000 if option else 3600)]

    bench.python = python
    first, second = "tuning.numa=true", "tuning.copy_stream=true"
    for option in (first, second):
        assert "the option wins: 1.11" in races.race(bench, option, races.jpeg_files)
    assert ran == [first, None, None, first, second, second]


@pytest.mark.parametrize(
    ("option", "trial", "verdict", "text"),
    [
        ("tuning.numa=true", result(status="unsupported", reason="one node"), Skipped, "one node"),
        ("tuning.cuda_graphs=true", result(status="unsupported", reason="none"), Failed, "none"),
        ("tuning.copy_stream=true", result(), Failed, "does not record"),
        ("tuning.jpeg_route=device", result(observed={"jpeg_fallback": "x"}), Failed, "host"),
    ],
)
def test_an_option_that_did_not_run_is_no_pass(bench, option, trial, verdict, text):
    answer(bench, trial)
    with pytest.raises(verdict, match=text):
        races.race(bench, option, races.jpeg_files)


@pytest.mark.parametrize(
    ("option", "error", "verdict"),
    [
        ("tuning.numa=true", "tuning.numa cannot take effect", Skipped),
        ("tuning.numa=true", "The data is missing", Failed),
        ("tuning.cuda_graphs=true", "tuning.cuda_graphs=true needs a GPU", Failed),
    ],
)
def test_a_refusal_skips_only_an_option_that_the_machine_may_lack(bench, option, error, verdict):
    def python(*_):
        raise Failed(f"exit status 2: suite: {error}")

    bench.python = python
    with pytest.raises(verdict, match=error):
        races.race(bench, option, races.jpeg_files)


def test_tf32_left_on_fails_fp32(bench):
    switches = {"matmul": False, "conv": True}
    observed = {"compute_dtype": "float32", "tf32": switches, "loss_scaling": False}
    answer(bench, result(precision="fp32", observed=observed))
    with pytest.raises(Failed, match="TF32"):
        features.precision(bench, "fp32")


def test_the_product_accepts_every_trial_at_a_gpus_size(bench):
    """A rehearsal types other keys, so a wrong one would first show on the GPU."""
    typed = {}

    def started(*arguments):
        words = [word for word in arguments if "=" in word]
        typed[tuple(words)] = None
        raise Failed("not started")

    bench.started = started
    cases = [case for cases in STAGES.values() for case in cases]
    for case in cases:
        with suppress(Verdict):
            case.check(bench)
    assert len({case.name for case in cases} | set(STAGES)) == len(cases) + len(STAGES)
    models = {read_request(list(words)).trials[0].spec.model.name for words in typed}
    assert models == {case.name for stage in STAGES if "models" in stage for case in STAGES[stage]}
