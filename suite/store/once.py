"""Writes a run so that it is there once, however often the writing is cut off and begun again.

MLflow picks a run's id itself, and the answer that carries it may be lost. So a run is created
blank, which no command lists, and is found again by a tag.
"""

import re
from typing import Any

from suite.core.errors import Refusal
from suite.core.result import Result
from suite.store import schema
from suite.store.tracking import Store

UPLOAD_TAG = "suite.upload"


def open_sweep(
    store: Store, identity: str, experiment: str, command: str, started_at: float
) -> str:
    """The id of the sweep's parent run, which is created unless an earlier try made it."""
    run = _run_for(store, identity, experiment, started_at)
    if _is_blank(run):
        words = command.removeprefix("python -m suite ").replace("-m ", "")
        store.start_sweep(experiment, f"sweep {words}", command, run.info.run_id)
    return str(run.info.run_id)


def open_trial(store: Store, identity: str, result: Result) -> bool:
    """Gives `result` its run's id. False if that run is whole already."""
    run = _run_for(store, identity, result.experiment, result.started_at)
    result.run_id = run.info.run_id
    if _is_blank(run):
        store.start_trial(result, result.run_id)
    elif (status := run.data.tags["suite.status"]) != "running":
        if run.info.status == "RUNNING":  # only the very last call was missing
            with store.reaching():
                store.client.set_terminated(result.run_id, schema.mlflow_status(status))
        return False
    return True


def _is_blank(run: Any) -> bool:
    return schema.KIND_TAG not in run.data.tags


def _run_for(store: Store, identity: str, experiment: str, started_at: float) -> Any:
    if not re.fullmatch(r"[0-9a-f-]+", identity):
        raise Refusal(f"'{identity}' is not a name that suite gave. Give the folder its own back.")
    experiment_id = store.experiment_id(experiment)
    with store.reaching():
        found = store.client.search_runs([experiment_id], f"tags.`{UPLOAD_TAG}` = '{identity}'")
        if not found:
            tags = {UPLOAD_TAG: identity}
            return store.client.create_run(experiment_id, int(started_at * 1000), tags)
        run, *spares = sorted(found, key=_is_blank)
        for spare in filter(_is_blank, spares):  # MLflow's client repeats a call that timed out
            store.client.delete_run(spare.info.run_id)
        return run
