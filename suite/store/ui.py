"""MLflow's own web interface, on our store."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

from suite.core.privacy import NO_OUTSIDE_CONTACT
from suite.store.location import Location

HOST = "127.0.0.1"

# A saved view, kept as a tag of the experiment. MLflow's own shows no metric until asked.
_VIEW = "suite"
VIEW_TAG = f"mlflow.sharedViewState.{_VIEW}"
VIEW_STATE = json.dumps(
    {
        "selectedColumns": [
            *(f"metrics.`{name}`" for name in ("throughput", "time_to_accuracy_s", "energy_kwh")),
            *(f"params.`{name}`" for name in ("framework", "hw", "precision", "energy_method")),
            *(f"tags.`suite.{name}`" for name in ("status", "warnings")),
        ],
    }
)


def runs_page(base_url: str, experiment_id: str, has_view: bool) -> str:
    # Without the workflow type, MLflow opens an empty page for generative AI.
    page = (
        f"{base_url.rstrip('/')}/#/experiments/{experiment_id}/runs?workflowType=machine_learning"
    )
    return f"{page}&viewStateShareKey={_VIEW}" if has_view else page


def ui_command(location: Location) -> str:
    """Opens this store from any folder."""
    on_path = shutil.which("python")
    is_ours = on_path and Path(on_path).parent == Path(sys.executable).parent
    words = ["python" if is_ours else sys.executable, "-m", "suite", "ui"]
    return shlex.join([*words, "--store", str(location)] if location.database_file else words)


def server_command(port: int) -> list[str]:
    return [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--host",
        HOST,
        "--port",
        str(port),
        "--workers",
        "1",
    ]


def server_environment(location: Location) -> dict[str, str]:
    return {
        **os.environ,
        **NO_OUTSIDE_CONTACT,
        "MLFLOW_BACKEND_STORE_URI": location.uri,  # not an argument, where others could read a password
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # saves 14 processes and 3 GB
    }
