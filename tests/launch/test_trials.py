"""The real supervisor, store and worker processes, around a trainer that needs no framework."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
import yaml

from suite.core.events import read_events
from suite.core.result import METRICS
from suite.core.spec import TrialSpec
from suite.hardware.select import cpu_device
from suite.launch.locks import sole_use
from suite.summary.summarize import summarize
from tests.support.fake_trainer import QuickTrainer
from tests.support.gpus import card, install


def trials(suite, *words, status=0):
    exit_status, output, errors = suite(*words, "--json")
    assert exit_status == status, errors
    return json.loads(output)


def test_a_trial_is_stored_with_parameters_curves_and_artifacts(suite, quick, store, tmp_path):
    (printed,) = trials(suite, *quick, "energy.country=DEU", "system=bench one")
    (listed,) = trials(suite, "runs")
    assert listed == {**printed, "started_at": pytest.approx(printed["started_at"], abs=0.01)}
    assert set(METRICS) <= set(listed["metrics"])
    assert listed["metrics"]["co2_kg"] > 0
    assert listed["observed"]["host_cpus"] == os.cpu_count()

    run = store.client.get_run(listed["run_id"])
    assert (run.info.status, run.info.run_name) == (
        "FINISHED",
        "bench one: resnet18 digits lightning cpu fp32 b128 s0",
    )
    assert {
        "model": "resnet18",
        "system": "bench one",
        "compute_dtype": "float32",
    }.items() <= run.data.params.items()
    assert {"throughput", "energy_kwh", "train/loss", "eval/quality"} <= set(run.data.metrics)
    files = Path(store.client.download_artifacts(listed["run_id"], "", str(tmp_path / "tmp")))
    assert yaml.safe_load((files / "config.yaml").read_text())["model"]["id"] == "resnet18"
    assert {"cpu", "memory_gb", "devices", "driver", "libraries", "suite_commit"} <= set(
        json.loads((files / "system.json").read_text())
    )
    assert ":::MLLOG" in (files / "mllog.txt").read_text()
    replayed, _ = summarize(
        TrialSpec.read(files / "spec.json"), read_events(files / "events.jsonl")
    )
    assert replayed.metrics == {
        name: value for name, value in listed["metrics"].items() if value is not None
    }


def test_a_sweep_goes_on_past_failed_and_unsupported_cells(suite, quick, store):
    seeds = f"seed={QuickTrainer.RAISES},{QuickTrainer.SEGFAULTS},1"
    status, output, _ = suite(*quick, "hw=a100,cpu", "-m", seeds, "protocol=smoke")
    results = store.results()
    assert status == 1
    assert [result.status for result in results] == ["unsupported"] * 3 + ["failed", "failed", "ok"]
    assert all(
        cause in output for cause in ("a broken layer", "Segmentation fault", "hw=a100 is not")
    )
    assert [store.client.get_run(r.run_id).info.status for r in results] == ["FAILED"] * 5 + [
        "FINISHED"
    ]
    (parent,) = {result.sweep_id for result in results}
    assert store.client.get_run(parent).info.run_name.startswith("sweep ")
    assert "report.html" in [file.path for file in store.client.list_artifacts(parent)]
    assert not list(Path(os.environ["TMPDIR"]).glob("suite-trial-*"))


def test_repeats_end_with_a_summary_over_them(suite, quick, store):
    status, output, _ = suite(*quick, "repeats=3")
    assert status == 0
    assert [result.seed for result in store.results()] == [0, 1, 2]
    assert "3 of 3 reached" in output


def test_the_gpu_path_bills_the_card_and_records_it(suite, quick, monkeypatch, store):
    install(
        monkeypatch,
        card("Tesla T4", (7, 5), counter_w=70),
        card(counter_w=300, busy_percent=90, pcie_width=16),
    )
    (result,) = trials(
        suite, *quick, "hw=a100", "precision=fp16", "protocol=throughput", "max_time=1"
    )
    metrics = result["metrics"]
    assert (result["hw"], result["observed"]["energy_method"]["gpu"]) == ("a100", "measured")
    assert metrics["accelerator_energy_kwh"] * 3.6e6 / metrics["train_s"] == pytest.approx(
        300, rel=0.2
    )
    assert metrics["energy_kwh"] > metrics["accelerator_energy_kwh"]
    assert json.loads(store.artifact_text(result["run_id"], "system.json"))["driver"] == "580.65"


def test_a_batch_that_does_not_fit_is_accumulated(suite, quick):
    words = (*quick, "protocol=smoke", f"seed={QuickTrainer.NEEDS_SMALL_BATCH}")
    (result,) = trials(suite, *words)
    assert (result["batch_size"], result["accumulate"], result["observed"]["lr"]) == (128, 4, 0.05)
    assert "accumulated" in [warning["code"] for warning in result["warnings"]]
    assert trials(suite, *words, "accumulate=1", status=1)[0]["status"] == "out_of_memory"
    assert [run["accumulate"] for run in trials(suite, "runs")] == [4, 1]


@pytest.mark.parametrize(
    "words",
    [
        (f"seed={QuickTrainer.ALWAYS_TOO_LARGE}",),
        (f"seed={QuickTrainer.HOARDS}", "memory_limit_gb=0.2"),
    ],
)
def test_out_of_memory_is_its_own_status(suite, quick, words):
    (result,) = trials(suite, *quick, "protocol=smoke", "batch_size=4", *words, status=1)
    assert result["status"] == "out_of_memory"


def test_auto_batch_is_searched_in_children_and_moves_the_learning_rate(suite, quick):
    words = (
        "batch_size=auto",
        "batch_search.probe_s=0.3",
        "batch_search.smallest=16",
        "protocol=smoke",
    )
    (result,) = trials(suite, *quick, *words, f"seed={QuickTrainer.NEEDS_SMALL_BATCH}")
    search = result["observed"]["batch_search"]
    assert (search["largest"], search["limited_by"], result["batch_size"]) == (
        40,
        "memory",
        search["fastest"],
    )
    assert result["observed"]["lr"] == pytest.approx(0.05 * result["batch_size"] / 128)


def test_a_wall_meters_log_becomes_the_energy(suite, quick, tmp_path):
    now = round(time.time())
    (tmp_path / "wall.csv").write_text(
        "time,watts\n" + "".join(f"{now + s},250\n" for s in range(-5, 600))
    )
    (result,) = trials(suite, *quick, "energy.wall_log=wall.csv")
    assert result["metrics"]["avg_power_w"] == pytest.approx(250)
    assert result["observed"]["energy_method"] == {"wall": "measured"}
    assert suite(*quick, "energy.wall_log=absent.csv")[0] == 2


def test_a_broken_framework_spoils_only_its_own_cells(suite, quick):
    words = ("-m", f"{quick[0]},no_such_framework:Trainer", quick[1], "protocol=smoke")
    works, broken = trials(suite, *words, status=1)
    assert (works["status"], broken["status"]) == ("ok", "unsupported")
    assert "scripts/setup" in broken["reason"]


@pytest.mark.system
def test_a_second_command_waits_for_the_device_and_says_so(quick, store):
    command = [sys.executable, "-m", "suite", *quick, "protocol=smoke"]
    with sole_use(cpu_device()):
        second = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        assert second.stderr.readline().startswith("Waiting for another trial")
        assert store.results() == []
    second.communicate()
    assert [result.status for result in store.results()] == ["ok"]


@pytest.mark.system
def test_a_terminal_gets_a_bar(quick):
    ours, theirs = os.openpty()
    words = [*quick, "protocol=throughput", "max_time=2", "protocol.window_s=0.2"]
    environment = {**os.environ, "TERM": "xterm", "LANG": "C.UTF-8"}
    with subprocess.Popen([sys.executable, "-m", "suite", *words], stderr=theirs, env=environment):
        os.close(theirs)
        screen = b""
        with open(ours, "rb", buffering=0) as terminal, suppress(OSError):  # its way of ending
            while chunk := terminal.read(4096):
                screen += chunk
    assert "━" in screen.decode()
    assert "samples/s" in screen.decode()
