"""Which trials need not run, since `resume=true` finds their result, and which must run again."""

import os
from collections.abc import Callable
from dataclasses import replace

from suite.config.request import Trial
from suite.core import stopping
from suite.core.errors import Refusal, StoreUnavailable
from suite.core.identity import request_id
from suite.core.result import Result
from suite.core.spec import TrialSpec
from suite.core.text import note
from suite.launch.nodes import Nodes
from suite.outbox.reading import stored_results
from suite.outbox.recovery import waiting_results
from suite.store.location import Location

_DEFAULT_RERUNS = "2"


def identified(trial: Trial) -> Trial:
    """The trial with its `request_id`, and with a number for `reruns`."""
    spec, default = trial.spec, os.environ.get("SUITE_RERUNS") or _DEFAULT_RERUNS
    if not default.isdecimal():
        raise Refusal(f"SUITE_RERUNS={default} must be a whole number, such as 0 or 2.")
    reruns = int(default) if spec.reruns is None else spec.reruns
    return replace(trial, spec=replace(spec, request_id=request_id(spec), reruns=reruns))


def needs_rerun(spec: TrialSpec, result: Result, reruns_so_far: int = 0) -> bool:
    """Whether `result` is disturbed and `spec` allows another try. A smoke run times nothing."""
    is_spoiled = result.completed and result.is_disturbed and result.protocol != "smoke"
    return is_spoiled and reruns_so_far < (spec.reruns or 0)


def data_fingerprint(spec: TrialSpec) -> str | None:
    """The fingerprint of the trial's data as it is on this machine now; None if it is refused."""
    from suite.data.prepare import stage

    try:
        return stage(spec).prepared.fingerprint
    except Refusal:  # the trial then runs, and gives the reason
        return None


class Finished:
    """Earlier results. Each stands in for one trial, so a request that names a trial twice needs two."""

    def __init__(self, location: Location) -> None:
        self._location = location
        self._by_experiment: dict[str, dict[str, list[Result]]] = {}

    def take(
        self,
        spec: TrialSpec,
        launcher: str = "local",
        fingerprint_of: Callable[[TrialSpec], str | None] = data_fingerprint,
    ) -> Result | None:
        """The latest result that can stand in for the trial, if `spec` says to resume.

        A local `spec` must be placed, since another machine's result does not count.
        """
        if not (spec.resume and spec.request_id):
            return None
        if spec.experiment not in self._by_experiment:
            self._by_experiment[spec.experiment] = self._by_request(spec.experiment)
        earlier = self._by_experiment[spec.experiment].get(spec.request_id, [])
        usable = [
            result
            for result in earlier
            if result.observed.get("launcher", "local") == launcher
            and (launcher != "local" or _ran_on(result, spec))
            and not needs_rerun(spec, result)
        ]
        # A request names the user's files by their path alone, and they may have changed since.
        if usable and (spec.dataset.path or spec.model.options.get("tokenizer", {}).get("path")):
            fingerprint = fingerprint_of(spec)
            if not (usable := [r for r in usable if fingerprint == r.data_fingerprint]):
                note("A finished trial runs again, since its data has changed or cannot be read.")
        return earlier.pop(earlier.index(usable[0])) if usable else None

    def take_together(self, spec: TrialSpec, nodes: Nodes) -> Result | None:
        """Like `take`, on every node. Only node 0 has the store, so it decides for all."""
        taken = None if nodes.number else self.take(spec)
        told = nodes.share(taken and taken.to_json())[0]
        return Result.from_json(told) if told else None

    def _by_request(self, experiment: str) -> dict[str, list[Result]]:
        try:
            with stopping.deferred():  # it imports MLflow
                stored = stored_results({"experiment": [experiment]}, self._location)
        except StoreUnavailable as refusal:
            stored = []
            note(f"{refusal} So only the trials whose results wait on disk can be skipped.")
        stopping.heed()
        # A kill at the end of an upload leaves a run in both places.
        results = {r.run_id or id(r): r for r in (*waiting_results(self._location), *stored)}
        found: dict[str, list[Result]] = {}
        for result in sorted(results.values(), key=lambda r: r.started_at, reverse=True):
            if result.completed and (key := result.observed.get("request_id")):
                found.setdefault(key, []).append(result)
        return found


def note_skipped(name: str, result: Result) -> None:
    """Tells the user which result stands in for the trial called `name`."""
    kept = f"run {result.run_id[:8]}" if result.run_id else "a result that waits on disk"
    note(f"{name} is skipped: {kept} has completed it")


def _ran_on(result: Result, spec: TrialSpec) -> bool:
    hw = spec.device.hw if spec.device else None
    return (result.system, result.hw, result.threads) == (spec.system, hw, spec.threads)
