"""What is settled before any work: a trial's device on each node, and that the nodes agree."""

import hashlib
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from suite import __version__
from suite.config.request import Trial
from suite.core.errors import Refusal, Unsupported
from suite.core.observed import Link
from suite.core.spec import TrialSpec
from suite.hardware import cpu
from suite.hardware.select import check_request_fits, place
from suite.launch.locks import lock_files, sole_use
from suite.launch.nodes import Nodes
from suite.launch.rendezvous import link_mbit_s
from suite.launch.script import check_script
from suite.summary.summarize import requested

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


def placed(trial: Trial, config_dir: Path | None) -> Trial:
    """The trial with its device on this machine. `check_placed` says whether it can run there."""
    spec, cores = place(trial.spec, config_dir), cpu.usable_cores()
    sizes = [size for size in trial.swept_devices if size <= cores]
    if spec.found_device.kind == "cpu" and not spec.threads and len(sizes) > 1:
        # Else one rank would have all the cores that several divide, and nothing would be scaled.
        spec = replace(spec, threads=cores // max(sizes))
    return with_spec(trial, spec)


def with_spec(trial: Trial, spec: TrialSpec) -> Trial:
    """The trial with `spec`. If the sweep chose its threads, the command that repeats it names them."""
    chosen = f" threads={spec.threads}" if spec.threads != trial.spec.threads else ""
    return replace(trial, spec=spec, command=trial.command + chosen)


def check_placed(spec: TrialSpec) -> None:
    """Raises Unsupported for the device, and a plain Refusal for the data and the meter's settings."""
    check_request_fits(spec)
    from suite.data.originals import check_available
    from suite.measure.probes.modelled import grid_g_per_kwh

    if spec.script:
        check_script(spec, spec.script)
    check_available(spec.dataset)
    grid_g_per_kwh(spec.energy)
    if spec.energy.wall_log:
        from suite.summary.wall import check_wall_log

        check_wall_log(Path(spec.energy.wall_log))


def check_nodes_agree(spec: TrialSpec, nodes: Nodes) -> None:
    """Refuses nodes whose settings differ: one label covers them all, and their ranks could hang."""
    labels = {
        "suite version": __version__,
        "device": spec.found_device.name,
        **{key: value for key, value in asdict(requested(spec)).items() if key != "name"},
        **{f"protocol.{key}": value for key, value in asdict(spec.protocol).items()},
        **{"compile": spec.compiles, "profile": spec.profile, "save": spec.save, "system": None},
        "batch_size=auto": str(spec.batch_search),
        "accumulate=auto": spec.accumulate_to_fit,
        "reruns": spec.reruns,
    }
    first, *others = nodes.share(labels)
    for node, theirs in enumerate(others, start=1):
        if key := next((key for key in first if theirs.get(key) != first[key]), None):
            raise (Unsupported if key == "device" else Refusal)(
                f"The nodes differ in {key}: {first[key]} on node 0, {theirs.get(key)} on node {node}. "
                "Run the same command on the same data, on machines of one kind."
            )


@contextmanager
def holding_devices(spec: TrialSpec, nodes: Nodes) -> Iterator[Link]:
    """Locks every node's devices. Gives what was seen of the network, if there are several nodes."""
    files = [str(file) for file in lock_files(spec.found_device)]
    machines, all_files = zip(*nodes.share([_machine_id(), files]), strict=True)
    claims = [
        (machine, file) for machine, fs in zip(machines, all_files, strict=True) for file in fs
    ]
    if len(set(claims)) < len(claims):
        raise Unsupported(
            "Two nodes of this trial are one machine, and would share a device. Use devices=N on it."
        )
    with ExitStack() as locks:
        # In an order that all trials agree on, so that no two hold half of each other's machines.
        for node in sorted(range(nodes.count), key=lambda node: (machines[node], all_files[node])):
            if node == nodes.number:
                locks.enter_context(sole_use(spec.found_device))
            nodes.share(None)
        if nodes.count == 1:
            yield {}
        else:
            numbers = [machines.index(machine) for machine in machines]
            yield {"link_mbit_s": link_mbit_s(nodes), "node_machines": numbers}


def _machine_id() -> str:
    """The same in all containers of one machine, which share its power counters."""
    name = _BOOT_ID.read_text() if _BOOT_ID.exists() else socket.gethostname()
    return hashlib.sha256(name.encode()).hexdigest()
