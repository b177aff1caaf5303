"""Trainers that keep their own record of how far they got, in a file that suite never reads.

The trial with TARGET_SEED trains with the framework in WITNESS_TRAINER. The other one only sleeps.
"""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from injection.audit import TARGET_SEED
from suite.core.imports import load
from suite.core.spec import TrialSpec
from suite.measure.checkpoints import Checkpoints
from suite.measure.recorder import Recorder

_SPEC = TrialSpec.read(Path(sys.argv[1]))
_TRAINERS = {
    "lightning": "suite.trainers.lightning.trainer:LightningTrainer",
    "keras": "suite.trainers.keras.trainer:KerasTrainer",
    "sleeping": "tests.support.fake_trainer:QuickTrainer",
}
_IS_TARGET = _SPEC.seed == TARGET_SEED


def _write(word):
    with open(os.environ["WITNESS_FILE"], "a") as record:
        record.write(f"{_SPEC.seed} {word}\n")


def _witness(owner, name, phase=None, afterwards=None):
    """Each call of the method is recorded, and tells the script that its `phase` has begun."""
    method = getattr(owner, name)

    def witnessed(*arguments):
        if phase:
            _write(phase)
        if phase and _IS_TARGET and "WITNESS_PIPE" in os.environ:
            with suppress(OSError), open(os.environ["WITNESS_PIPE"], "w") as pipe:
                pipe.write(f"{phase} {time.monotonic()}\n")
        value = method(*arguments)
        if afterwards:
            _write(afterwards)
        return value

    setattr(owner, name, witnessed)


_witness(Recorder, "_window", "step")  # each step is a window
_witness(Recorder, "_evaluate", "evaluation")
_witness(Checkpoints, "save", "checkpoint", afterwards="saved")
_witness(Recorder, "run", afterwards="finished")


class Witness(load(_TRAINERS[os.environ["WITNESS_TRAINER"] if _IS_TARGET else "sleeping"])):
    def __init__(self, spec, threads):
        # Stands for a data loader's process, which never ends by itself.
        subprocess.Popen(["sleep", "600"], stdin=subprocess.DEVNULL)
        _write("began")
        super().__init__(spec, threads)

    def device_memory_gb(self):
        """The recorder's last question, just before it logs the end."""
        _write("finishing")
