"""The supervisor's part in measuring a user's command: its checks, its environment and its end."""

import json
import os
import shutil
import sys
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import IO

import psutil

from suite import hooks
from suite.config.script_sources import script_digest
from suite.core.errors import Refusal, Unsupported
from suite.core.script import Script
from suite.core.spec import TrialSpec
from suite.hardware import vendors
from suite.hardware.visibility import device_environment
from suite.launch.environment import OTHER_LAUNCHERS_VARIABLES
from suite.launch.rank import Rank
from suite.measure.script.run import INVOCATION_FILE

_GRACE_S = 10  # for a stopped script to clean up
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "TF_NUM_INTRAOP_THREADS")


def check_script(spec: TrialSpec, script: Script) -> None:
    """Refuses a command that this machine cannot run, or would run with other code or cards."""
    shared = "A cluster's machines need it at the same path, as on a shared file system."
    if not os.path.isdir(script.folder):
        raise Refusal(f"The command's folder {script.folder} is not on this machine. {shared}")
    program = script.invocation.arguments[0]
    path = _inherited(script).get("PATH", os.defpath)
    if not shutil.which(
        os.path.join(script.folder, program) if "/" in program else program, path=path
    ):
        raise Refusal(
            f"'{script.command[0]}' is not a program that can be run here. The command goes to no "
            "shell: write it as separate words, such as python train.py, and set variables with env."
        )
    if script_digest(script.command, Path(script.folder)) != script.digest:
        raise Refusal(f"The script here is not the one that the trial was asked for with. {shared}")
    kind = spec.found_device.kind
    cards = [] if kind == "cpu" or script.knows_devices else vendors.visible_cards(kind)
    if len(cards) > 1:
        raise Unsupported(
            f"This machine shows {len(cards)} accelerators. Say how many the script uses with "
            "devices=N, and which with device_ids. Only those are locked, metered and shown to it."
        )


def _inherited(script: Script) -> dict[str, str]:
    if not script.invocation.is_remote:
        return script.invocation.environment
    # The job is ours. With its variables, a framework would leave starting the ranks to Slurm.
    ours = {k: v for k, v in os.environ.items() if not OTHER_LAUNCHERS_VARIABLES.fullmatch(k)}
    return ours | script.invocation.environment


def script_environment(spec: TrialSpec, script: Script, scratch: Path) -> dict[str, str]:
    """The user's own, with the hooks and the trial's devices. None of our tuning is in it."""
    inherited = _inherited(script)
    masks = {name for vendor in vendors.all_vendors() for name in vendor.masks}
    boot = str(Path(hooks.__file__).parent / "boot")
    return {
        **inherited,
        **(spec.variables.values if spec.variables else {}),
        **{name: value for name, value in device_environment(spec).items() if name in masks},
        **dict.fromkeys(_THREAD_VARIABLES if spec.threads else (), str(spec.threads)),
        "PYTHONPATH": os.pathsep.join(filter(None, [boot, inherited.get("PYTHONPATH")])),
        "SUITE_SEED": str(spec.seed),
        hooks.FOLDER_VARIABLE: str(scratch),
        hooks.WINDOW_VARIABLE: str(spec.protocol.window_s),
    }


class ScriptRank(Rank):
    """The one worker of a measured command. The command's own ranks are its descendants."""

    def __init__(
        self, spec: TrialSpec, command: list[str], directory: Path, environment: dict[str, str]
    ) -> None:
        """The worker finds what it must run beside its spec, which ends `command`."""
        assert spec.script
        scratch = Path(command[-1]).parent
        of_script = script_environment(spec, spec.script, scratch)
        invocation = replace(spec.script.invocation, environment=of_script)
        outputs = [os.dup(_descriptor(sys.stdout, 1)), os.dup(_descriptor(sys.stderr, 2))]
        try:
            (scratch / INVOCATION_FILE).write_text(json.dumps([asdict(invocation), outputs]))
            super().__init__(0, command, directory, environment, outputs)
        finally:
            for output in outputs:
                os.close(output)

    def kill(self) -> None:
        """Asks the script to end first. Its ranks may have left our process group."""
        processes: list[psutil.Process] = []
        with suppress(psutil.Error):
            if self.process.poll() is None:
                processes = psutil.Process(self.process.pid).children(recursive=True)
        try:
            if processes:
                self.process.terminate()  # so that it takes the script's end for no success
                for process in processes:
                    with suppress(psutil.Error):
                        process.terminate()
                self.wait(_GRACE_S)
        finally:
            for process in processes:
                with suppress(psutil.Error):
                    process.kill()
            super().kill()


def _descriptor(stream: IO[str], otherwise: int) -> int:
    """A caller may have replaced the stream with one that has no file."""
    with suppress(OSError, AttributeError):
        stream.flush()
        return stream.fileno()
    return otherwise
