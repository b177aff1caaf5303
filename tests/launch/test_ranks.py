"""Several ranks on one machine: real processes under the real supervisor, without a framework."""

import json
import os

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from suite.hardware import cpu
from suite.launch.cores import divide, physical_cores
from suite.launch.locks import lock_files
from suite.summary.faults import first_cause
from tests.launch.scripted_trainer import reports, scripted
from tests.support.gpus import card, install

two_cores = pytest.mark.skipif(cpu.usable_cores() < 2, reason="two ranks need two cores")


@pytest.fixture
def run(suite, quick, tmp_path):
    """Gives the results, and what each process reported."""

    def run(*words, status=0, **script):
        folder = tmp_path / "reports"
        found, output, errors = suite(
            *scripted(folder, **script), "protocol=smoke", *words, "--json"
        )
        assert found == status, errors + output
        return json.loads(output) if output else errors, reports(folder)

    return run


@two_cores
def test_cpu_ranks_have_their_own_cores_and_share_one_run_and_one_meter(run, store, monkeypatch):
    monkeypatch.setenv("SLURM_NTASKS", "7")
    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", "secret")
    (result,), (first, second) = run("devices=2")
    assert not set(first["cpus"]) & set(second["cpus"])
    assert os.sched_getaffinity(0) >= {*first["cpus"], *second["cpus"]}
    for rank, report in enumerate((first, second)):
        variables = report["environment"]
        assert report["threads"] == int(variables["OMP_NUM_THREADS"]) == cpu.usable_cores() // 2
        assert [variables[n] for n in ("RANK", "LOCAL_RANK", "WORLD_SIZE")] == [f"{rank}"] * 2 + [
            "2"
        ]
        assert variables["MASTER_PORT"] == first["environment"]["MASTER_PORT"]
        assert len(set(variables["SUITE_PEERS"].split(","))) == 2
        assert not {"SLURM_NTASKS", "MLFLOW_TRACKING_PASSWORD"} & set(variables)
    assert [stored.devices for stored in store.results()] == [2]
    assert (result["threads"], result["metrics"]["peak_memory_gb"]) == (None, 2)
    assert store.artifact_text(result["run_id"], "events.jsonl").count('"meter"') == 1
    assert '"meter"' not in store.artifact_text(result["run_id"], "ranks/1/events.jsonl")


@pytest.mark.parametrize(("framework", "processes"), [("lightning", 2), ("keras", 1)])
def test_cards_are_billed_once_whatever_the_processes(run, monkeypatch, framework, processes):
    cards = [card(counter_w=100), card(counter_w=200), card(counter_w=400)]
    install(monkeypatch, *cards)
    words = ("devices=2", f"framework={framework}", "protocol.steps=60")
    (result,), ranks = run(*words)
    metrics = result["metrics"]
    watts = metrics["accelerator_energy_kwh"] * 3.6e6 / metrics["train_s"]
    assert watts == pytest.approx(300, rel=0.2)
    masks = [rank["environment"]["CUDA_VISIBLE_DEVICES"] for rank in ranks]
    assert masks == [f"{cards[0]['uuid']},{cards[1]['uuid']}"] * processes


@two_cores
@pytest.mark.parametrize(
    ("mishap", "reason"),
    [
        ("last_rank_dies", "Rank 1: The worker died: Segmentation fault. See ranks/1/worker.log."),
        ("last_rank_raises", "Rank 1: ValueError: a broken layer"),
    ],
)
def test_a_dead_rank_ends_the_others_and_is_named(run, mishap, reason):
    """The other rank would sleep for ten minutes."""
    (result,), ranks = run("devices=2", mishap=mishap, status=1)
    assert (result["status"], result["reason"]) == ("failed", reason)
    assert [psutil.pid_exists(rank["pid"]) for rank in ranks] == [False, False]


@two_cores
def test_a_rank_that_has_finished_stays_until_the_last_one_has(run, store):
    (result,), ranks = run("devices=2", "energy.sample_s=0.05", mishap="last_rank_ends_late")
    for log in ("events.jsonl", "ranks/1/events.jsonl"):
        assert '"returncode": 0}' in store.artifact_text(result["run_id"], log)
    assert [psutil.pid_exists(rank["pid"]) for rank in ranks] == [False, False]


