"""`resume=true` in a sweep: which of its trials have a completed result already."""

from dataclasses import replace

from suite.config.request import Trial
from suite.core import stopping
from suite.core.errors import StoreUnavailable
from suite.core.identity import request_id
from suite.core.result import Result
from suite.core.spec import TrialSpec
from suite.core.text import note
from suite.launch.nodes import Nodes
from suite.outbox.reading import stored_results
from suite.outbox.recovery import waiting_results
from suite.store.location import Location


def identified(trial: Trial) -> Trial:
    return replace(trial, spec=replace(trial.spec, request_id=request_id(trial.spec)))


class Finished:
    """Each result stands in for one trial, so a request that names a trial twice needs two."""

    def __init__(self, location: Location) -> None:
        self._location = location
        self._by_experiment: dict[str, dict[str, list[Result]]] = {}

    def take(self, spec: TrialSpec, launcher: str = "local") -> Result | None:
        """The latest. A local `spec` is placed: another machine's result is not this one's."""
        if not (spec.resume and spec.request_id):
            return None
        if spec.experiment not in self._by_experiment:
            self._by_experiment[spec.experiment] = self._by_request(spec.experiment)
        candidates = self._by_experiment[spec.experiment].get(spec.request_id, [])
        for number, result in enumerate(candidates):
            is_same_launcher = result.observed.get("launcher", "local") == launcher
            if is_same_launcher and (launcher != "local" or _ran_on(result, spec)):
                return candidates.pop(number)
        return None

    def take_together(self, spec: TrialSpec, nodes: Nodes) -> Result | None:
        """Node 0 alone has the store, and decides for all."""
        own = None if nodes.number else self.take(spec)
        told = nodes.share(own and own.to_json())[0]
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
    kept = f"run {result.run_id[:8]}" if result.run_id else "a result that waits on disk"
    note(f"{name} is skipped: {kept} has completed it")


def _ran_on(result: Result, spec: TrialSpec) -> bool:
    hw = spec.device.hw if spec.device else None
    return (result.system, result.hw, result.threads) == (spec.system, hw, spec.threads)
