"""A Slurm task: one node of a trial."""

import json
import os
import re
import signal
import socket
import time
from contextlib import suppress
from pathlib import Path

from suite.cluster.job import JOIN_S, Delivery, Order, serve
from suite.cluster.slurm_text import slurm
from suite.core import stopping
from suite.core.errors import Lost, Refusal
from suite.core.files import write_whole
from suite.launch.rendezvous import listen


def serve_task(order: Order, folder: Path) -> Delivery:
    """Runs this task's node of the trial. `folder` is shared by the job's nodes."""
    # submitit would ignore SIGTERM, and requeue the job by itself on SIGUSR2.
    stopping.listen()
    signal.signal(signal.SIGUSR2, lambda *_: signal.raise_signal(signal.SIGTERM))
    number = int(os.environ["SLURM_PROCID"])
    # A requeued job finds its last run's files.
    card = folder / f"node_0.{os.environ.get('SLURM_RESTART_COUNT', 0)}.json"
    try:
        if order.trial.spec.nodes == 1:
            return serve(order, number, None)
        return serve(order, number, _read_address(card) if number else _publish_address(card))
    except KeyboardInterrupt:
        return Delivery(refusal=Lost("The job was stopped by a signal."))


def _publish_address(card: Path) -> socket.socket:
    host = socket.gethostname()
    with suppress(Refusal):
        described = slurm("scontrol", "show", "node", os.environ["SLURMD_NODENAME"])
        host = found[1] if (found := re.search(r"\bNodeAddr=(\S+)", described)) else host
    listener = listen(host, 0)
    write_whole(card, json.dumps([host, listener.getsockname()[1]]))
    return listener


def _read_address(card: Path) -> tuple[str, int]:
    deadline = time.monotonic() + JOIN_S
    while card.name not in os.listdir(card.parent):
        if time.monotonic() > deadline:
            raise Lost("Node 0 never said where it is.")
        time.sleep(0.1)
    host, port = json.loads(card.read_text())
    return host, port
