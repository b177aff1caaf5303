"""Which of a cell's trials are evidence. Every command and the API go through `exclusions`."""

import math
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from suite.core.result import Result

DOES_NOT_FIT = "does not fit"
CUT_SHORT = "cut short"
_STATUS_WORDS = {"out_of_memory": DOES_NOT_FIT, "running": "still running"}
# By cause, what the command of a replacement must go without.
_CULPRITS = {
    "smoke run": ("protocol=", "protocol."),
    "debug size": ("size=",),
    "profiled": ("profile=",),
    CUT_SHORT: ("max_time=",),
}


@dataclass(frozen=True, eq=False)
class Exclusion:
    """A trial that gives no figure."""

    result: Result
    cause: str  # in a word or three
    why: str
    is_void: bool  # it says nothing of the machine, whereas a crash or a miss does
    is_replaced: bool  # another trial of its seed has taken its place

    @property
    def command(self) -> str | None:
        """What would replace it, where running again can."""
        if self.is_replaced or self.cause in (*_STATUS_WORDS.values(), "diverged", "at chance"):
            return None
        return command_without(self.result, *_CULPRITS.get(self.cause, ()))


def exclusions(trials: Sequence[Result]) -> list[Exclusion]:
    """Of one cell's trials, oldest first, those that are not ranked."""
    sound = [trial for trial in trials if trial.completed and not trial.void]
    found = []
    for number, trial in enumerate(trials):
        if is_capped(trial) and not trial.void and (longer := _longer(trial, sound)):
            why = "max_time stopped it before its target, and a longer trial counts instead"
            is_replaced = any(other.seed == trial.seed for other in longer)
            found.append(Exclusion(trial, CUT_SHORT, why, True, is_replaced))
        elif why := trial.why_unranked or "":
            others = trials if trial.void else trials[number + 1 :]
            is_replaced = any(r.seed == trial.seed and not r.why_unranked for r in others)
            found.append(Exclusion(trial, _cause(trial), why, bool(trial.void), is_replaced))
    return found


def is_capped(trial: Result) -> bool:
    """Whether max_time stopped it short of its target, which it may yet have reached."""
    was_stopped = trial.has_warning("time_capped") or trial.observed.get("stopped_by") == "max_time"
    return trial.status == "target_missed" and was_stopped


def clock_s(trial: Result) -> float | None:
    """How long it trained and evaluated."""
    metrics = trial.metrics
    length_s = metrics.get("train_s", 0) + metrics.get("eval_s", 0)
    return metrics.get("time_to_accuracy_s") or length_s or None


def command_without(trial: Result, *prefixes: str) -> str | None:
    """The command that repeats the trial, less the words that start with one of `prefixes`."""
    with suppress(ValueError):  # a quote that is not closed
        words = shlex.split(trial.command or "")
        return shlex.join(word for word in words if not word.startswith(prefixes)) or None
    return None


def _longer(capped: Result, sound: Sequence[Result]) -> list[Result]:
    """The trials that make a capped one say nothing.

    One that outlasted every finished trial of the other seeds is the slowest of them, and stays
    as a miss: dropping it would flatter the rest.
    """
    own_s = clock_s(capped) or 0

    def supersedes(other: Result) -> bool:
        if is_capped(other):
            return other.seed == capped.seed and (clock_s(other) or 0) > own_s
        return other.seed == capped.seed or (clock_s(other) or math.inf) > own_s

    return list(filter(supersedes, sound))


def _cause(trial: Result) -> str:
    if trial.completed:
        return trial.void.code if trial.void else "at chance"
    if trial.is_disturbed and trial.void:  # the other work may have taken its memory
        return trial.void.code
    return _STATUS_WORDS.get(trial.status, trial.status)
