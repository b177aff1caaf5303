"""The line between the supervisors of one trial's nodes. It carries JSON, and never code.

Every node is connected to node 0, which passes messages on. The ranks have their own connections.
"""

import json
import select
import socket
import struct
from collections import deque
from contextlib import suppress
from typing import Any, Self

from suite.core.errors import Lost, Refusal, Unsupported

_LENGTHS = struct.Struct("!II")
# A machine that has lost power says nothing, so a silent line is probed: 30 s in all.
_KEEPALIVE = {"TCP_KEEPIDLE": 10, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 4}


_ENDINGS = {kind.__name__: kind for kind in (Refusal, Unsupported, Lost)}


def send(line: socket.socket, message: Any, padding: int = 0) -> None:
    """Sends a JSON message, followed by `padding` bytes that the receiver drops."""
    data = json.dumps(message).encode()
    line.sendall(_LENGTHS.pack(len(data), padding) + data)
    line.sendall(bytes(padding))


def receive(line: socket.socket, most_bytes: int = 2**31) -> Any:
    """Reads one message. Raises ConnectionError if the line closes or the message is too long."""
    length, padding = _LENGTHS.unpack(_read(line, _LENGTHS.size))
    if length + padding > most_bytes:
        raise ConnectionError("not one of our messages")
    return json.loads(_read(line, length + padding)[:length])


def _read(line: socket.socket, count: int) -> bytearray:
    data = bytearray(count)
    rest = memoryview(data)
    while rest:
        if not (arrived := line.recv_into(rest)):
            raise ConnectionError("closed")
        rest = rest[arrived:]
    return data


class Nodes:
    """This node's connections to the others; none without arguments. A Refusal is passed on at exit."""

    def __init__(
        self, number: int = 0, count: int = 1, lines: dict[int, socket.socket] | None = None
    ) -> None:
        self.number, self.count = number, count
        self.lines = lines or {}  # by the node at the other end
        self._inbox: dict[int, deque[Any]] = {n: deque() for n in range(count) if n != number}
        self._endings: dict[int, Refusal] = {}
        addresses = [line.getsockname()[0].removeprefix("::ffff:") for line in self.lines.values()]
        # Where the others reach this machine.
        self.address: str = min(addresses, key=lambda a: a.startswith("127."), default="127.0.0.1")
        for line in self.lines.values():
            line.settimeout(None)
            line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            line.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for name, value in _KEEPALIVE.items():
                if hasattr(socket, name):
                    line.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if isinstance(error, Refusal) and error not in self._endings.values():
            kind = next(k for k in (Lost, Unsupported, Refusal) if isinstance(error, k))
            self._tell({"node": self.number, "ending": kind.__name__, "reason": str(error)})
        self.leave()

    def leave(self) -> None:
        """Closes every line, so that the other nodes see this one as lost."""
        for line in self.lines.values():
            line.close()
        self.lines = {}
        self._endings = {
            **dict.fromkeys(self._inbox, Lost("The nodes have parted.")),
            **self._endings,
        }

    @property
    def sockets(self) -> list[socket.socket]:
        """The open lines, for `select`."""
        return list(self.lines.values())

    def share(self, value: Any) -> list[Any]:
        """Every node's value, on every node. It also waits for them all."""
        self._tell({"node": self.number, "value": value, "for_all": True})
        return self._collect(value)

    def gather(self, value: Any, padding: int = 0) -> list[Any]:
        """Every node's value on node 0, and nothing on the others. `padding` bytes go with it."""
        if self.number == 0:
            return self._collect(value)
        self._tell({"node": self.number, "value": value}, padding)
        return []

    def has_bad_news(self) -> bool:
        """Whether a node is gone, or has shared something, such as a fault, ahead of this one."""
        self._listen(0)
        return any(box[0] if box else n in self._endings for n, box in self._inbox.items())

    def _collect(self, local: Any) -> list[Any]:
        while silent := [node for node, box in self._inbox.items() if not box]:
            for node, ending in self._endings.items():  # the first to end is the cause
                if node in silent or not self.lines:
                    raise ending
            self._listen(None)
        return [self._inbox[n].popleft() if n in self._inbox else local for n in range(self.count)]

    def _tell(self, message: dict[str, Any], padding: int = 0) -> None:
        for node, line in self.lines.items():
            if node != message["node"]:
                with suppress(OSError):  # reading will find it out
                    send(line, message, padding)

    def _listen(self, seconds: float | None) -> None:
        while self.lines and (readable := select.select(self.sockets, [], [], seconds)[0]):
            seconds = 0
            for node in [node for node, line in self.lines.items() if line in readable]:
                try:
                    message = receive(self.lines[node])
                except OSError:
                    self.lines.pop(node).close()
                    reason = "Its supervisor was stopped, or its machine is gone."
                    message = {"node": node, "ending": Lost.__name__, "reason": reason}
                self._take(message)

    def _take(self, message: dict[str, Any]) -> None:
        node = message["node"]
        if "ending" in message:
            ending = _ENDINGS[message["ending"]](f"Node {node}: {message['reason']}")
            self._endings.setdefault(node, ending)
        else:
            self._inbox[node].append(message["value"])
        if self.number == 0 and ("ending" in message or message.get("for_all")):
            self._tell(message)
