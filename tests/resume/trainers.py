"""Trainers for the real command, which stall where STALL_AT says and leave their weights behind."""

import os
import signal
import socket
import time
from pathlib import Path

import numpy as np

from suite.core.imports import load
from tests.support.fake_trainer import QuickTrainer


class Mortal(QuickTrainer):
    """It dies at the step that the file `dies_at` names, and fails while `fails.SEED` is there.

    At the step in `hangs_at` it deletes that file, and waits for a signal. A checkpoint takes as many
    seconds as the file `saves_for` says.
    """

    def train_feed(self, first_step=0):
        self._next_step = first_step
        if Path(f"fails.{self._spec.seed}").exists():
            raise ValueError("a broken layer")
        return self

    def __next__(self):
        if self._is_step_of("dies_at"):
            os.kill(os.getpid(), signal.SIGKILL)
        if self._is_step_of("hangs_at"):
            _wait_for_a_signal(announce=Path("hangs_at").unlink)
        self._next_step += 1
        return "real"

    def _is_step_of(self, name):
        return Path(name).exists() and int(Path(name).read_text()) == self._next_step

    def state(self):
        time.sleep(float(Path("saves_for").read_text()) if Path("saves_for").exists() else 0)
        return {"step": np.array(self._next_step)}

    def restore(self, state):
        assert state["step"] > 0


def _wait_for_a_signal(announce):
    """Until one that has a handler arrives, however soon after `announce` that is."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.setblocking(False)
        signal.set_wakeup_fd(theirs.fileno())
        announce()
        ours.recv(1)
        signal.set_wakeup_fd(-1)


def _announce_stall():
    Path(f"stalled.{os.environ.get('RANK', 0)}").touch()
    if len(list(Path().glob("stalled.*"))) == int(os.environ.get("WORLD_SIZE", 1)):
        Path("stalled").touch()


def _stalling(steps):
    for number, step in enumerate(steps):
        if str(number) == os.environ.get("STALL_AT"):
            _wait_for_a_signal(announce=_announce_stall)
        yield step


def __getattr__(name):
    """`Lightning` or `Keras`, made on demand so that a worker imports one framework."""
    if name not in ("Lightning", "Keras"):
        raise AttributeError(name)
    package = f"suite.trainers.{name.lower()}"

    class Trainer(load(f"{package}.trainer:{name}Trainer")):
        def fit(self, steps):
            super().fit(_stalling(steps))
            np.savez("weights.npz", **load(f"{package}.weights:export_weights")(self.net))

    return Trainer
