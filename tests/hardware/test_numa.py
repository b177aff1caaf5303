"""`tuning.numa`, on a fake machine of two sockets with four cores each."""

import os
import subprocess
from pathlib import Path

import pytest

from suite.core.errors import Unsupported
from suite.core.spec import Tuning
from suite.hardware import cpu, numa
from suite.launch.cores import Placement, placements, threads_per_process
from tests.support.gpus import card, install


@pytest.fixture
def bound(machine, monkeypatch, placed):
    """Places a trial on cards that are wired to the given nodes."""
    monkeypatch.setattr(cpu, "usable_cores", lambda: 8)

    def make(nodes, allowed=range(16), sockets=2, **changes):
        machine.processor("A processor", sockets, 8 // sockets)
        monkeypatch.setattr(cpu, "allowed_cpus", lambda: list(allowed))
        install(monkeypatch, *(card(bus=f"00000000:C{n}:00.0") for n in range(len(nodes))))
        for number, node in enumerate(nodes):
            machine.pci(f"0000:c{number}:00.0", numa_node=node)
        return placed(**{"devices": len(nodes), "tuning": Tuning(numa=True), **changes})

    return make


def test_each_rank_gets_its_cards_node_and_ranks_on_one_node_divide_it(bound):
    spec = bound([1, 0, 1])
    assert spec.device.numa_nodes == [1, 0, 1]
    assert [(place.numa_node, sorted(place.cpus)) for place in placements(spec)] == [
        (1, [4, 5, 12, 13]),
        (0, [0, 1, 2, 3, 8, 9, 10, 11]),
        (1, [6, 7, 14, 15]),
    ]
    assert threads_per_process(spec) == 2


def test_one_process_has_as_many_threads_as_its_node_has_cores(bound):
    (place,) = placements(bound([1, 1], framework="keras"))
    assert (place.numa_node, len(place.cpus), place.variables["OMP_NUM_THREADS"]) == (1, 8, "4")


def test_nothing_is_bound_unless_it_is_asked_for(bound):
    assert placements(bound([0, 1], tuning=Tuning())) == [Placement(), Placement()]


@pytest.mark.parametrize(
    ("nodes", "changes", "cause"),
    [
        ([0], {"sockets": 1}, "only one NUMA node"),
        ([-1], {}, "does not say which node"),
        ([1], {"allowed": range(4)}, "no CPU on node 1"),
        ([0, 1], {"framework": "keras"}, "different nodes"),
        ([0, 0], {"threads": 5}, "too few for 2"),
        ([0], {"hw": "cpu"}, "is a CPU"),
    ],
)
def test_a_binding_that_cannot_take_effect_is_refused(bound, nodes, changes, cause):
    with pytest.raises(Unsupported, match=f"tuning.numa cannot take effect.*{cause}"):
        placements(bound(nodes, **changes))


@pytest.mark.skipif(not Path("/proc/self/numa_maps").exists(), reason="a kernel without NUMA")
def test_a_real_child_inherits_the_cores_and_the_memory_and_we_keep_ours():
    def of_a_child():
        command = "grep Cpus_allowed_list /proc/self/status; head -1 /proc/self/numa_maps"
        _, cpus, _, policy, *_ = subprocess.check_output(command, shell=True, text=True).split()
        return cpus, policy

    before, last = of_a_child(), max(os.sched_getaffinity(0))
    try:
        with Placement([last], 0).for_children():
            assert of_a_child() == (str(last), "prefer:0")
    except Unsupported as refusal:
        pytest.skip(str(refusal))
    assert of_a_child() == before


def test_a_node_that_the_kernel_refuses_names_the_way_out():
    with pytest.raises(Unsupported, match="cannot take effect"), numa.memory_on(1000):
        pass
