"""Turns the reports from a script's processes into the events of a trial, and says when to stop."""

import os
import time

from suite.core.device import PRECISION_FACTS
from suite.core.errors import Unsupported
from suite.core.events import Event, EventWriter
from suite.core.observed import Found
from suite.core.script import Script
from suite.core.spec import TrialSpec
from suite.hardware.cpu import usable_cores
from suite.measure.position import Position
from suite.measure.script.ranks import ASK_FOR_SAMPLES, Ranks, Report
from suite.measure.stopping import Stopping

_NO_STEPS = (
    "No training step was seen. PyTorch's optimizers and Keras's fit are seen in Python 3.8 or "
    "later, if PYTHONPATH reaches it; any other loop can call suite.api.report_step."
)
_SIDE_BY_SIDE = (
    "Several processes trained side by side without being ranks of one job. Measure one at a time."
)
_STEPS_BEFORE_ASKING = 5


class Follower:
    """The recorder of a script. It takes no step itself, but follows the same protocols."""

    def __init__(self, spec: TrialSpec, script: Script, events: EventWriter) -> None:
        self._spec, self._script, self._events = spec, script, events
        self.ranks = Ranks(script)
        self.stop: str | None = None  # the protocol's reason, once it has one
        self.has_framework = False  # one that we watch has been imported
        self._position = Position()
        self._stopping = Stopping(spec, 1, self._position)
        self._offset = events.clock() - time.clock_gettime(time.CLOCK_MONOTONIC)
        self._start_clock(events.clock())  # anew at the first step, if one is ever seen
        self._trouble = ""  # why the windows so far do not tell the whole story
        self._metric: dict[str, object] | None = None
        self._observed: Found = {}

    def follow(self, reports: list[Report], is_last_call: bool = False) -> None:
        """Logs what `reports` complete. Raises Unsupported if the run cannot be what was asked for."""
        for report in reports:
            self.ranks.add(report)
            kind = report["event"]
            self.has_framework |= kind == "attached"
            if kind == "mistake":
                raise Unsupported(report["reason"])
            if kind == "unseen":
                self._trouble = f"Its steps could not be counted: {report['reason']}."
            elif kind == "facts":
                self._trouble = self._trouble if self._trouble == _SIDE_BY_SIDE else ""
                self._check_facts(report)
        for report in self.ranks.ready(is_last_call):
            if not self.stop:
                (self._window if report["event"] == "window" else self._quality)(report)
        if (observed := self._found(is_last_call)) != self._observed:
            self._observed = observed
            self._events.emit("observed", **observed)

    def _start_clock(self, start: float) -> None:
        self.clock_start = self._edge = start
        unix_time = time.time() - (self._events.clock() - start)
        self._events.emit("clock_started", t=start, unix_time=unix_time)

    def _window(self, report: Report) -> None:
        start, end = report["start"] + self._offset, report["end"] + self._offset
        if not self.ranks.step:
            self._start_clock(start)
        if start < self._edge - 1e-6:
            self._trouble = _SIDE_BY_SIDE
        counted, self._edge = self.ranks.count(report), max(self._edge, end)
        self._position.step = self.ranks.step
        if counted and end > start:
            window: Event = {"event": "window", "t": end, "start": start, "end": end, **counted}
            if report["data_wait_s"] is not None:
                window["data_wait_s"] = min(report["data_wait_s"], end - start)
            if report["partial"]:
                window["partial"] = True
            self._events.append(window)
            self._stopping.add(window)
        protocol = self._spec.protocol
        if protocol.name == "full":  # the script has its own end, and goes on past a target
            limit = protocol.max_time_s
            self.stop = "max_time" if limit and end - self.clock_start >= limit else None
        elif (why := self._why_no_rate()) and self.ranks.step >= _STEPS_BEFORE_ASKING:
            raise Unsupported(f"protocol={protocol.name} needs a rate. {why}")
        elif self._stopping.windows:
            self.stop = self._stopping.reason()

    def _quality(self, report: Report) -> None:
        self._metric = {key: report[key] for key in ("name", "lower_is_better")} | {
            "is_share": False
        }
        start, self._edge = self._edge, max(self._edge, report["t"] + self._offset)
        self._events.emit(
            "evaluation", start=start, end=self._edge, step=self.ranks.step, quality=report["value"]
        )

    def _why_no_rate(self) -> str | None:
        ranks = self.ranks
        if self._trouble:
            advice = "" if self._trouble == _SIDE_BY_SIDE else " Call suite.api.report_step."
            return self._trouble + advice
        if not ranks.step:
            return _NO_STEPS
        is_mostly_unknown = 2 * ranks.uncounted_steps > ranks.step
        return f"{ranks.why_uncounted} {ASK_FOR_SAMPLES}" if is_mostly_unknown else None

    def check_outcome(self) -> None:
        """Raises Unsupported if a script that ended well never showed what was asked for."""
        if self._spec.target and not self._metric and not self.stop:
            raise Unsupported(
                "target= needs the script's quality, and it reported none. Call "
                "suite.api.report_quality after each evaluation."
            )

    def _check_facts(self, report: Report) -> None:
        """A result is never stored under a device or a precision that it did not use."""
        device, names = self._spec.found_device, report["devices"]
        if report["world"] > report.get("local_world", report["world"]):
            raise Unsupported(
                "The script's ranks span machines, and suite measure meters only one."
            )
        if names and (names == ["cpu"]) != (device.kind == "cpu"):
            remedy = "Type hw=cpu, or move" if names == ["cpu"] else "Leave hw out, or move"
            raise Unsupported(
                f"The script trains on {', '.join(names)}, but the trial's device is {device.name}. "
                f"{remedy} the script to that device."
            )
        is_whole = names and len(self.ranks.facts) >= self.ranks.world
        if is_whole and (used := self._devices()) < self._spec.devices:
            raise Unsupported(
                f"The script uses {used} of the trial's {self._spec.devices} devices. Type "
                f"devices={used}, or give it more ranks."
            )
        stated, seen = self._script.precision, _precision(report)
        if stated and seen and stated != seen:
            raise Unsupported(
                f"precision={stated}, but the script computes in {seen}. Leave it out."
            )

    def _devices(self) -> int:
        names = {name for facts in self.ranks.facts.values() for name in facts["devices"]}
        return max(len(names), self.ranks.world) if names else self._spec.devices

    def _found(self, is_last_call: bool) -> Found:
        ranks, on_cpu = self.ranks, self._spec.found_device.kind == "cpu"
        facts = ranks.facts.get(0, {})
        threads = sum(each.get("threads") or usable_cores() for each in ranks.facts.values())
        found: Found = {
            "framework": facts.get("framework"),
            "precision": _precision(facts) or self._script.precision,
            "devices": self._devices() if on_cpu else self._spec.devices,
            "threads": min(threads or usable_cores(), os.cpu_count() or 1),
            "memory_scope": "process" if on_cpu or not facts else "device tensors",
        }
        for key in ("libraries", "compute_dtype", "compiled", "params"):
            if facts.get(key) is not None:
                found[key] = facts[key]
        if ranks.batch:
            found["batch_size"], found["accumulate"] = ranks.batch[0], ranks.batch[1] or 1
        if self._metric:
            found["quality_metric"] = self._metric
        if (ranks.step or is_last_call) and (why := self._why_no_rate()):
            found["no_rate"] = why
        return found


def _precision(facts: Report) -> str | None:
    dtype, is_tf32 = facts.get("compute_dtype"), bool(facts.get("tf32"))
    alike = [name for name, each in PRECISION_FACTS.items() if each.dtype == dtype]
    return "tf32" if is_tf32 and "tf32" in alike else next(iter(alike), dtype)
