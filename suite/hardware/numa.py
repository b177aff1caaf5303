"""The NUMA node that each accelerator is wired to, and keeping a process's memory there."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

from suite.core.errors import Unsupported
from suite.core.spec import TrialSpec
from suite.hardware import cards, cpu
from suite.hardware.cards import Card

# get_mempolicy and set_mempolicy. glibc wraps neither, and few machines have libnuma.
_SYSTEM_CALLS = {"x86_64": (239, 238), "aarch64": (236, 237)}
_PREFERRED = 1  # when the node is full, memory comes from another and the trial goes on
_Mask = ctypes.c_ulong * 16  # one bit for each of the kernel's 1,024 nodes


def refusal(cause: str) -> Unsupported:
    """The error for a binding that cannot take effect."""
    return Unsupported(f"tuning.numa cannot take effect: {cause}. Leave it out.")


def cpus_of(node: int) -> list[int]:
    """Those of the node's logical CPUs that this process may use."""
    folder = cards.ROOT / f"sys/devices/system/node/node{node}"
    return [number for number in cpu.allowed_cpus() if (folder / f"cpu{number}").exists()]


def nodes_of(spec: TrialSpec, chosen: list[Card]) -> list[int]:
    """The node of each card. Raises Unsupported where a worker cannot be bound to it."""
    if len(list(cards.ROOT.glob("sys/devices/system/node/node[0-9]*"))) < 2:
        raise refusal("this machine has only one NUMA node")
    nodes = []
    for card in chosen:
        node = cards.read(cards.ROOT / "sys/bus/pci/devices" / card.bus / "numa_node")
        if not node.isdecimal():  # -1 in most virtual machines
            raise refusal(f"the kernel does not say which node has {card.name} {card.index}")
        if not cpus_of(int(node)):
            raise refusal(f"this job has no CPU on node {node}, which has {card.name} {card.index}")
        nodes.append(int(node))
    if spec.framework == "keras" and len(set(nodes)) > 1:
        raise refusal("one Keras process drives all the cards, and they are on different nodes")
    return nodes


@contextmanager
def memory_on(node: int) -> Iterator[None]:
    """Within it, this thread and the processes that it starts take their memory from `node`."""
    if not (calls := _SYSTEM_CALLS.get(platform.machine())):
        raise refusal(f"binding memory is not offered on {platform.machine()}")
    (get, put), call = calls, ctypes.CDLL(None, use_errno=True).syscall
    mode, before, wanted, bits = ctypes.c_int(), _Mask(), _Mask(), ctypes.c_ulong(1024)
    wanted[node // 64] = 1 << node % 64
    if call(get, ctypes.byref(mode), before, bits, None, None) or call(
        put, _PREFERRED, wanted, bits
    ):
        raise refusal(
            f"the kernel refuses to bind memory to node {node} ({os.strerror(ctypes.get_errno())}); "
            "a container needs --cap-add sys_nice"
        )
    try:
        yield
    finally:
        call(put, mode, before, bits)
