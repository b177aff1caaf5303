"""The line between nodes, over loopback, with a thread for each node."""

import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from suite.core.errors import Lost, Refusal, Unsupported
from suite.launch import rendezvous
from suite.launch.placing import check_nodes_agree, holding_devices
from suite.launch.process import Worker
from tests.launch.scripted_trainer import scripted
from tests.support.specs import pretend_spec


def on_nodes(count, work, before=lambda address: None):
    """What `work` gives or raises on each node."""
    listener = rendezvous.listen("127.0.0.1", 0)
    address = listener.getsockname()
    before(address)

    def node(number):
        if number:
            nodes = rendezvous.join(address, number, count, "m", 60)
        else:
            nodes = rendezvous.welcome(listener, count, "m", 60)
        with nodes:
            return work(nodes)

    with ThreadPoolExecutor(count) as pool:
        return [f.exception() or f.result() for f in [pool.submit(node, n) for n in range(count)]]


def test_values_reach_everyone_in_order_and_large_ones_node_0():
    def work(nodes):
        rounds = [nodes.share([turn, nodes.number]) for turn in range(20)]
        sizes = list(map(len, nodes.gather("x" * 3_000_000)))
        return rounds, sizes, rendezvous.link_mbit_s(nodes)

    rounds, sizes, rates = zip(*on_nodes(3, work), strict=True)
    assert list(rounds) == [[[[turn, node] for node in range(3)] for turn in range(20)]] * 3
    assert sizes == ([3_000_000] * 3, [], [])
    assert rates[0] == rates[1] == rates[2] > 0


@pytest.mark.parametrize("failing", [0, 2])
@pytest.mark.parametrize(
    ("error", "kind", "told"),
    [(Unsupported("no card"), Unsupported, "no card"), (ValueError(), Lost, "is gone")],
)
def test_every_node_learns_why_one_left(failing, error, kind, told):
    def work(nodes):
        if nodes.number == failing:
            raise error
        nodes.share(None)

    outcomes = on_nodes(3, work)
    assert outcomes.pop(failing) is error
    for outcome in outcomes:
        assert type(outcome) is kind
        assert str(outcome).startswith(f"Node {failing}: ")
        assert told in str(outcome)


def test_strangers_on_the_port_are_turned_away():
    def strangers(address):
        for words in (b"GET / HTTP/1.1\r\n\r\n", b"", b"\0\0\0\2\0\0\0\0\xff\xfe"):
            with socket.create_connection(address) as line:
                line.sendall(words)

    assert on_nodes(2, lambda nodes: nodes.share(nodes.number), strangers) == [[0, 1]] * 2


def test_waiting_for_a_node_ends():
    listener = rendezvous.listen("127.0.0.1", 0)
    address = listener.getsockname()
    with pytest.raises(Refusal, match="cannot listen"):
        rendezvous.listen(*address)
    with pytest.raises(Lost, match="Node 1, 2 did not join"):
        rendezvous.welcome(listener, 3, "m", 0.05)
    with pytest.raises(Lost, match=r"Node 0 did not answer.*refused"):
        rendezvous.join(address, 1, 3, "m", 0.05)


def test_nodes_with_other_settings_data_or_devices_are_refused():
    spec = pretend_spec("nodes=2")
    for key, other in {
        "seed": replace(spec, seed=1),
        "data_fingerprint": replace(spec, data=replace(spec.data, fingerprint="other")),
        "device": replace(spec, device=replace(spec.device, name="Other CPU")),
    }.items():
        for outcome in on_nodes(2, lambda n, o=other: check_nodes_agree((spec, o)[n.number], n)):
            assert f"differ in {key}:" in str(outcome)
    elsewhere = replace(spec, system="rack 2", python="/opt/python")
    assert on_nodes(2, lambda n: check_nodes_agree((spec, elsewhere)[n.number], n)) == [None] * 2


def test_two_nodes_on_one_device_are_refused_instead_of_waiting_for_each_other():
    spec = pretend_spec("nodes=2")
    for outcome in on_nodes(2, lambda nodes: holding_devices(spec, nodes).__enter__()):
        assert "would share a device" in str(outcome)


def test_a_node_that_has_finished_keeps_its_ranks_until_the_last_node_has(quick, tmp_path):
    words = scripted(tmp_path / "reports", mishap="last_rank_ends_late")
    spec = pretend_spec(*words, "nodes=2", "protocol=smoke")

    def work(nodes):
        with Worker(spec, nodes) as worker:
            worker.wait_until_ready()
            return worker.train(spec, [], lambda _events: None), worker.has_finished

    assert on_nodes(2, work) == [(None, True)] * 2


def test_ranks_are_numbered_across_nodes():
    spec = pretend_spec("nodes=2", "devices=2")
    ranks = [v for node in on_nodes(2, lambda n: rendezvous.rank_variables(spec, n)) for v in node]
    assert [v["RANK"] + v["LOCAL_RANK"] + v["GROUP_RANK"] for v in ranks] == [
        "000",
        "110",
        "201",
        "311",
    ]
    assert len({(v["MASTER_PORT"], v["SUITE_PEERS"], v["WORLD_SIZE"]) for v in ranks}) == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("nodes=2", "needs launcher=ray or launcher=slurm"),
        ("nodes=2 launcher.address=here", "must be HOST:PORT"),
        ("nodes=2 launcher.address=127.0.0.1:9 launcher.node_rank=2", "needs nodes=3 or more"),
        ("nodes=2 energy.wall_log=wall.csv", "one machine's log"),
        ("-m launcher=ray,slurm", "one launcher"),
        ("launcher=ray launcher.address=local", "must be HOST:PORT"),
        ("launcher=slurm launcher.time=soon", "is not a time"),
        ("launcher=slurm launcher.retry=1", "Did you mean 'launcher.retries'"),
        ("launcher=rey", "Did you mean 'ray'"),
    ],
)
def test_a_faulty_launcher_is_refused_with_the_way_out(suite, words, message):
    status, _, errors = suite(*words.split())
    assert status == 2
    assert message in errors


def test_in_a_sweep_nodes_without_machines_spoil_only_their_cells(suite, store, monkeypatch):
    monkeypatch.setattr("suite.commands.train._attach_report", lambda *_: None)
    assert suite("-m", "nodes=2,4")[0] == 1
    assert [(r.nodes, r.status) for r in store.results()] == [
        (2, "unsupported"),
        (4, "unsupported"),
    ]
