"""Gives each of a trial's processes its cores, its memory node and its card."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from suite.core.spec import TrialSpec
from suite.hardware import cards, cpu, numa
from suite.hardware.vendors import vendor_of


@dataclass(frozen=True)
class Placement:
    """Where one process runs. None leaves the choice to the kernel."""

    cpus: list[int] | None = None
    numa_node: int | None = None
    variables: dict[str, str] = field(default_factory=dict)  # for its environment

    @contextmanager
    def for_children(self) -> Iterator[None]:
        """Processes started in this block inherit the placement, before their libraries count cores."""
        with ExitStack() as stack:
            if self.cpus and hasattr(os, "sched_setaffinity"):
                stack.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
                os.sched_setaffinity(0, self.cpus)
            if self.numa_node is not None:
                stack.enter_context(numa.memory_on(self.numa_node))
            yield


def threads_per_process(spec: TrialSpec) -> int:
    """`threads`, or an equal share of the cores that the trial's processes may use."""
    shares = [len(cores) for cores in _near_cores(spec)]
    return spec.threads or max(1, min([cpu.usable_cores() // spec.processes_per_node, *shares]))


def physical_cores(root: Path = Path("/")) -> list[list[int]]:
    """The allowed CPUs by core, socket after socket."""
    return list(cpu.cores(cpu.allowed_cpus(), root).values())


def divide(cores: Sequence[list[int]], processes: int, threads: int) -> list[list[int]]:
    """The CPUs of each process. Sibling threads are parted only when whole cores run out."""
    if processes * threads > len(cores):
        cores = [[number] for core in cores for number in core]
    stride = len(cores) // processes  # so that two ranks on two sockets get one each
    return [
        [number for core in cores[start : start + threads] for number in core]
        for start in range(0, processes * stride, stride)
    ]


def _near_cores(spec: TrialSpec) -> list[list[list[int]]]:
    """Under `tuning.numa`, each process's cores: those whose cards share a node divide it."""
    nodes, shares = spec.found_device.numa_nodes[: spec.processes_per_node], []
    for rank, node in enumerate(nodes):
        cores = list(cpu.cores(numa.cpus_of(node), cards.ROOT).values())
        size, place = len(cores) // nodes.count(node), nodes[:rank].count(node)
        shares.append(cores[place * size : (place + 1) * size])
        if sum(map(len, shares[-1])) < (threads := spec.threads or 1):
            raise numa.refusal(
                f"node {node} has {len(cores)} cores here, too few for {nodes.count(node)} "
                f"process(es) with threads={threads}"
            )
    return shares


def placements(spec: TrialSpec) -> list[Placement]:
    """One for each process on this machine. An accelerator's run anywhere without `tuning.numa`."""
    device, threads = spec.found_device, threads_per_process(spec)
    if device.kind == "cpu" and spec.devices > 1:
        return [Placement(cpus) for cpus in divide(physical_cores(), spec.devices, threads)]
    ids = device.ids[: spec.processes_per_node] or [""] * spec.processes_per_node
    by_rank = [vendor_of(device.kind).rank_variables(card_id) for card_id in ids]
    if not device.numa_nodes:
        return [Placement(variables=variables) for variables in by_rank]
    pools = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(threads))
    return [
        Placement([number for core in cores for number in core], node, variables | pools)
        for cores, node, variables in zip(
            _near_cores(spec), device.numa_nodes, by_rank, strict=False
        )
    ]
