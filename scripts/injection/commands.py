"""Runs suite's commands as forks of this process, which has imported everything, and signals them."""

import ctypes
import os
import select
import signal
import sys
import time
from contextlib import suppress
from functools import wraps

import psutil

from suite import cli
from suite.launch import local, process, rank, trial
from suite.outbox import keeper, recovery

_PR_SET_CHILD_SUBREAPER = 36
_PATIENCE_S = 300  # for a command that should take seconds
_DYING_S = 5
# Each phase lasts from the call of its function to the next phase's.
_PHASES = {
    "request": (cli, "_dispatch"),
    "start-up": (local, "run_trial"),
    "opening": (keeper.StoreKeeper, "start"),
    "building": (process.Worker, "train"),
    "summary": (trial, "conclude_trial"),
    "upload": (keeper.StoreKeeper, "end"),
    "closing": (keeper.StoreKeeper, "close"),
    "recovery": (recovery, "_open"),
}
WORKER_PHASES = ("step", "evaluation", "checkpoint")  # the trainer reports these


def _report_progress(pipe):
    os.environ["WITNESS_PIPE"] = f"/proc/{os.getpid()}/fd/{pipe}"

    def report(owner, name, before=None, after=None):
        function = getattr(owner, name)

        @wraps(function)
        def reporting(*arguments, **options):
            if before:
                os.write(pipe, f"{before} {time.monotonic()}\n".encode())
            value = function(*arguments, **options)
            if after:
                os.write(pipe, f"{after(*arguments)}\n".encode())
            return value

        setattr(owner, name, reporting)

    for phase, place in _PHASES.items():
        report(*place, before=phase)
    report(rank.Rank, "__init__", after=lambda self, *_: f"worker {self.process.pid}")
    report(cli, "_dispatch", after=lambda *_: f"ended {time.monotonic()}")


class Command:
    """A running command, and the phases that it has been through."""

    def __init__(self, words, log):
        # Orphans come to us, so that none can go unnoticed.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
        self.marks, self.worker = [], None  # phases with their starting times; the latest worker
        self._pipe, theirs = os.pipe()
        sys.stdout.flush()
        if not (pid := os.fork()):
            status = 70
            try:
                for stream in (1, 2):
                    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT), stream)
                signal.signal(signal.SIGINT, signal.default_int_handler)  # even if we ignore it
                _report_progress(theirs)
                status = cli.main(words)
            except BaseException:
                sys.excepthook(*sys.exc_info())
            finally:
                os._exit(status)
        os.close(theirs)
        self.supervisor = psutil.Process(pid)

    def _listen(self, seconds):
        """False once it has nothing more to say."""
        if not select.select([self._pipe], [], [], seconds)[0]:
            return False
        lines = os.read(self._pipe, 65536).decode().splitlines()
        for word, value in map(str.split, lines):
            if word != "worker":
                self.marks.append((word, float(value)))
            else:
                with suppress(psutil.NoSuchProcess):
                    self.worker = psutil.Process(int(value))
        return bool(lines)

    def reach(self, phase, count, delay_s):
        """Waits until `delay_s` into the `count`th `phase`. Gives the phase then, unless it has ended."""
        while len(starts := [at for name, at in self.marks if name == phase]) < count:
            if not self._listen(_PATIENCE_S):
                return None
        time.sleep(max(0, starts[count - 1] + delay_s - time.monotonic()))
        while self._listen(0):
            pass
        return None if (now := self.marks[-1][0]) == "ended" else now

    def send(self, number, target):
        """Gives who got it: the supervisor alone, if there is no worker at this moment."""
        has_worker = False
        if target != "supervisor" and self.worker:
            with suppress(psutil.NoSuchProcess):
                if self.worker.status() != psutil.STATUS_ZOMBIE:
                    self.worker.send_signal(number)
                    has_worker = True
        if target != "worker" or not has_worker:
            self.supervisor.send_signal(number)
        return target if has_worker else "supervisor"

    def finish(self):
        """Its exit status, and how many processes outlived it. Those are then killed."""
        while self._listen(_PATIENCE_S):
            pass
        os.close(self._pipe)
        try:
            status = self.supervisor.wait(_PATIENCE_S)
        except psutil.TimeoutExpired:
            status = None
        deadline = time.monotonic() + _DYING_S
        while (left := _descendants()) and time.monotonic() < deadline:
            time.sleep(0.02)
        for each in left:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        psutil.wait_procs(left, _DYING_S)
        return status, len(left)


def _descendants():
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return []
    return psutil.Process().children(recursive=True)
