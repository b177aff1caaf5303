"""What an engine runs on each of a trial's machines. It needs no route to the store."""

import secrets
import socket
from dataclasses import dataclass, field
from pathlib import Path

from suite import __version__
from suite.config.request import Trial
from suite.core import stopping
from suite.core.errors import Lost, Refusal
from suite.core.guardian import temporary_folder
from suite.core.privacy import forbid_outside_contact
from suite.core.result import Curves, Result
from suite.launch.nodes import Nodes
from suite.launch.placing import check_placed, placed
from suite.launch.rendezvous import join, welcome
from suite.launch.resuming import data_fingerprint
from suite.launch.trial import run_trial
from suite.outbox.keeper import Keeper

JOIN_S = 600  # the engine starts a job's nodes together, but a file server may hold one up


class Ended(Lost):
    """The engine ended the job on purpose, so another attempt would fare no better."""


@dataclass(frozen=True)
class Order:
    """One attempt at a trial, as it is sent to each of its machines."""

    trial: Trial
    device_files: dict[str, bytes]  # the user's own, by name
    only_data: bool = False  # asks for the data's fingerprint, and for no training
    # The token by which this attempt's nodes know each other.
    meeting: str = field(default_factory=lambda: secrets.token_hex(16))
    version: str = __version__


@dataclass
class Delivery(Keeper):
    """A Keeper that travels back to the command. It holds a result, a refusal or both."""

    result: Result | None = None
    curves: Curves = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    refusal: Refusal | None = None
    fingerprint: str | None = None  # the answer to `only_data`

    def end(self, result: Result, curves: Curves, artifacts: Path) -> None:
        self.result, self.curves = result, curves
        paths = (path for path in artifacts.rglob("*") if path.is_file())
        self.files = {str(path.relative_to(artifacts)): path.read_bytes() for path in paths}

    @property
    def why_refused(self) -> Refusal:
        """Why a delivery has no result."""
        return self.refusal or Lost("The job ended without a result.")

    @property
    def why_lost(self) -> str | None:
        """Why the trial was lost, if another attempt could do better."""
        if isinstance(self.refusal, Ended):
            return None
        if self.result and self.result.status == "killed":
            return self.result.reason
        return str(self.refusal) if isinstance(self.refusal, Lost) else None


def write_files(files: dict[str, bytes], folder: Path) -> None:
    """Writes each content under its relative path."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def serve(order: Order, number: int, node_0: socket.socket | tuple[str, int] | None) -> Delivery:
    """Runs node `number` of a trial. Call it in the main thread.

    `node_0` is node 0's listening socket, or its address on the other nodes; None with one node.
    """
    forbid_outside_contact()
    stopping.listen()
    delivery = Delivery()
    try:
        with _meet(order, number, node_0) as nodes, temporary_folder() as config_dir:
            if order.version != __version__:
                raise Refusal(
                    f"The machine has suite {__version__}, and the command {order.version}. "
                    "Install the same release on both."
                )
            if order.only_data:
                return Delivery(fingerprint=data_fingerprint(order.trial.spec))
            write_files(order.device_files, config_dir / "hw")
            trial = placed(order.trial, config_dir)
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
