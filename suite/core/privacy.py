"""Switches off what our dependencies would otherwise send to hosts that nobody asked for."""

import os

NO_OUTSIDE_CONTACT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
    # TensorFlow's and Google's storage clients look for credentials at the cloud metadata address.
    "NO_GCE_CHECK": "true",
}


_AS_STARTED = {name: os.environ.get(name) for name in NO_OUTSIDE_CONTACT}


def users_environment() -> dict[str, str]:
    """The environment without our switches, for a command that is the user's own."""
    merged = {**os.environ, **_AS_STARTED}
    return {name: value for name, value in merged.items() if value is not None}


def forbid_outside_contact() -> None:
    """Call it before importing MLflow or the Hugging Face client: they read these at import."""
    os.environ.update(NO_OUTSIDE_CONTACT)
