"""Reads and writes results in MLflow."""

import math
import re
import time
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from suite.core.errors import Refusal, StoreUnavailable
from suite.core.guardian import temporary_folder
from suite.core.result import Curves, Result
from suite.store import connecting, relocation, schema, ui
from suite.store.filters import Filters, matches
from suite.store.location import Location
from suite.store.secrets import Secrets

# isort: split
# After connecting, which switches MLflow's telemetry off before MLflow loads.
from mlflow.entities import Metric, Param, RunTag
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

_PAGE_SIZE = 1000
_SAFE_IN_QUERY = re.compile(r"[\w.:-]+", re.ASCII)


class Store:
    """An open store. Opening an embedded one creates it."""

    def __init__(self, location: Location | None = None, *, upgrade: bool = False) -> None:
        """A command that adds runs passes `upgrade`. No other changes a store's schema."""
        self.location = location or Location.resolve()
        self.secrets = Secrets(self.location.uri)
        self._takes_artifacts: set[str] = set()
        weakref.finalize(self, (cleanup := ExitStack()).close)
        with self.reaching():
            self.client = connecting.connect(self.location, cleanup, upgrade=upgrade)

    @property
    def is_copy(self) -> bool:
        """Whether this reads a passing copy of an older MLflow's store, and so must not write."""
        return bool(self.client.tracking_uri != self.location.uri)

    @contextmanager
    def reaching(self) -> Iterator[None]:
        """Turns a store that is down, locked or damaged into a Refusal."""
        try:
            yield
        except connecting.STORE_ERRORS as error:
            raise connecting.unavailable(self.location, self.secrets.text(str(error))) from None

    @contextmanager
    def reaching_artifacts(self) -> Iterator[None]:
        """Like `reaching`. The clients of S3 and its like raise errors of their own."""
        try:
            with self.reaching():
                yield
        except Refusal:
            raise
        except Exception as error:
            cause = self.secrets.text(f"its artifacts fail with {type(error).__name__}: {error}")
            raise connecting.unavailable(self.location, cause) from None

    def experiment_id(self, name: str) -> str:
        """Creates the experiment if need be, and refuses one that could not take a whole run."""
        if self.is_copy:
            raise StoreUnavailable(
                f"An older release of MLflow made the store at {self.location}. The next training "
                "or import backs it up and upgrades it."
            )
        experiment = self._experiment(name)
        if experiment.lifecycle_stage != "active":
            raise Refusal(
                f"The experiment '{name}' was deleted. Add experiment=NAME for another one, or "
                f"restore it: mlflow experiments restore -x {experiment.experiment_id}, with "
                "MLFLOW_TRACKING_URI set to this store."
            )
        self._check_artifacts(name, experiment.artifact_location)
        return str(experiment.experiment_id)

    def _check_artifacts(self, experiment: str, place: str) -> None:
        """Unless the store holds them itself, this machine must be able to write them."""
        is_beside_database = self.location.database_file and place.startswith(("file:", "/"))
        is_served = place.startswith(("mlflow-artifacts:", "http:", "https:"))
        if is_beside_database or is_served or place in self._takes_artifacts:
            return
        try:
            with temporary_folder() as folder:
                (probe := folder / "suite-write-test").write_text("This file can be deleted.")
                files = get_artifact_repository(place, tracking_uri=self.location.uri)
                files.log_artifact(str(probe))
        except Exception as error:  # each cloud's client has errors of its own
            is_missing = isinstance(error, ImportError)
            way_out = "Install that package" if is_missing else "Give this machine access to it"
            raise Refusal(
                self.secrets.text(
                    f"The experiment '{experiment}' keeps its artifacts in {place}, which this "
                    f"machine cannot write to ({str(error)[:300]}). {way_out}, or use a new "
                    "experiment on a server that runs with --artifacts-destination."
                )
            ) from None
        with suppress(Exception):  # the right to write does not always include the right to delete
            files.delete_artifacts(probe.name)
        self._takes_artifacts.add(place)

    def _experiment(self, name: str) -> Any:
        with self.reaching(), connecting.exclusive(self.location):
            if found := self.client.get_experiment_by_name(name):
                return found
            database = self.location.database_file
            artifacts = (database.parent / relocation.ARTIFACTS).as_uri() if database else None
            tags = {"mlflow.experimentKind": "custom_model_development", ui.VIEW_TAG: ui.VIEW_STATE}
            try:
                return self.client.get_experiment(
                    self.client.create_experiment(name, artifacts, tags)
                )
            except MlflowException:  # on a server, another machine may have been quicker
                if found := self.client.get_experiment_by_name(name):
                    return found
                raise

    def runs_pages(self, base_url: str) -> dict[str, str]:
        """The link to each experiment's runs, by its name."""
        with self.reaching():
            found = list(all_pages(self.client.search_experiments))
        return {
            each.name: ui.runs_page(base_url, each.experiment_id, ui.VIEW_TAG in each.tags)
            for each in found
            if each.experiment_id != "0" or len(found) == 1  # MLflow's own, empty one
        }

    def start_sweep(
        self, experiment: str, name: str, command: str | None, blank_run: str | None = None
    ) -> str:
        """Creates a sweep's parent run, or labels a blank one, and gives its id."""
        tags = {schema.KIND_TAG: "sweep", schema.FORMAT_TAG: str(schema.STORE_FORMAT)}
        if command:
            tags["suite.command"] = self.secrets.text(command)[: schema.MAX_VALUE_CHARS]
        tags["mlflow.runName"] = self.secrets.text(name)[:250]
        with self.reaching():
            run_id = blank_run or self.client.create_run(self.experiment_id(experiment)).info.run_id
            self.client.log_batch(run_id, tags=[RunTag(*item) for item in tags.items()])
        return str(run_id)

    def end_sweep(self, sweep_id: str, status: str) -> None:
        """Closes a sweep's parent run with one of our statuses."""
        with self.reaching():
            self.client.set_terminated(sweep_id, schema.mlflow_status(status))

    def start_trial(self, result: Result, blank_run: str | None = None) -> None:
        """Creates the run, or labels a blank one, and gives `result` its id."""
        result.started_at = result.started_at or time.time()
        with self.reaching():
            if blank_run is None:
                experiment_id = self.experiment_id(result.experiment)
                run = self.client.create_run(experiment_id, int(result.started_at * 1000))
            result.run_id = blank_run or run.info.run_id
            running = Result.from_json({**result.to_json(), "status": "running"})
            self._log(running, [])

    def end_trial(
        self,
        result: Result,
        curves: Curves | None = None,
        artifacts: Path | None = None,
        ended_at: float | None = None,
    ) -> None:
        """Completes a run. Its status is written last, so one that is cut off never looks finished.

        With the same `ended_at`, a second try adds no point twice.
        """
        now_ms = int((ended_at or time.time()) * 1000)
        metrics = [Metric(name, value, now_ms, 0) for name, value in result.metrics.items()]
        points = [
            Metric(name, value, int(unix_time * 1000), step)
            for name, curve in (curves or {}).items()
            for step, unix_time, value in curve
        ]
        with self.reaching():
            if artifacts:
                self.attach(result.run_id, artifacts)
            if points:
                self.client.log_batch(result.run_id, points)
            self._log(result, [metric for metric in metrics if math.isfinite(metric.value)])
            self.client.set_terminated(result.run_id, schema.mlflow_status(result.status), now_ms)

    def add(
        self, result: Result, curves: Curves | None = None, artifacts: Path | None = None
    ) -> None:
        """Stores a finished result as a new run."""
        self.start_trial(result)
        self.end_trial(result, curves, artifacts)

    def _log(self, result: Result, metrics: list[Any]) -> None:
        # Before the texts are cut into tags, which could split a secret.
        result = Result.from_json(self.secrets.value(result.to_json()))
        parameters = [Param(*item) for item in schema.parameters_of(result).items()]
        tags = [RunTag(*item) for item in schema.tags_of(result).items()]
        self.client.log_batch(result.run_id, metrics, parameters, tags)

    def describe(self, run_id: str, markdown: str) -> None:
        """Sets the text at the top of the run's page."""
        with self.reaching():
            self.client.set_tag(
                run_id,
                schema.DESCRIPTION_TAG,
                self.secrets.text(markdown)[: schema.MAX_VALUE_CHARS],
            )

    def attach(self, run_id: str, directory: Path) -> None:
        """Adds a folder's files to a run's artifacts, with any secret in them masked."""
        with self.reaching_artifacts(), self.secrets.masked_folder(directory) as masked:
            self.artifacts(run_id).log_artifacts(str(masked))

    def artifacts(self, run_id: str) -> Any:
        """MLflow's repository of a run's files.

        MLflow's client caches one place for each run id, which is wrong for a copy of a store.
        """
        database = self.location.database_file
        folder = relocation.run_folder(database, run_id) if database else None
        uri = folder.as_uri() if folder else self.client.get_run(run_id).info.artifact_uri
        return get_artifact_repository(uri, tracking_uri=self.location.uri)

    def curve(self, run_id: str, name: str) -> list[tuple[int, float, float]]:
        """The (step, Unix time in seconds, value) points of one of a run's curves."""
        with self.reaching():
            history = self.client.get_metric_history(run_id, name)
        return sorted((point.step, point.timestamp / 1000, point.value) for point in history)

    def artifact_text(self, run_id: str, name: str) -> str | None:
        """The text of one of a run's files; None where it is missing or out of reach."""
        with suppress(StoreUnavailable), self.reaching_artifacts(), temporary_folder() as folder:
            path = Path(self.artifacts(run_id).download_artifacts(name, str(folder)))
            return path.read_text("utf-8", "replace")
        return None

    def experiments(self) -> dict[str, str]:
        """The names of the experiments that are not deleted, by id."""
        with self.reaching():
            return {e.experiment_id: e.name for e in all_pages(self.client.search_experiments)}

    def results(self, filters: Filters | None = None) -> list[Result]:
        """The trials that match, oldest first."""
        filters = filters or {}
        names = self.experiments()
        ids = [key for key, name in names.items() if name in filters.get("experiment", [name])]
        # The query only narrows the search; `matches` decides, so users' text never enters it.
        clauses = [f"tags.`{schema.KIND_TAG}` = 'trial'"] + [
            f"params.{key} = '{values[0]}'"
            for key, values in filters.items()
            if schema.PARAMETERS.get(key) is str
            and len(values) == 1
            and _SAFE_IN_QUERY.fullmatch(values[0])
        ]
        with self.reaching():
            runs = all_pages(self.client.search_runs, ids, " and ".join(clauses)) if ids else []
            found = [schema.result_of(run, names[run.info.experiment_id]) for run in runs]
        return sorted(
            (r for r in found if matches(r, filters)), key=lambda r: (r.started_at, r.run_id)
        )


def all_pages(search: Any, *arguments: Any) -> Iterator[Any]:
    """Every item that one of MLflow's paged searches finds."""
    token = None
    while True:
        page = search(*arguments, max_results=_PAGE_SIZE, page_token=token)
        yield from page
        if not (token := page.token):
            return
