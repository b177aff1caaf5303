"""What every launcher does with a command's trials: keep their results, and repeat disturbed ones."""

import sys
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from statistics import fmean
from typing import TYPE_CHECKING

from suite.config.request import Request, Trial
from suite.config.search import Point
from suite.core import stopping
from suite.core.errors import Lost, Refusal, StoreUnusable
from suite.core.result import Result
from suite.core.text import note
from suite.launch.resuming import Finished, identified, needs_rerun
from suite.outbox.keeper import Keeper, StoreKeeper, keep_refused
from suite.store.display import has_only_unsupported_failures
from suite.store.location import Location

if TYPE_CHECKING:
    from suite.store.tracking import Store


class Sweep(ABC):
    """One command's trials. No trial's failure stops the rest. A single trial has no parent run."""

    def __init__(self, request: Request, command: str) -> None:
        self.request, self.location = request, Location.resolve()
        self.interrupted = False
        self.is_stored = False  # True once the store has all of this command's runs
        self.count = len(request.trials) * (request.search.most_points if request.search else 1)
        self.tried: list[tuple[Point, float | None]] = []  # a search's points, with their values
        self._results: dict[int, Result] = {}  # each trial's latest, by its number
        self._disturbed: set[int] = set()  # the trials to run again
        self._reruns = 0  # so far, of each trial that is being run
        self._is_whole = False
        self._sweep_command = command if request.is_sweep or self.count > 1 else None
        self._keeper = Keeper()
        self._finished = Finished(self.location)

    @property
    def results(self) -> list[Result]:
        """The latest result of each trial, in the request's order."""
        return [self._results[number] for number in sorted(self._results)]

    @property
    def status(self) -> str:
        """`ok` if every trial completed, `killed` if a signal stopped the sweep, else `failed`."""
        if self.interrupted:
            return "killed"
        return "ok" if self._is_whole and all(r.completed for r in self.results) else "failed"

    @property
    def _parents_status(self) -> str:
        """A cell that this machine does not support is a finding, and no failure of the sweep."""
        statuses = [result.status for result in self.results]
        is_sound = self._is_whole and has_only_unsupported_failures(statuses)
        return "ok" if is_sound else self.status

    @property
    def stored_parent(self) -> "tuple[Store, str] | None":
        """The store and the id of the sweep's own run, once the sweep has ended and is stored."""
        has_ended = self._is_whole or self.interrupted  # rather than been refused
        uploader = self._keeper.uploader if isinstance(self._keeper, StoreKeeper) else None
        if self.is_stored and has_ended and uploader and uploader.parent_id:
            return uploader.store, uploader.parent_id
        return None

    def run(self) -> None:
        """Runs every trial. Disturbed ones run again at the end, when the other work may be over."""
        if not self.request.launcher.node_rank:
            experiment = self.request.trials[0].spec.experiment
            self._keeper = StoreKeeper(self.location, experiment, self._sweep_command)
        try:
            if self.request.search:
                self.request.search.run(self._measure_points)
            else:
                self._run_request()
            self._is_whole = True
        except KeyboardInterrupt:
            self.interrupted = True
        finally:
            try:
                self.is_stored = self._keeper.close(self._parents_status)
            except KeyboardInterrupt:  # a second Ctrl-C; the results are on disk
                self.interrupted = True

    def _run_request(self) -> None:
        self._reruns = 0
        self._run_trials(self._numbered(range(sys.maxsize)))
        while again := self._disturbed:
            note(f"Repeating {len(again)} trial(s) that other work disturbed. See the key reruns.")
            self._disturbed, self._reruns = set(), self._reruns + 1
            self._run_trials(self._numbered(again))
        stopping.heed()

    def _measure_points(self, points: list[Point]) -> list[float | None]:
        """The mean of the searched metric at each point. None where a repeat lacks it, or does not count."""
        self.request = self.request.at(points, len(self._results))
        assert self.request.search
        self._run_request()
        metric, found = self.request.search.metric, defaultdict(list)
        for number, trial in enumerate(self.request.trials, self.request.trials.first_number):
            result = self._results[number]
            found[trial.cell].append(None if result.why_unranked else result.metrics.get(metric))
        values = [None if None in each else fmean(filter(None, each)) for each in found.values()]
        self.tried += zip(points, values, strict=True)
        return values

    @abstractmethod
    def _run_trials(self, trials: Iterable[tuple[int, Trial]]) -> None:
        """Runs each numbered trial or skips it, and passes its result to `_record`."""

    def _numbered(self, numbers: Container[int]) -> Iterator[tuple[int, Trial]]:
        for number, trial in enumerate(self.request.trials, self.request.trials.first_number):
            if number in numbers:
                stopping.heed()
                yield number, identified(trial)

    def _record(self, number: int, trial: Trial, result: Result) -> None:
        self._results[number] = result
        if self._sweep_command and needs_rerun(trial.spec, result, self._reruns):
            self._disturbed.add(number)
        if self.count > 1:
            name = " " if self.request.launcher.name == "local" else f"[{number + 1}/{self.count}]"
            note(f"{name} {result.status}{f': {result.reason}' if result.reason else ''}")

    def _name(self, number: int, trial: Trial) -> str:
        return f"[{number + 1}/{self.count}] {trial.command.removeprefix('python -m suite ')}"

    def _refused(self, trial: Trial, refusal: Refusal) -> Result:
        """Keeps the refusal as a result. A single run raises it, unless a cluster lost its job."""
        was_sent = isinstance(refusal, Lost) and self.request.launcher.name != "local"
        is_one_of_many = self.request.is_sweep or self._results or was_sent
        if isinstance(refusal, StoreUnusable) or not is_one_of_many:
            raise refusal
        return keep_refused(trial, refusal, self._keeper)