@two_cores
def test_a_rank_that_cannot_start_refuses_the_run(run, store):
    errors, _ = run("devices=2", mishap="unsupported", status=2)
    assert "Rank 1: RuntimeError: the second device is broken" in errors
    assert (store.results(), psutil.Process().children()) == ([], [])


@two_cores
def test_one_full_rank_makes_all_accumulate(run):
    (result,), _ = run("devices=2", mishap="last_rank_is_full")
    assert (result["status"], result["batch_size"], result["accumulate"]) == ("ok", 128, 2)


@pytest.mark.system
@two_cores
def test_the_scaling_sweep_gives_every_cpu_rank_the_same_cores(run, monkeypatch):
    monkeypatch.setattr(cpu, "usable_cores", lambda: 2)
    monkeypatch.setattr("suite.commands.train._attach_report", lambda *_: None)
    results, _ = run("sweep=scaling", "hw=cpu", status=1)
    ran = [(r["devices"], r["batch_size"], r["threads"]) for r in results if r["status"] == "ok"]
    assert ran == [(1, 128, 1), (2, 256, 1), (1, 128, 1), (2, 128, 1)]
    assert results[0]["command"].endswith("threads=1")
    assert [r["devices"] for r in results if r["status"] == "unsupported"] == [4, 8, 4, 8]


def test_a_cell_is_placed_once_for_all_its_repeats(run, monkeypatch):
    from suite.launch import placing

    calls, place = [], placing.place
    monkeypatch.setattr(placing, "place", lambda *given: calls.append(given) or place(*given))
    monkeypatch.setattr("suite.commands.train._attach_report", lambda *_: None)
    results, _ = run("repeats=2")
    assert (len(calls), [result["seed"] for result in results]) == (1, [0, 1])


@given(st.integers(1, 24), st.integers(1, 2), st.integers(1, 8), st.integers(1, 6))
def test_ranks_never_share_a_cpu_nor_a_core_while_there_are_enough(count, smt, ranks, threads):
    cores = [[core + sibling * count for sibling in range(smt)] for core in range(count)]
    threads = min(threads, count * smt // min(ranks, count))
    parts = divide(cores, min(ranks, count), threads)
    cpus = [number for part in parts for number in part]
    assert (len(parts), len(set(cpus))) == (min(ranks, count), len(cpus))
    assert all(len(part) >= threads for part in parts)
    if len(parts) * threads <= count:
        assert len({number % count for number in cpus}) == len(parts) * threads


def test_two_ranks_get_a_socket_each_when_cpus_alternate_between_sockets(tmp_path, monkeypatch):
    monkeypatch.setattr(cpu, "allowed_cpus", lambda: list(range(8)))
    for number in range(8):
        folder = tmp_path / f"sys/devices/system/cpu/cpu{number}/topology"
        folder.mkdir(parents=True)
        (folder / "physical_package_id").write_text(f"{number % 2}\n")
        (folder / "thread_siblings_list").write_text(f"{number % 4},{number % 4 + 4}\n")
    assert divide(physical_cores(tmp_path), 2, 2) == [[0, 4, 2, 6], [1, 5, 3, 7]]


def test_every_device_of_a_trial_has_its_own_lock():
    from suite.core.spec import Device

    def locks(kind, *ids):
        return set(lock_files(Device(kind, "", "", [], ids=list(ids))))

    assert len(locks("rocm", "0", "1") & locks("rocm", "1", "2")) == 1
    assert not locks("rocm", "0") & locks("hpu", "0")


def test_a_silent_death_is_the_cause_even_when_it_is_noticed_late():
    def fault(reason, t, silent=False):
        return {"status": "failed", "reason": reason, "t": t, "silent": silent}

    echo, error, death = fault("NCCL error", 1), fault("KeyError", 2), fault("Bus error", 3, True)
    assert first_cause([echo, None, error, death]) is death
    assert first_cause([echo, fault("The worker died: Aborted.", 0, True), error]) is error
    assert first_cause([None]) is None
