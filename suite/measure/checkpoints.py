"""Saves a full trial between steps, and brings it back. All its processes do so together."""

import secrets
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from suite import __version__
from suite.core.events import Event, EventWriter, last, read_events
from suite.core.protocols import Task, Trainer
from suite.core.ranks import process_number
from suite.core.spec import TrialSpec
from suite.measure import checkpoint_file, history
from suite.measure.checkpoint_file import CheckpointFile
from suite.measure.position import Position


class Checkpoints:
    """Each process has a file of its own. Older ones go only once every process has the new one."""

    def __init__(
        self,
        spec: TrialSpec,
        trainer: Trainer,
        scored_task: Task,
        events: EventWriter,
        of_all_processes: Callable[[Any], list[Any]],
    ) -> None:
        """Made after the rehearsal, whose events say what really runs."""
        assert spec.checkpoint_dir
        self._spec, self._trainer, self._task, self._events = spec, trainer, scored_task, events
        self._of_all_processes = of_all_processes
        self._folder, self._rank = Path(spec.checkpoint_dir), process_number()
        self._prelude: list[Event] = read_events(events.path)
        self._saved_at_s = 0.0

    @cached_property
    def _conditions(self) -> dict[str, Any]:
        """What must be the same in every part of a trial, or one label would cover two things."""
        spec = self._spec
        seen = (last(self._prelude, "ready") or Event()) | (last(self._prelude, "observed") or {})
        return {
            "trial": spec.request_id,
            "rank": self._rank,
            "device": spec.found_device.name,
            "system": spec.system,
            "data": spec.prepared.fingerprint,
            "processes": spec.processes,
            "batch_size": spec.batch_size,
            "accumulate": spec.accumulate,
            "suite": __version__,
            **{key: seen.get(key) for key in ("threads", "compiled", "cpu_capability", "params")},
            **seen.get("libraries", {}),
        }

    def is_due(self, position: Position) -> bool:
        """Whether `checkpoint_every` has passed on the trial's clock since the last one."""
        every_s = self._spec.checkpoint_every_s
        return every_s is not None and position.elapsed_s - self._saved_at_s >= every_s

    def save(self, position: Position, start: float, mark_edge: Callable[[], None]) -> float:
        """Writes a checkpoint, and returns the time at which training goes on. A failure is logged, and ends nothing."""
        offset = self._events.path.stat().st_size
        mark_edge()
        if last(self._prelude, "meter"):
            history.await_reading(self._events, offset, start)
        # Two runs of one trial can reach the same step, and their ranks' files must not mix.
        name = self._of_all_processes(f"{position.step:012}-{secrets.token_hex(4)}")[0]
        path = checkpoint_file.path_of(self._folder, self._rank, name)
        problem = self._first_problem(partial(self._write, path, position, start))
        for other in checkpoint_file.files_of(self._folder, self._rank).values():
            if (other == path) == bool(problem):
                with suppress(OSError):
                    other.unlink()
        self._of_all_processes(None)  # a slow disk must not hold up the next window
        self._saved_at_s, end = position.elapsed_s, self._events.clock()
        mark_edge()
        self._events.emit("checkpoint", start=start, end=end, step=position.step, problem=problem)
        return end

    def _write(self, path: Path, position: Position, start: float) -> None:
        checkpoint_file.write(
            path,
            {"trainer": self._trainer.state(), "task": self._task.artifact_state()},
            {"conditions": self._conditions, "position": asdict(position)},
            partial(history.copy_log, self._events, start, position.step),
        )

    def _first_problem(self, action: Callable[[], object]) -> str | None:
        problem = _problem_of(action)
        if problem and self._spec.processes > 1:
            problem = f"on rank {self._rank}, {problem}"
        return next(filter(None, self._of_all_processes(problem)), None)

    def resume(self) -> Position:
        """Restores the latest checkpoint that every process can use. Returns its position, or the start."""
        start = self._events.clock()
        files, problems = checkpoint_file.files_of(self._folder, self._rank), []
        for name, path in list(files.items()):
            if problem := _problem_of(partial(self._check, path)):
                problems.append(_set_aside(files.pop(name), problem))
        held, all_problems = zip(*self._of_all_processes((list(files), problems)), strict=True)
        problems = [problem for of_one in all_problems for problem in of_one]
        if latest := max(set.intersection(*map(set, held)), default=None):
            with CheckpointFile(files[latest]) as file:
                if not (problem := self._first_problem(partial(self._restore, file))):
                    return self._continue(file, start)
            problems.append(_set_aside(files[latest], problem))
            self._trainer.reset()
            self._task.restore_artifacts({})
        elif any(held):
            problems.append(
                "Not every rank found its own file. Put SUITE_CHECKPOINTS where all nodes see it."
            )
        if problems:
            self._events.emit("checkpoint_unused", reason=problems[0])
        return Position()

    def _check(self, path: Path) -> None:
        with CheckpointFile(path) as file:
            manifest = file.manifest()
            for key, ours in self._conditions.items():
                if (theirs := manifest["conditions"].get(key)) != ours:
                    raise ValueError(f"it was made with {key}={theirs}, and this run has {ours}")
            Position(**manifest["position"])
            file.verify()

    def _restore(self, file: CheckpointFile) -> None:
        self._trainer.restore(file.section("trainer"))
        self._task.restore_artifacts(file.section("task"))
        self._trainer.sync()

    def _continue(self, file: CheckpointFile, start: float) -> Position:
        position = Position(**file.manifest()["position"])
        with file.events() as copy:
            history.replay(copy, self._events)
        self._of_all_processes(None)  # the clocks start together
        self._saved_at_s, now = position.elapsed_s, self._events.clock()
        self._events.emit(
            "resumed",
            t=now,
            unix_time=time.time(),
            start=start,
            end=now,
            step=position.step,
            elapsed_s=position.elapsed_s,
        )
        return position


def _problem_of(action: Callable[[], object]) -> str | None:
    try:
        action()
    except Exception as error:  # a damaged file, or a user's network, can raise anything
        traceback.print_exc()
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        return cause[:300].rstrip(".")
    return None


def _set_aside(path: Path, problem: str) -> str:
    with suppress(OSError):
        path.replace(path.with_suffix(".unused"))
    return f"{path.name} was set aside: {problem}."
