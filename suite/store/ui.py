"""MLflow's own web interface, on our store: the table's view, the links, and the server."""

import json
import os
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlencode

from suite.core.privacy import NO_OUTSIDE_CONTACT
from suite.store.location import Location
from suite.store.reader import Reader, all_pages

HOST = "127.0.0.1"
STORE_VARIABLE, COPY_VARIABLE = "_MLFLOW_SERVER_FILE_STORE", "SUITE_SERVES_A_COPY"

# A saved view is a tag of its experiment.
_TRIALS_VIEW = "suite-trials"
TRIALS_VIEW_TAG = f"mlflow.sharedViewState.{_TRIALS_VIEW}"

# In order, with their widths in pixels. MLflow leaves out a column that no listed run has.
_COLUMNS = {
    "params.`model`": 120,
    "params.`system`": 150,
    "params.`devices`": 90,
    "metrics.`throughput`": 120,
    "params.`throughput_unit`": 140,
    "metrics.`time_to_accuracy_s`": 165,
    "metrics.`time_to_train_s`": 140,
    "metrics.`energy_kwh`": 120,
    "params.`energy_method`": 140,
    "params.`publisher`": 130,
    "tags.`suite.status`": 130,
    "tags.`suite.warnings`": 200,
    "params.`hw`": 90,
    "params.`precision`": 100,
    "params.`framework`": 110,
}
_NAME_COLUMN = {"attributes.`Run Name`": 260}


def _listing(kind: str) -> dict[str, str]:
    # In its default order, MLflow folds trials into their sweeps. This is that order by another name.
    return {"searchFilter": f"tags.`suite.kind` = '{kind}'", "orderByKey": "attributes.created"}


VIEW_STATE = json.dumps(
    {
        **_listing("trial"),
        "selectedColumns": list(_COLUMNS),
        "columnOrder": [*_NAME_COLUMN, *_COLUMNS],
        "columnWidths": _NAME_COLUMN | _COLUMNS,
    }
)


@dataclass(frozen=True)
class Experiment:
    """One experiment, as `suite ui` lists it."""

    id: str
    name: str
    example: dict[str, str]  # the parameters of its newest trial, a measured one if there is any
    has_sweeps: bool
    has_view: bool

    @property
    def is_measured(self) -> bool:
        """Whether it holds trials that were run here, rather than only published results."""
        return self.example.get("source") == "measured"

    def page(self, base_url: str, kind: str = "trial", *, shared_view: bool = False) -> str:
        """The link to its runs of one kind. `shared_view` is for a server that is not ours."""
        # Without the workflow type, MLflow opens an empty page for generative AI.
        query = {"workflowType": "machine_learning"}
        if shared_view and self.has_view and kind == "trial":
            query["viewStateShareKey"] = _TRIALS_VIEW
        elif self.example:
            query |= _listing(kind)
        address = f"{base_url.rstrip('/')}/#/experiments/{self.id}/runs"
        return f"{address}?{urlencode(query, quote_via=quote)}"


def experiments_in(store: Reader) -> list[Experiment]:
    """Those with the user's own trials first, the latest at the top. Then published results."""

    def newest(experiment_id: str, query: str) -> tuple[int, dict[str, str]] | None:
        runs = store.client.search_runs([experiment_id], query, max_results=1)
        return (runs[0].info.start_time, runs[0].data.params) if runs else None

    found = []
    trials, sweeps = (_listing(kind)["searchFilter"] for kind in ("trial", "sweep"))
    with store.reaching():
        for each in all_pages(store.client.search_experiments):
            key = each.experiment_id
            own = newest(key, f"{trials} and params.source = 'measured'")
            started_ms, example = own or newest(key, trials) or (0, {})
            has_sweeps, has_view = bool(newest(key, sweeps)), TRIALS_VIEW_TAG in each.tags
            found.append((started_ms, Experiment(key, each.name, example, has_sweeps, has_view)))
    found.sort(key=lambda pair: (pair[1].is_measured, pair[0]), reverse=True)
    # The experiment 0 is MLflow's own, and usually empty.
    return [each for _, each in found if each.example or each.id != "0" or len(found) == 1]


def ui_command(location: Location) -> str:
    """Opens this store from any folder."""
    on_path = shutil.which("python")
    is_ours = on_path and Path(on_path).parent == Path(sys.executable).parent
    words = ["python" if is_ours else sys.executable, "-m", "suite", "ui"]
    return shlex.join([*words, "--store", str(location)] if location.database_file else words)


def server_command(port: int) -> list[str]:
    """Starts MLflow's server in one process, for this machine alone."""
    application = ["--factory", "suite.store.served:application", "--no-access-log"]
    package = ["--app-dir", str(Path(__file__).parents[2])]
    return [
        sys.executable,
        "-m",
        "uvicorn",
        *application,
        *package,
        "--host",
        HOST,
        f"--port={port}",
    ]


def server_environment(location: Location, *, is_copy: bool = False) -> dict[str, str]:
    """The settings that the command `mlflow server` would pass on to its own process."""
    return {
        **os.environ,
        **NO_OUTSIDE_CONTACT,
        STORE_VARIABLE: location.uri,  # not an argument, where others could read a password
        COPY_VARIABLE: "1" if is_copy else "",
        "_MLFLOW_SERVER_SERVE_ARTIFACTS": "true",
        "_MLFLOW_SERVER_ARTIFACT_ROOT": "mlflow-artifacts:/",
        "_MLFLOW_SERVER_ARTIFACT_DESTINATION": os.environ.get(
            "MLFLOW_ARTIFACTS_DESTINATION", "./mlartifacts"
        ),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
