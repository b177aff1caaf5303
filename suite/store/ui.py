"""MLflow's own web interface, on our store."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from suite.core.privacy import NO_OUTSIDE_CONTACT
from suite.store.location import Location

HOST = "127.0.0.1"


def runs_page(base_url: str, experiment_id: str) -> str:
    # Without the workflow type, MLflow opens an empty page for generative AI.
    return (
        f"{base_url.rstrip('/')}/#/experiments/{experiment_id}/runs?workflowType=machine_learning"
    )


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
