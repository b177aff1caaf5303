"""How a trial's nodes find each other, and how its ranks then do."""

import ipaddress
import os
import socket
import time
from contextlib import ExitStack, suppress

import psutil

from suite.core.errors import Lost, Refusal
from suite.core.spec import TrialSpec
from suite.core.units import duration
from suite.launch.nodes import Nodes, receive, send

_GREETING_S = 5
_GREETING_BYTES = 1000
_RETRY_S = 0.2
_LINK_PROBE_S = 0.2
_LINK_PROBE_BYTES = [2**power for power in range(16, 27, 2)]


def listen(host: str, port: int) -> socket.socket:
    """Listens on `host` if it is an IP address. For a name, which may mean loopback here, on all."""
    try:
        family = socket.AF_INET6 if ipaddress.ip_address(host).version == 6 else socket.AF_INET
    except ValueError:
        host, family = "", socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise Refusal(
            f"Node 0 cannot listen on {host}:{port}: {os.strerror(error.errno or 0)}. Give "
            "launcher.address an address of this machine, and a free port."
        ) from None


def welcome(listener: socket.socket, count: int, meeting: str, patience_s: float) -> Nodes:
    """Node 0 waits for the others. A node that names another `meeting` is turned away, and retries."""
    lines: dict[int, socket.socket] = {}
    deadline = time.monotonic() + patience_s
    with listener, ExitStack() as on_failure:
        while absent := [node for node in range(1, count) if node not in lines]:
            if (left_s := deadline - time.monotonic()) <= 0:
                raise Lost(
                    f"Node {', '.join(map(str, absent[:8]))} did not join within {duration(patience_s)}. "
                    "Check that it runs the same command, and can reach node 0."
                )
            listener.settimeout(left_s)
            with suppress(OSError, ValueError), ExitStack() as stranger:
                line = stranger.enter_context(listener.accept()[0])
                line.settimeout(_GREETING_S)
                greeting = receive(line, _GREETING_BYTES)
                if node := next((n for n in absent if greeting == [meeting, n]), None):
                    send(line, meeting)
                    lines[node] = line
                    on_failure.push(stranger.pop_all())
        on_failure.pop_all()
    return Nodes(0, count, lines)


def join(
    address: tuple[str, int], number: int, count: int, meeting: str, patience_s: float
) -> Nodes:
    """Connects node `number` to node 0, trying for `patience_s`. Raises Lost after that."""
    deadline, cause = time.monotonic() + patience_s, ""
    while time.monotonic() < deadline:
        try:
            with ExitStack() as on_failure:
                line = on_failure.enter_context(socket.create_connection(address, _GREETING_S))
                send(line, [meeting, number])
                line.settimeout(4 * _GREETING_S)
                if receive(line, _GREETING_BYTES) == meeting:
                    on_failure.pop_all()
                    return Nodes(number, count, {0: line})
        except (OSError, ValueError) as error:
            cause = f" ({error})"
        time.sleep(_RETRY_S)
    raise Lost(
        f"Node 0 did not answer within {duration(patience_s)}{cause}. Check that it runs the same "
        "command, and that this machine can reach it."
    )


def link_mbit_s(nodes: Nodes) -> float:
    """The rate of one TCP stream from node 1 to node 0, which tells a slow network from a fast one."""
    start = time.perf_counter()
    for size in _LINK_PROBE_BYTES:
        nodes.gather(None, padding=size if nodes.number == 1 else 0)
        seconds, start = time.perf_counter() - start, time.perf_counter()
        if (seconds := nodes.share(seconds)[0]) > _LINK_PROBE_S:
            break
    return float(f"{size * 8 / seconds / 1e6:.2g}")


def rank_variables(spec: TrialSpec, nodes: Nodes) -> list[dict[str, str]]:
    """For each of this machine's processes: what torchrun would set, and TensorFlow's peers."""
    if spec.ranks == 1:
        return [{}]
    local = spec.processes_per_node
    everyone = nodes.share([nodes.address, _free_ports(local + 1)])
    peers = [
        f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        for host, ports in everyone
        for port in ports[1:]
    ]
    shared = {
        "WORLD_SIZE": spec.processes,
        "LOCAL_WORLD_SIZE": local,
        "GROUP_RANK": nodes.number,
        "MASTER_ADDR": everyone[0][0],
        "MASTER_PORT": everyone[0][1][0],
        "SUITE_PEERS": ",".join(peers),
    }
    # Gloo would look the host name up, which is loopback on many machines.
    if interface := os.environ.get("GLOO_SOCKET_IFNAME") or _interface_of(nodes.address):
        shared["GLOO_SOCKET_IFNAME"] = interface
    by_rank = [{"RANK": nodes.number * local + rank, "LOCAL_RANK": rank} for rank in range(local)]
    return [{name: str(value) for name, value in (shared | each).items()} for each in by_rank]


def _free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        sockets = [held.enter_context(socket.socket()) for _ in range(count)]
        for each in sockets:
            each.bind(("", 0))
        return [each.getsockname()[1] for each in sockets]


def _interface_of(address: str) -> str | None:
    for name, entries in psutil.net_if_addrs().items():
        if any(entry.address == address for entry in entries):
            return name
    return None
