"""The child process of a trial: a spec file in, an event file out.

    python -m suite.worker SPEC.json EVENTS.jsonl [--supervised]

It needs NumPy and its framework, and neither Hydra nor MLflow, so it runs in a vendor's image too.
With --supervised, standard input is a socket to the supervisor: the worker checks its device, waits
there for the finished spec, reports the edges of its windows, and ends when the socket closes. One
of several ranks that has finished stays alive until the supervisor releases it.
"""

import faulthandler
import os
import signal
import socket
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path

from suite.core.errors import (
    Lost,
    Unsupported,
    disk_full_reason,
    is_disk_full,
    is_out_of_memory,
    naming_the_extra,
)
from suite.core.events import EVENTS_FORMAT, EventWriter
from suite.core.imports import load
from suite.core.spec import TrialSpec
from suite.hardware.cpu import usable_cores
from suite.measure.recorder import Recorder


def _end_all() -> None:
    os.killpg(0, signal.SIGKILL)


def _ring() -> None:
    try:
        os.write(0, b".")
    except ConnectionError:  # the supervisor is gone, which is no fault of the trial's
        _end_all()


def _wait_for_supervisor() -> threading.Thread:
    """Waits for the word to start. Returns a thread that ends at the supervisor's next word."""
    _ring()
    _hear_supervisor()
    # If the supervisor dies, its guardian kills us. This thread does so if the guardian died too.
    listener = threading.Thread(target=_hear_supervisor, daemon=True)
    listener.start()
    return listener


def _wait_for_other_ranks(listener: threading.Thread) -> None:
    """A peer may still be fetching the last collective from us, and would fail if we left."""
    with socket.socket(fileno=os.dup(0)) as supervisor:
        supervisor.shutdown(socket.SHUT_WR)  # tells it that we have ended
    listener.join()


def _hear_supervisor() -> None:
    with suppress(ConnectionError):
        if os.read(0, 1):
            return
    _end_all()


def _train(spec_file: Path, events: EventWriter, supervised: bool) -> None:
    spec = TrialSpec.read(spec_file)
    threads = spec.threads or usable_cores()
    if spec.script:
        from suite.measure.script.run import ScriptRun

        run = ScriptRun(spec, spec.script, events, spec_file.parent)
        events.emit("ready", threads=threads, device_name=spec.found_device.name)
        _wait_for_supervisor()
        run.run(_ring)
        return
    try:
        trainer_class = load(spec.trainer)
    except ImportError as error:
        raise Unsupported(
            f"{spec.framework} cannot be imported ({error}). Run scripts/setup, or point "
            "framework.python at an interpreter that has it."
        ) from error
    events.emit("ready", threads=threads, **trainer_class.claim_device(spec, threads))
    if supervised:
        listener = _wait_for_supervisor()
        spec = TrialSpec.read(spec_file)
    events.emit("building")
    with naming_the_extra(spec.task.extra, spec.model.name):
        trainer = trainer_class(spec, threads)
        Recorder(spec, trainer, events, _ring if supervised else lambda: None).run()
    if supervised and spec.processes > 1:
        _wait_for_other_ranks(listener)


def status_of(error: BaseException) -> str:
    """The status of a trial that ended with `error`."""
    if isinstance(error, Unsupported):
        return "unsupported"
    # Lightning turns SIGTERM into a SystemExit that would read as success.
    if isinstance(error, Lost) or type(error).__name__ == "SIGTERMException":
        return "killed"
    return "out_of_memory" if is_out_of_memory(error) else "failed"


def _reason(error: BaseException) -> str:
    if isinstance(error, Unsupported):
        return str(error)
    if status_of(error) == "killed":
        return "The worker was stopped by a signal."
    if is_disk_full(error):
        return disk_full_reason(getattr(error, "filename", None))
    return f"{type(error).__name__}: {error}"


def main(arguments: list[str]) -> int:
    """Runs the trial, logs any error as an event, and returns the exit status."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # The watchdog asks for the stacks so. It works even while the interpreter's lock is held.
    faulthandler.register(signal.SIGUSR1, chain=True)
    events = EventWriter(Path(arguments[1]))
    try:
        events.emit("started", format=EVENTS_FORMAT)
        _train(Path(arguments[0]), events, supervised="--supervised" in arguments)
    except BaseException as error:
        with suppress(OSError):
            traceback.print_exc()
        try:
            events.emit("error", status=status_of(error), reason=_reason(error)[:1500])
        except OSError as unlogged:
            return unlogged.errno or 1  # the exit status is the only way left to name the cause
        return 1
    return 0


if __name__ == "__main__":
    exit_status = main(sys.argv[1:])
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(exit_status)  # the frameworks take seconds to tear down what the system frees at once
