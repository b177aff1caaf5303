"""Cuts one process's training steps into timing windows, and reports each to the worker."""

from __future__ import annotations

import atexit
import json
import os
import platform
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

from . import FOLDER_VARIABLE, REPORTS_FILE, STOP_FILE, WINDOW_VARIABLE
from .devices import Devices

# Unlike perf_counter, this clock has the same zero in all processes, whatever their Python.
now = partial(time.clock_gettime, time.CLOCK_MONOTONIC)

# The first windows are shorter, so that the warm-up of a brief script can be told from the rest.
_FIRST_WINDOWS = (0, 1 / 8, 1 / 4, 1 / 2)
_LIBRARIES = {
    **{name: name for name in ("torch", "transformers", "keras", "tensorflow", "jax")},
    **dict.fromkeys(("pytorch_lightning", "lightning"), "lightning"),
}
_STOPPED_STATUS = 143  # as after SIGTERM, so that a shell does not go on as if the job were done


class Work(NamedTuple):
    """What this process trained on in one optimizer step. None means that it was not seen."""

    samples: int | None
    tokens: Any = None  # a number, or one that is still on the device
    parts: int = 1  # the batches whose gradients were added up


class Source:
    """Something that sees steps. Of several in one process, the highest priority is believed."""

    priority = 0
    sees_evaluation = False  # and so needs no help from PyTorch's hooks
    devices = Devices()
    has_failed = False

    def wait(self) -> None:
        """Returns once the device has finished the steps so far."""
        self.devices.wait()

    def settled(self, steps: list[Work]) -> list[Work]:
        """A window's steps, with any count that could only be read once the device had finished."""
        return steps

    def guarded(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Calls our own code. A fault in it ends the watching, and never the training."""
        if not self.has_failed:
            try:
                return function(*arguments)
            except Exception as error:
                self.give_up(f"watching it failed with {error!r:.300}")
        return None

    def give_up(self, reason: str) -> None:
        """Stops watching, and says why unless another source has taken over."""
        self.has_failed = True
        if stopwatch.source.priority <= self.priority:
            stopwatch.report("unseen", reason=reason)


class Stopwatch:
    """A window runs from one step's end to a later one's. Only there is the device waited for."""

    def __init__(self) -> None:
        self._folder = os.environ.get(FOLDER_VARIABLE, "")
        self._is_measured = os.path.isdir(self._folder)
        self._window_s = float(os.environ.get(WINDOW_VARIABLE, 1))
        self.forget()

    def forget(self) -> None:
        """Starts anew, as a forked process must."""
        self.source = Source()
        self.edge = 0.0  # when the last window or evaluation ended
        self.data_wait_s: float | None = None  # in the open window, if it can be seen
        self._start: float | None = None  # of the open window
        self._steps: list[Work] = []
        self._last_end = 0.0  # of a step
        self._is_partial = self._is_device_behind = False
        self._counted = self._windows = 0
        self._last_step: int | None = None
        self._world = 1

    def take_over(self, source: Source) -> None:
        """Believes `source` from now on, unless a better one is at work."""
        if source is not self.source and source.priority >= self.source.priority:
            if self._steps:
                self.pause()
            self.source = source

    def begin(self, since: float | None = None) -> None:
        """Training work starts or goes on. `since` is when its batch was asked for, if that is known."""
        if self._start is None:
            self.source.wait()
            self._start = now() if since is None else max(since, self.edge)
            self._is_partial = since is None

    def step(self, *works: Work) -> None:
        """Counts the optimizer steps that have just been taken, or queued on the device."""
        if self._start is None:  # a reported step after a reported evaluation
            self._start, self._is_partial = self.edge, True
        self._steps += works
        self._counted += len(works)
        self._last_end, self._is_device_behind = now(), self.source.devices.has_queue
        share = _FIRST_WINDOWS[self._windows] if self._windows < len(_FIRST_WINDOWS) else 1
        if self._is_partial or self._last_end - self._start >= share * self._window_s:
            self.catch_up()
            self._close()
            self._start = self.edge
            self._look_for_stop()
        if self._last_step is not None and self._counted >= self._last_step:
            # A launcher would answer a rank's failure by killing its peers, or by restarting them.
            raise SystemExit(0 if self._world > 1 else _STOPPED_STATUS)

    def catch_up(self) -> None:
        """Waits for the device, so that the end of the last step is known."""
        if self._is_device_behind:
            self.source.wait()
            self._last_end, self._is_device_behind = now(), False

    def pause(self, is_late: bool = False) -> None:
        """Training has given way to other work. `is_late` says that the other work is over already."""
        if self._steps:
            if not is_late:
                self.catch_up()
            self._is_partial |= self._is_device_behind
            self._close()
            self._look_for_stop()
        self._start, self._is_device_behind = None, False

    def _close(self) -> None:
        steps, self._steps = self.source.settled(self._steps), []
        plain = (w._replace(tokens=w.tokens if w.tokens is None else int(w.tokens)) for w in steps)
        self.report(
            "window",
            start=self._start,
            end=self._last_end,
            step=self._counted,
            runs=[[len(list(same)), *work] for work, same in groupby(plain)],
            partial=self._is_partial,
            data_wait_s=self.data_wait_s,
            peak_memory_gb=self.source.devices.peak_memory_gb(),
        )
        self.edge, self._windows = self._last_end, self._windows + 1
        self._is_partial, self.data_wait_s = False, None

    def _look_for_stop(self) -> None:
        try:
            with open(os.path.join(self._folder, STOP_FILE)) as file:
                self._last_step = int(file.read())
        except (OSError, ValueError):
            # A launcher may start its ranks in sessions of their own, which outlive a killed trial.
            if self._is_measured and not os.path.isdir(self._folder):
                self._last_step = 0

    def describe(self, **facts: Any) -> None:
        """Reports what this process trains with."""
        libraries = {"python": platform.python_version()}
        for module, name in _LIBRARIES.items():
            if version := getattr(sys.modules.get(module), "__version__", None):
                libraries[name] = str(version)
        devices = self.source.devices
        self.report(
            "facts", libraries=libraries, devices=devices.names, **{**devices.facts, **facts}
        )

    def report(self, kind: str, **fields: Any) -> None:
        """Appends a line for the worker, in one write so that processes never interleave."""
        with suppress(Exception):  # such as a full disk
            (rank, self._world), local = _place(), os.environ.get("LOCAL_WORLD_SIZE")
            head = {"event": kind, "t": now(), "pid": os.getpid(), "rank": rank}
            ranks = {"world": self._world, "local_world": int(local or self._world)}
            line = json.dumps({**head, **ranks, **fields}) + "\n"
            with open(os.path.join(self._folder, REPORTS_FILE), "ab", buffering=0) as file:
                file.write(line.encode())


def _place() -> tuple[int, int]:
    """This process's rank, and the number of ranks."""
    group: Any = sys.modules.get("torch.distributed")
    if hasattr(group, "is_initialized") and group.is_initialized():
        _known_place[:] = group.get_rank(), group.get_world_size()
    if _known_place:  # the group may be gone by the time of the last report
        return _known_place[0], _known_place[1]
    return int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))


_known_place: list[int] = []
stopwatch = Stopwatch()
os.register_at_fork(after_in_child=stopwatch.forget)
atexit.register(lambda: stopwatch.source.guarded(stopwatch.pause, True))
