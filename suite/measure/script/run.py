"""Runs the user's command to its end, or to the protocol's."""

import json
import math
import os
import resource
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from suite.core.errors import Lost, Unsupported, is_out_of_memory
from suite.core.events import EventReader, EventWriter, Fields
from suite.core.files import write_whole
from suite.core.script import Invocation, Script
from suite.core.spec import TrialSpec
from suite.core.units import BYTES_PER_GB
from suite.hooks import REPORTS_FILE, STOP_FILE
from suite.measure.script.follower import Follower
from suite.measure.script.output import Output, last_words

INVOCATION_FILE = "invocation.json"  # beside the worker's spec, until the worker has read it
_POLL_S = 0.2
_STOP_S = 30  # for a script to reach its next step and end, before it gets SIGTERM
_EXIT_S = 10  # after SIGTERM
_LAST_OUTPUT_S = 2  # a process that it has left behind may hold its output open


class ScriptRun:
    """One run of the command. `scratch` is the folder that its processes report to."""

    def __init__(self, spec: TrialSpec, script: Script, events: EventWriter, scratch: Path) -> None:
        self._spec, self._script, self._events, self._scratch = spec, script, events, scratch
        fields, self._destinations = json.loads((scratch / INVOCATION_FILE).read_text())
        (scratch / INVOCATION_FILE).unlink()
        self._invocation = Invocation(**fields)
        (scratch / REPORTS_FILE).touch()
        self._reports: Any = EventReader(scratch / REPORTS_FILE)
        self._got_sigterm = False
        self._ended_at = math.inf

    def run(self, mark_edge: Callable[[], None]) -> None:
        """Logs the trial's events. `mark_edge` is called at the command's start and end."""
        signal.signal(signal.SIGTERM, self._on_sigterm)
        output, errors = (Output(each, self._invocation.masked) for each in self._destinations)
        mark_edge()
        follower = Follower(self._spec, self._script, self._events)
        start = follower.clock_start
        self._start(output, errors)
        try:
            self._follow(follower, start)
        finally:
            self._end(follower)
            mark_edge()
            for stream in (output, errors):
                stream.thread.join(_LAST_OUTPUT_S / 2)
        if self._got_sigterm:
            raise Lost("The command was stopped by a signal.")
        follower.follow(self._reports.read_new(), is_last_call=True)
        self._events.emit("command", start=start, end=self._ended_at)
        if self._process.returncode and not follower.stop:
            self._log_failure(last_words(list(errors.last_lines), list(output.last_lines)))
            return
        follower.check_outcome()
        finished: Fields = {"stop": follower.stop or "command_end"}
        if peak_gb := follower.ranks.peak_memory_gb or self._peak_of_unseen_command():
            finished["peak_memory_gb"] = peak_gb
        self._events.emit("finished", **finished)

    def _on_sigterm(self, *_: object) -> None:
        self._got_sigterm = True

    def _start(self, output: Output, errors: Output) -> None:
        try:
            self._process = subprocess.Popen(
                self._invocation.arguments,
                cwd=self._script.folder,
                env=self._invocation.environment,
                stdin=subprocess.DEVNULL,
                stdout=output.inlet,
                stderr=errors.inlet,
            )
        except OSError as error:
            raise Unsupported(
                f"Cannot run {self._script.command[0]}: {error.strerror}. If it is a script, put "
                "its interpreter before it, as in python train.py."
            ) from None
        finally:
            os.close(output.inlet)
            os.close(errors.inlet)
        self._waiter = threading.Thread(target=self._wait, daemon=True)
        self._waiter.start()

    def _wait(self) -> None:
        self._process.wait()
        self._ended_at = self._events.clock()

    def _follow(self, follower: Follower, start: float) -> None:
        limit_s = self._script.max_time_s or math.inf
        while self._waiter.is_alive() and not (follower.stop or self._got_sigterm):
            follower.follow(self._reports.read_new())
            # A script that has loaded a framework may still be on its way to the first step.
            shows_steps = follower.has_framework or follower.ranks.step
            if not shows_steps and self._events.clock() - start >= limit_s:
                follower.stop = "max_time"
            self._waiter.join(0 if follower.stop else _POLL_S)

    def _end(self, follower: Follower) -> None:
        """Has a script that still runs exit after a step, so that its own clean-up takes place."""
        ranks = follower.ranks
        if self._waiter.is_alive() and ranks.facts and not self._got_sigterm:
            # Ranks must leave at the same step, and each looks for it only at its windows' edges.
            step = ranks.latest_step + 3 * ranks.longest_window if ranks.world > 1 else 0
            write_whole(self._scratch / STOP_FILE, str(step))
            self._waiter.join(_STOP_S)
        for end in (self._process.terminate, self._process.kill):
            if self._waiter.is_alive():
                end()
                self._waiter.join(_EXIT_S)

    def _log_failure(self, said: str) -> None:
        code = self._process.returncode
        how = f"ended with status {code}" if code > 0 else f"died: {signal.strsignal(-code)}"
        lacks_memory = is_out_of_memory(RuntimeError(said)) or "MemoryError" in said
        reason = f"The command {how}." + (f" It said: {said}" if said else "")
        self._events.emit(
            "error", status="out_of_memory" if lacks_memory else "failed", reason=reason
        )

    def _peak_of_unseen_command(self) -> float | None:
        """Of its largest process. What it used on an accelerator is unknown."""
        if self._spec.found_device.kind != "cpu":
            return None
        unit = 1 if sys.platform == "darwin" else 1024
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        # A child starts with our own peak, so a smaller one of its own cannot be seen.
        is_its_own = peak > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return peak * unit / BYTES_PER_GB if is_its_own else None
