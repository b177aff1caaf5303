"""What an engine runs on each of a trial's machines. It needs no route to the store."""

import socket
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from suite import __version__
from suite.config.request import Trial
from suite.core.errors import Lost, Refusal
from suite.core.privacy import forbid_outside_contact
from suite.core.result import Curves, Result
from suite.launch.nodes import Nodes
from suite.launch.placing import check_placed, placed
from suite.launch.rendezvous import join, welcome
from suite.launch.trial import run_trial
from suite.outbox.keeper import Keeper

JOIN_S = 600  # the engine starts a job's nodes together, but a file server may hold one up


class Ended(Lost):
    """The engine ended the job on purpose, so another attempt would fare no better."""


@dataclass(frozen=True)
class Order:
    trial: Trial
    device_files: dict[str, bytes]  # the user's own, by name
    meeting: str  # by which this attempt's nodes know each other
    version: str = __version__


@dataclass
class Delivery(Keeper):
    """A Keeper that travels back to the command. It holds a result, or a refusal."""

    result: Result | None = None
    curves: Curves = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    refusal: Refusal | None = None

    def end(self, result: Result, curves: Curves, artifacts: Path) -> None:
        self.result, self.curves = result, curves
        paths = (path for path in artifacts.rglob("*") if path.is_file())
        self.files = {str(path.relative_to(artifacts)): path.read_bytes() for path in paths}

    @property
    def why_lost(self) -> str | None:
        if self.result and self.result.status == "killed":
            return self.result.reason
        return str(self.refusal) if isinstance(self.refusal, Lost) else None


def write_files(files: dict[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def serve(order: Order, number: int, node_0: socket.socket | tuple[str, int] | None) -> Delivery:
    """`node_0` is its listening socket, or its address on the other nodes; None if there is one node."""
    forbid_outside_contact()
    delivery = Delivery()
    try:
        with _meet(order, number, node_0) as nodes, tempfile.TemporaryDirectory() as config_dir:
            if order.version != __version__:
                raise Refusal(
                    f"The machine has suite {__version__}, and the command {order.version}. "
                    "Install the same release on both."
                )
            write_files(order.device_files, Path(config_dir, "hw"))
            trial = placed(order.trial, Path(config_dir))
            check_placed(trial.spec)
            run_trial(trial, delivery, nodes)
    except Refusal as refusal:
        delivery.refusal = refusal
    except KeyboardInterrupt:
        delivery.refusal = None if delivery.result else Lost("The job was stopped by a signal.")
    return Delivery() if number else delivery


def _meet(order: Order, number: int, node_0: socket.socket | tuple[str, int] | None) -> Nodes:
    count = order.trial.spec.nodes
    if isinstance(node_0, socket.socket):
        return welcome(node_0, count, order.meeting, JOIN_S)
    return join(node_0, number, count, order.meeting, JOIN_S) if node_0 else Nodes()
