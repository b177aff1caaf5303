"""Writes results to MLflow. `Reader` has the methods that read them."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from suite.core.errors import StoreUnavailable, StoreUnusable
from suite.core.guardian import temporary_folder
from suite.core.result import Curves, Result
from suite.core.text import note
from suite.store import display, relocation, schema, ui
from suite.store.location import Location
from suite.store.reader import Reader

_MetricPoint = tuple[str, float, int, int]  # the name, the value, Unix time in ms, and the step


class Store(Reader):
    """An open store. Opening an embedded one creates it."""

    def __init__(self, location: Location | None = None, *, upgrade: bool = False) -> None:
        super().__init__(location, upgrade=upgrade)
        self._takes_artifacts: set[str] = set()
        self._up_to_date: set[str] = set()  # experiments, by id

    def experiment_id(self, name: str) -> str:
        """Creates the experiment if need be, and refuses one that could not take a whole run."""
        if self.is_copy:
            raise StoreUnavailable(
                f"An older release of MLflow made the store at {self.location}. The next training "
                "or import backs it up and upgrades it."
            )
        experiment = self._experiment(name)
        if experiment.lifecycle_stage != "active":
            raise StoreUnusable(
                f"The experiment '{name}' was deleted. Add experiment=NAME for another one, or "
                f"restore it: mlflow experiments restore -x {experiment.experiment_id}, with "
                "MLFLOW_TRACKING_URI set to this store."
            )
        self._check_artifacts(name, experiment.artifact_location)
        key = str(experiment.experiment_id)
        if self._may_upgrade and key not in self._up_to_date:
            self._up_to_date.add(key)
            if experiment.tags.get(ui.TRIALS_VIEW_TAG) != ui.VIEW_STATE:
                # On a server, this user may have no right to edit the runs of others.
                with suppress(StoreUnavailable), self.reaching():
                    self._update(key)
        return key

    def _check_artifacts(self, experiment: str, place: str) -> None:
        """Unless the store holds them itself, this machine must be able to write them."""
        is_beside_database = self.location.database_file and place.startswith(("file:", "/"))
        is_served = place.startswith(("mlflow-artifacts:", "http:", "https:"))
        if is_beside_database or is_served or place in self._takes_artifacts:
            return
        from suite.store import connecting

        try:
            with temporary_folder() as folder:
                (probe := folder / "suite-write-test").write_text("This file can be deleted.")
                files = connecting.artifact_repository(place, self.location)
                files.log_artifact(str(probe))
        except Exception as error:  # each cloud's client has errors of its own
            is_missing = isinstance(error, ImportError)
            way_out = "Install that package" if is_missing else "Give this machine access to it"
            raise StoreUnusable(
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
        from suite.store import connecting

        database = self.location.database_file
        with self.reaching(), connecting.exclusive(self.location):
            if database:
                relocation.settle(database)
            if found := self.client.get_experiment_by_name(name):
                return found
            artifacts = (database.parent / relocation.ARTIFACTS).as_uri() if database else None
            tags = {
                "mlflow.experimentKind": "custom_model_development",
                **dict.fromkeys((schema.VIEW_TAG, ui.TRIALS_VIEW_TAG), ui.VIEW_STATE),
            }
            try:
                return self.client.get_experiment(
                    self.client.create_experiment(name, artifacts, tags)
                )
            except connecting.STORE_ERRORS:  # on a server, another machine may have been quicker
                if found := self.client.get_experiment_by_name(name):
                    return found
                raise

    def _update(self, experiment_id: str) -> None:
        """Gives an earlier release's experiment our view, and its runs what they lack for browsing.

        It only adds, so it can be cut off and done again. The view's tag says that it is done.
        """
        runs = self.runs([experiment_id])
        if runs:
            note(f"Adding descriptions to {len(runs):,} earlier run(s) in MLflow.")
        statuses: dict[str | None, list[str]] = {}
        for run in runs:
            tags, parameters = display.missing_from(run)
            if tags or parameters:
                self.log_dataset(schema.result_of(run, ""))
                self.log(run.info.run_id, tags=tags, parameters=parameters)
            if status := run.data.tags.get("suite.status"):
                statuses.setdefault(run.data.tags.get(schema.PARENT_TAG), []).append(status)
        for info in (run.info for run in runs if run.info.status == "FAILED"):
            if display.has_only_unsupported_failures(statuses.get(info.run_id, [])):
                self.client.set_terminated(info.run_id, "FINISHED", info.end_time)
        self.client.set_experiment_tag(experiment_id, ui.TRIALS_VIEW_TAG, ui.VIEW_STATE)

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
            self.log(run_id, tags=tags)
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
        metrics = [(name, v, now_ms, 0) for name, v in result.metrics.items() if math.isfinite(v)]
        points = [
            (name, value, int(unix_time * 1000), step)
            for name, curve in (curves or {}).items()
            for step, unix_time, value in curve
        ]
        with self.reaching():
            if artifacts:
                self.attach(result.run_id, artifacts)
            if points:
                self.log(result.run_id, points)
            self._log(result, metrics)
            self.client.set_terminated(result.run_id, schema.mlflow_status(result.status), now_ms)

    def add(
        self, result: Result, curves: Curves | None = None, artifacts: Path | None = None
    ) -> None:
        """Stores a finished result as a new run."""
        self.start_trial(result)
        self.end_trial(result, curves, artifacts)

    def _log(self, result: Result, metrics: list[_MetricPoint]) -> None:
        # Before the texts are cut into tags, which could split a secret.
        result = Result.from_json(self.secrets.value(result.to_json()))
        tags = schema.tags_of(result)
        if result.status != "running":
            self.log_dataset(result)
            if not display.has_users_description(self.client.get_run(result.run_id).data.tags):
                tags |= display.description_tags(result)
        self.log(result.run_id, metrics, schema.parameters_of(result), tags)

    def log(
        self,
        run_id: str,
        metrics: Sequence[_MetricPoint] = (),
        parameters: dict[str, str] | None = None,
        tags: dict[str, str] | None = None,
    ) -> None:
        """Adds to a run in one call. Call it within `reaching`."""
        client = self.client
        from mlflow.entities import Metric, Param, RunTag

        client.log_batch(
            run_id,
            [Metric(*point) for point in metrics],
            [Param(*item) for item in (parameters or {}).items()],
            [RunTag(*item) for item in (tags or {}).items()],
        )

    def log_dataset(self, result: Result) -> None:
        """Lists the trial's data among its run's inputs. Call it within `reaching`."""
        from suite.store import connecting

        # isort: split
        from mlflow.entities import Dataset, DatasetInput, InputTag

        if fields := display.dataset_input(result):
            used = DatasetInput(Dataset(**fields), [InputTag("mlflow.data.context", "training")])
            with connecting.exclusive(self.location):  # two runs may both be its first user
                self.client.log_inputs(result.run_id, [used])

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
