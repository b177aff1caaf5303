"""Two machines without an engine: two network namespaces with a core each, and a cable between."""

import signal
import subprocess

import pytest

from suite.analysis.scaling import scaling_series
from suite.hardware import cpu
from suite.launch.cores import physical_cores
from tests.cluster.hosts import need
from tests.launch.scripted_trainer import reports, scripted, wait_for
from tests.support.shown import scaling_text

pytestmark = pytest.mark.system
ADDRESSES = ("10.77.0.1", "10.77.0.2")


@pytest.fixture(scope="module")
def hosts(new_host):
    need("tc", "taskset")
    if cpu.usable_cores() < 2:
        pytest.skip("two nodes need two cores")
    first, second = new_host(), new_host()
    ends = ("cable", "netns", first.pid, "type", "veth", "peer", "cable", "netns", second.pid)
    subprocess.run(["ip", "link", "add", *map(str, ends)], check=True)
    for host, address in zip((first, second), ADDRESSES, strict=True):
        host.run("ip", "address", "add", f"{address}/24", "dev", "cable")
        host.run("ip", "link", "set", "cable", "up")
    return first, second


def on_both(hosts, *words, only_second=()):
    return [
        host.suite(
            *(*words, *(only_second if node else ())),
            *("hw=cpu", f"launcher.address={ADDRESSES[0]}:29400", f"launcher.node_rank={node}"),
            before=["taskset", "--cpu-list", physical_cores()[node][0]],
            # Only node 0 may need the store.
            environment={"MLFLOW_TRACKING_URI": "http://127.0.0.1:9"} if node else {},
        )
        for node, host in enumerate(hosts)
    ]


@pytest.mark.slow
def test_a_slower_link_shows_as_lower_efficiency(hosts, store, request):
    """Real DDP. Each step of this network sends 20 kB, which takes 80 ms at 2 Mbit/s."""
    words = ("model=toy_mlp", "dataset=digits", "protocol=throughput", "max_time=3", "scaling=weak")
    words += ("protocol.window_s=0.5", "energy.idle_s=0.1")
    first, second = (node.results() for node in on_both(hosts, "-m", "nodes=1,2", *words))
    assert second == first[1:]
    for host in hosts:
        shaper = ("tbf", "rate", "2mbit", "burst", "4kb", "latency", "400ms")
        host.run("tc", "qdisc", "add", "dev", "cable", "root", *shaper)
        request.addfinalizer(lambda h=host: h.run("tc", "qdisc", "del", "dev", "cable", "root"))
    for node in on_both(hosts, "nodes=2", *words):
        node.results()

    results = store.results()
    assert [result.devices for result in results] == [1, 2, 2]
    assert all(result.has_warning("shared_machine") for result in results[1:])
    all_series = scaling_series(results)
    fast, slow = (series.steps[1] for series in all_series)
    print(scaling_text(all_series))
    assert slow.link_mbit_s < 2.5 < fast.link_mbit_s
    assert slow.efficiency.value < fast.efficiency.value
    shares = [result.metrics["communication_share"] for result in results[1:]]
    assert shares[0] < shares[1]


def test_a_dead_rank_on_one_node_ends_both(hosts, store, tmp_path):
    words = scripted(tmp_path / "reports", mishap="last_rank_dies")
    outcomes = [node.results(status=1) for node in on_both(hosts, "nodes=2", *words)]
    (stored,) = store.results()
    assert stored.reason.startswith("Rank 1: The worker died: Segmentation fault")
    assert [outcome[0]["reason"] for outcome in outcomes] == [stored.reason] * 2
    assert "Segmentation fault" in store.artifact_text(stored.run_id, "ranks/1/worker.log")
    for host, address, rank in zip(hosts, ADDRESSES, reports(tmp_path / "reports"), strict=True):
        variables = rank["environment"]
        assert (variables["MASTER_ADDR"], variables["GLOO_SOCKET_IFNAME"]) == (
            ADDRESSES[0],
            "cable",
        )
        assert variables["SUITE_PEERS"].split(",")[rank["rank"]].startswith(address)
        assert not host.has_process(rank["pid"])


def test_a_killed_supervisor_ends_the_trial_on_the_other_node(hosts, store, tmp_path):
    folder = tmp_path / "reports"
    first, second = on_both(hosts, "nodes=2", *scripted(folder, mishap="hangs"))
    first.wait_for(lambda: len(reports(folder)) == 2)
    second.send_signal(signal.SIGKILL)
    second.results(status=-signal.SIGKILL)
    (result,) = first.results(status=1)
    assert (result["status"], result["reason"][:7]) == ("killed", "Node 1:")
    ranks = list(zip(hosts, reports(folder), strict=True))
    wait_for(lambda: not any(host.has_process(rank["pid"]) for host, rank in ranks))


def test_another_command_on_one_node_is_refused_on_both(hosts, tmp_path):
    for node in on_both(hosts, "nodes=2", only_second=["batch_size=64"]):
        node.results(status=2)
        assert "differ in batch_size: 128 on node 0, 64 on node 1" in node.errors
