"""A real Ray cluster of two nodes, each with another fake card."""

import json
import re
import signal
from pathlib import Path

import pytest

from tests.cluster.engines import CARDS, RayCluster
from tests.cluster.hosts import need
from tests.launch.scripted_trainer import reports, scripted, wait_for

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def cluster(new_host):
    cluster = RayCluster(new_host())
    for name in CARDS:
        cluster.change(name, declared=name)
    return cluster


def test_a_sweep_over_devices_runs_side_by_side_and_ends_in_one_store(cluster, store, tmp_path):
    folder = tmp_path / "reports"
    words = scripted(folder, mishap="meets_another_device")
    running = cluster.suite("-m", "hw=v100,a100,h100", "repeats=2", *words)
    results = running.results(status=1)
    assert [r["status"] for r in results] == ["ok", "ok", "unsupported"] * 2
    assert [r["observed"].get("device_name") for r in results[:2]] == [
        CARDS[name]["name"] for name in ("V100", "A100")
    ]
    assert "hw=h100 is not in the cluster" in results[2]["reason"]
    assert running.errors.index("unsupported") < running.errors.index("] ok")
    stored = {result.run_id: result for result in store.results()}
    assert set(stored) == {result["run_id"] for result in results}
    assert len({result.sweep_id for result in stored.values()}) == 1
    assert store.curve(results[0]["run_id"], "train/loss")
    assert json.loads(store.artifact_text(results[0]["run_id"], "result.json")) == results[0]
    for first, second in zip(results[:2], results[3:5], strict=True):
        assert second["started_at"] > first["started_at"] + first["metrics"]["train_s"]
    again = cluster.suite("-m", "hw=v100,a100", "repeats=3", *words, "resume=true")
    assert [r["run_id"] in stored for r in again.results()] == [True] * 4 + [False] * 2
    assert again.errors.count("is skipped") == 4


def test_a_device_that_the_cluster_lacks_refuses_a_run_without_outside_contact(cluster, tmp_path):
    need("strace")
    watch = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmsg", "-o", "calls"]
    running = cluster.suite("hw=a100", "devices=2", before=watch)
    running.results(status=2)
    assert "cannot give hw=a100 devices=2" in running.errors
    assert "1 with 1 x A100" in running.errors
    assert not (tmp_path / "mlruns").exists()
    addresses = re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', Path("calls").read_text())
    assert {address.removeprefix("::ffff:") for address in addresses} - {"::1"} == {"127.0.0.1"}


def test_a_users_script_is_measured_on_a_node(cluster, store):
    launcher = ("launcher=ray", f"launcher.address={cluster.address}")
    result = cluster.host.measure_a_script(*launcher, "hw=cpu", "energy.idle_s=0")
    assert (result["status"], result["batch_size"]) == ("ok", 8)
    assert Path("finished").exists()
    assert [stored.run_id for stored in store.results()] == [result["run_id"]]


def test_one_trial_spans_both_nodes(cluster, store, tmp_path):
    folder = tmp_path / "reports"
    words = ("launcher=ray", "hw=cpu", "nodes=2", "protocol=smoke", *scripted(folder))
    on_loopback = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # as the cluster was started
    (result,) = cluster.host.suite(*words, environment=on_loopback).results()  # finds it by itself
    assert (result["devices"], result["nodes"], len(store.results())) == (2, 2, 1)
    assert len({report["environment"]["FAKE_CARDS"] for report in reports(folder)}) == 2
    assert '"finished"' in store.artifact_text(result["run_id"], "ranks/1/events.jsonl")


def test_ctrl_c_ends_the_trial_on_its_machine_and_keeps_what_it_measured(cluster, store, tmp_path):
    folder = tmp_path / "reports"
    running = cluster.suite("hw=a100", *scripted(folder, mishap="hangs"))
    (worker,) = running.wait_for(lambda: reports(folder))
    assert cluster.host.has_process(worker["pid"])
    running.send_signal(signal.SIGTERM)
    (result,) = running.results(status=1)
    assert [(stored.run_id, stored.status) for stored in store.results()] == [
        (result["run_id"], "killed")
    ]
    assert '"clock_started"' in store.artifact_text(result["run_id"], "events.jsonl")
    wait_for(lambda: not cluster.host.has_process(worker["pid"]))


def test_a_lost_node_is_waited_for_and_the_device_check_applies_there(cluster, store, tmp_path):
    folder = tmp_path / "reports"
    running = cluster.suite("hw=v100", *scripted(folder, mishap="hangs_once"))
    (worker,) = running.wait_for(lambda: reports(folder))
    cluster.change("V100")
    cluster.change("V100", declared="V100")
    (result,) = running.results()
    assert (result["observed"]["attempts"], len(store.results())) == (2, 1)
    assert not cluster.host.has_process(worker["pid"])

    cluster.change("V100")
    cluster.change("V100", declared="H100")
    running = cluster.suite("hw=h100", *scripted(folder))
    running.results(status=2)
    assert "hw=h100 is not on this machine. Found: Tesla V100" in running.errors


@pytest.mark.parametrize("address", ["auto", "127.0.0.1:6379"])
def test_without_a_cluster_none_is_started(new_host, address):
    host = new_host()
    (host.folder / "ray").mkdir()
    (host.folder / "ray/ray_current_cluster").write_text("127.0.0.1:6379")  # left by a dead one
    running = host.suite("launcher=ray", f"launcher.address={address}")
    running.results(status=2)
    assert "ray start" in running.errors
