"""Adds the reports of a script's ranks up to the windows of one trial.

Ranks wait for each other in every step, so the first one's times are the slowest one's. The samples
of the same steps are added over all ranks.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from typing import Any

from suite.core.events import Fields
from suite.core.script import Script

Report = dict[str, Any]  # a line that suite/hooks/stopwatch.py has written
_Work = tuple[int | None, int | None, int]  # one step's samples, tokens and accumulated parts

_USUAL_SHARE = 0.25  # of all steps, which must have one size for it to be called the batch
ASK_FOR_SAMPLES = "Add samples_per_step=N, over all ranks, or call suite.api.report_step."


class Ranks:
    """Holds the first rank's reports back until the others have reported the same steps."""

    def __init__(self, script: Script) -> None:
        self._script = script
        self.facts: dict[int, Report] = {}  # by rank
        self.world = 1
        self.peak_memory_gb: float | None = None
        self.step = 0  # of the trial, which may have several processes one after another
        self.uncounted_steps = 0
        self.why_uncounted = ""
        self.latest_step = self.longest_window = 0  # in steps, over all ranks
        self._waiting: deque[Report] = deque()
        self._others: dict[int, dict[int, _Work]] = defaultdict(dict)  # by rank and step
        self._reached: Counter[int] = Counter()
        self._batches: Counter[tuple[int, int]] = Counter()  # steps, by samples and parts

    def add(self, report: Report) -> None:
        """Takes any rank's report."""
        kind, rank = report["event"], report["rank"]
        if kind == "facts":
            self.facts[rank] = self.facts.get(rank, {}) | report
            self.world = report["world"]
        elif kind == "window":
            works = _works(report)
            self.latest_step = max(self.latest_step, report["step"])
            self.longest_window = max(self.longest_window, len(works))
            self.peak_memory_gb = (
                max(self.peak_memory_gb or 0, report["peak_memory_gb"] or 0) or None
            )
            if rank:
                self._others[rank].update(enumerate(works, report["step"] - len(works) + 1))
                self._reached[rank] = report["step"]
        if kind in ("window", "quality") and not rank:
            self._waiting.append(report)

    def ready(self, is_last_call: bool) -> Iterator[Report]:
        """The first rank's windows and qualities in order, as far as all ranks have come."""
        while self._waiting:
            report = self._waiting[0]
            steps = (self._reached[rank] for rank in range(1, report["world"]))
            if not is_last_call and any(step < report.get("step", 0) for step in steps):
                return
            yield self._waiting.popleft()

    def count(self, report: Report) -> Fields | None:
        """A window's work over all ranks. None if it is not known."""
        own, script = _works(report), self._script
        self.step += len(own)
        first = report["step"] - len(own) + 1
        others = [self._others[rank] for rank in range(1, report["world"])]
        unknown = None, None, 0
        steps = [
            [work, *(other.pop(number, unknown) for other in others)]
            for number, work in enumerate(own, first)
        ]
        can_add = not others or self._have_own_samples()
        samples = [script.samples_per_step or _sum(step, 0, can_add) for step in steps]
        tokens = [script.tokens_per_step or _sum(step, 1, can_add) for step in steps]
        if None in samples or not any(samples):
            self.uncounted_steps += len(own)
            self.why_uncounted = (
                "Its steps were seen, but not how many samples each has."
                if can_add
                else f"It cannot be seen whether each of its {report['world']} ranks trains on "
                "samples of its own."
            )
            return None
        self._batches.update((size or 0, work[2]) for size, work in zip(samples, own, strict=True))
        counted: Fields = {
            "step": self.step,
            "steps": len(own),
            "samples": sum(filter(None, samples)),
        }
        if None not in tokens and any(tokens):
            counted["tokens"] = sum(filter(None, tokens))
        return counted

    def _have_own_samples(self) -> bool:
        """Under tensor or pipeline parallelism, several ranks work on the same samples."""
        facts = list(self.facts.values())
        if len(facts) < self.world:
            return False
        if all(each.get("has_own_samples") for each in facts):
            return True
        first_batches = {each.get("first_batch") for each in facts} - {None}
        return len(first_batches) == len(facts) and len({each["params"] for each in facts}) == 1

    @property
    def batch(self) -> tuple[int, int] | None:
        """The samples and accumulated parts of a whole step. None if steps differ too much."""
        least = _USUAL_SHARE * self._batches.total()
        return max(
            (batch for batch, steps in self._batches.items() if steps >= least), default=None
        )


def _works(window: Report) -> list[_Work]:
    return [tuple(work) for count, *work in window["runs"] for _ in range(count)]


def _sum(step: list[_Work], place: int, can_add: bool) -> int | None:
    amounts = [work[place] for work in step]
    return sum(filter(None, amounts)) if can_add and None not in amounts else None
