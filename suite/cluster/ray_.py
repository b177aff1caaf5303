"""Ray: a placement group for each trial, and an actor on each of its machines.

It only ever joins a cluster. Starting one would start Ray's usage reporter, which asks cloud
metadata addresses where it is, even when reporting is switched off.
"""

import logging
import os
import signal
import socket
import time
from contextlib import suppress
from typing import Any

from suite.cluster.job import Delivery, Order, serve
from suite.cluster.machines import Machine, cpus_needed, fair_share
from suite.config.launcher import Launcher, host_and_port
from suite.core.errors import Lost, Refusal
from suite.core.spec import TrialSpec
from suite.launch.rendezvous import listen

_TYPE = "accelerator_type:"
_COUNTED_IN = ("GPU", "TPU", "HPU")
_CONNECT_S = 5
_START_ONE = "Start one with 'ray start', and run this command on one of its machines."


class Host:
    """The actor. Killing it ends its workers, whose sockets close."""

    def __init__(self) -> None:
        self._listener: socket.socket | None = None

    def open(self, is_node_0: bool) -> tuple[str, int, int]:
        """This machine's address, node 0's port if this is node 0, and this process's id."""
        import ray

        address = ray.util.get_node_ip_address()
        self._listener = listen(address, 0) if is_node_0 else None
        return address, self._listener.getsockname()[1] if self._listener else 0, os.getpid()

    def serve(self, order: Order, number: int, node_0: tuple[str, int]) -> Delivery:
        """Runs this machine's node of the trial."""
        return serve(order, number, node_0 if number else self._listener)


def _terminate(pid: int) -> None:
    os.kill(pid, signal.SIGTERM)


class RayEngine:
    """Joins a running Ray cluster."""

    def __init__(self, launcher: Launcher) -> None:
        self._launcher = launcher
        self._surveyed: tuple[float, list[Machine]] | None = None
        address = launcher.address if launcher.address != "auto" else None
        address = address or os.environ.get("RAY_ADDRESS") or "auto"
        _keep_to_the_cluster(address)
        import ray

        on_termination = signal.getsignal(signal.SIGTERM)
        try:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        except (OSError, RuntimeError, ValueError, ImportError, ray.exceptions.RayError) as error:
            raise Refusal(f"Cannot join a Ray cluster: {error} {_START_ONE}") from None
        # Ray's own handler would end the command before it has closed its runs.
        signal.signal(signal.SIGTERM, on_termination)
        self._host = ray.remote(Host)

    def machines(self) -> list[Machine]:
        import ray

        if not self._surveyed or time.monotonic() - self._surveyed[0] > self._launcher.poll:
            self._surveyed = time.monotonic(), machines_of(ray.nodes())
        return self._surveyed[1]

    def submit(self, order: Order, machines: list[Machine]) -> "RayJob":
        return RayJob(
            self._host, order, bundle(order.trial.spec, machines, self._launcher.exclusive)
        )

    def close(self) -> None:
        import ray

        ray.shutdown()


def _keep_to_the_cluster(address: str) -> None:
    """Ray reads these when it is imported."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == "auto":
        # The address that a stopped cluster has left behind would be tried for minutes.
        os.environ.setdefault("RAY_NUM_REDIS_GET_RETRIES", "2")
        return
    host, port = host_and_port(address.removeprefix("ray://"))  # "local" would start a cluster
    if host in ("localhost", "127.0.0.1", "::1"):
        # Else Ray swaps it for the address from which this machine would reach a public name server.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    try:
        socket.create_connection((host, port), _CONNECT_S).close()
    except OSError as error:
        raise Refusal(f"No Ray cluster answers at {address} ({error}). {_START_ONE}") from None


def machines_of(nodes: list[dict[str, Any]]) -> list[Machine]:
    """The living machines in the answer of `ray.nodes()`."""
    machines = []
    for node in nodes:
        resources = node["Resources"] if node["Alive"] else {}
        if cpus := int(resources.get("CPU", 0)):
            resource = next((name for name in _COUNTED_IN if resources.get(name)), "")
            labels = [name.removeprefix(_TYPE) for name in resources if name.startswith(_TYPE)]
            machines += [
                Machine(node["NodeID"], cpus, label, resource, int(resources.get(resource, 0)))
                for label in labels or [""]
            ]
    return machines


def bundle(spec: TrialSpec, machines: list[Machine], exclusive: bool) -> dict[str, float]:
    """What a trial asks of each of its machines."""
    first, sizes = machines[0], sorted(machine.cpus for machine in machines)
    wanted: dict[str, float] = {first.resource: spec.devices} if first.resource else {}
    if first.label:
        wanted[_TYPE + first.label] = 0.001 if first.resource else 1
    if first.resource and not exclusive:
        share = min(fair_share(spec, machine, machine.cpus) for machine in machines)
        return {**wanted, "CPU": max(share, cpus_needed(spec, first))}
    # Ray cannot be asked for a whole machine, but more than half of the largest leaves room for no other.
    whole = next(size for size in sizes if 2 * size > sizes[-1])
    return {**wanted, "CPU": min(whole, sizes[-spec.nodes])}


class RayJob:
    """Opens an actor on each machine, and then has them all serve the trial."""

    def __init__(self, host: Any, order: Order, wanted: dict[str, float]) -> None:
        from ray.util import placement_group
        from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

        self._order = order
        self.place: str | None = None
        count = order.trial.spec.nodes
        self._group = placement_group([wanted] * count, strategy="STRICT_SPREAD")
        self._places = [PlacementGroupSchedulingStrategy(self._group, n) for n in range(count)]
        self._pids: list[int] = []
        others = {name: amount for name, amount in wanted.items() if name not in ("CPU", "GPU")}
        self._hosts = [
            host.options(
                num_cpus=wanted["CPU"],
                num_gpus=wanted.get("GPU", 0),
                resources=others,
                scheduling_strategy=place,
            ).remote()
            for place in self._places
        ]
        self._calls = [
            each.open.remote(number == 0 and count > 1) for number, each in enumerate(self._hosts)
        ]

    def wait(self, seconds: float) -> Delivery | None:
        import ray

        try:
            done, pending = ray.wait(self._calls, num_returns=len(self._calls), timeout=seconds)
            answers: list[Any] = ray.get(done)
        except ray.exceptions.RayTaskError as error:
            raise Refusal(f"The job failed on its machine: {error.cause!r}") from None
        except ray.exceptions.RayError as error:
            cause = " ".join(str(error).split())[-300:]
            if getattr(error, "actor_init_failed", False):
                raise Refusal(
                    f"Install suite on every machine of the cluster. Ray says: {cause}"
                ) from None
            raise Lost(f"Ray lost its process or its machine: {cause}") from None
        if pending:
            return None
        if self.place:
            delivery: Delivery = answers[0]
            return delivery
        self.place = ", ".join(address for address, *_ in answers)
        self._pids = [pid for *_, pid in answers]
        self._calls = [
            each.serve.remote(self._order, number, answers[0][:2])
            for number, each in enumerate(self._hosts)
        ]
        return None

    def stop(self) -> bool:
        import ray

        # The actor is busy with the trial, so a task on its machine signals it.
        for place, pid in zip(self._places, self._pids, strict=False):
            ray.remote(_terminate).options(num_cpus=0, scheduling_strategy=place).remote(pid)
        return bool(self._pids)

    def close(self) -> None:
        import ray

        with suppress(ray.exceptions.RayError):
            for each in self._hosts:
                ray.kill(each)
            ray.util.remove_placement_group(self._group)
