"""How a Result is laid out in an MLflow run, and read back from one."""

import json
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

from suite.core.errors import Refusal
from suite.core.result import STATUSES, Caveat, Result
from suite.store.description import throughput_unit

STORE_FORMAT = 1
KIND_TAG = "suite.kind"  # trial or sweep
FORMAT_TAG = "suite.format"
PARENT_TAG = "mlflow.parentRunId"
DESCRIPTION_TAG = "mlflow.note.content"
VIEW_TAG = "mlflow.sharedViewState.suite"  # of an experiment; it also marks one that we created
NAME_TAG = "suite.name"  # the result's own name, where the run's name adds the machine to it
MAX_VALUE_CHARS = 4900  # within every MLflow's limit on a tag or a parameter

FLAGS = ("compile", "activation_checkpointing")
# The fields that are MLflow parameters, with how each is read back from text.
PARAMETERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("model", "dataset", "data_fingerprint", "feed", "recipe", "precision"), str),
    **dict.fromkeys(
        ("protocol", "target_kind", "framework", "layout", "hw", "system", "source"), str
    ),
    **dict.fromkeys(
        ("isa", "kernels", "tuning", "strategy", "algorithm", "variables", "method"), str
    ),
    **dict.fromkeys(("workload_version", "batch_size", "accumulate", "threads"), int),
    **dict.fromkeys(("devices", "nodes", "seed", "sequence_length", "lora_rank"), int),
    "target": float,
    **dict.fromkeys(FLAGS, lambda text: text == "true"),
}
# What ran, for MLflow's table and filters. These are read back from `observed`.
_OBSERVED_PARAMETERS = ("device_name", "compute_dtype", "lr", "publisher")
# Settings that a trial's name leaves out. A run's name has them, so that a legend tells runs apart.
_NAMED_SETTINGS = ("threads", "isa", "layout", "kernels", "strategy", "algorithm", "tuning")
_MAX_NAME_CHARS = 250
_TEXT_TAGS = ("status", "reason", "origin", "command")
_MLFLOW_STATUS = {
    "ok": "FINISHED",
    "target_missed": "FINISHED",
    "running": "RUNNING",
    "killed": "KILLED",
}


def mlflow_status(status: str) -> str:
    """MLflow's word for one of our statuses."""
    return _MLFLOW_STATUS.get(status, "FAILED")


def storable(text: str) -> str:
    """No database takes the bytes of a path that is not UTF-8, and PostgreSQL takes no NUL."""
    return text.replace("\0", "").encode(errors="replace").decode()


def _text(value: Any) -> str:
    text = json.dumps(value) if isinstance(value, bool) else str(value)
    return storable(text)[:MAX_VALUE_CHARS]


def parameters_of(result: Result) -> dict[str, str]:
    """A result's MLflow parameters, as text. Unknown ones are left out."""
    values = {name: getattr(result, name) for name in PARAMETERS}
    # MLflow cannot change a parameter, so those that a running trial may still change wait.
    if result.status == "running":
        del values["accumulate"], values["activation_checkpointing"]
    elif result.observed:
        values |= {name: result.observed.get(name) for name in _OBSERVED_PARAMETERS}
        if result.source == "published" and "throughput" in result.metrics:
            values["throughput_unit"] = throughput_unit(result)
        values["energy_method"] = result.energy_label
    return {name: _text(value) for name, value in values.items() if value is not None}


def shown_name(result: Result) -> str:
    """The run's name in MLflow. A name that suite chose gains the machine; the user's own stays."""
    name = result.name
    is_ours = name.startswith(f"{result.model} ") and name.endswith(f" s{result.seed}")
    if is_ours and result.system:
        settings = [f"{key}={value}" for key in _NAMED_SETTINGS if (value := getattr(result, key))]
        settings += [f"devices={result.devices}"] if (result.devices or 1) > 1 else []
        name = " ".join([f"{result.system[:100]}:", name, *settings])
    return storable(name)[:_MAX_NAME_CHARS]


def name_tags(result: Result) -> dict[str, str]:
    """The tags that name a trial's run."""
    shown, own = shown_name(result), _text(result.name)
    return {"mlflow.runName": shown} | ({} if shown == own else {NAME_TAG: own})


def _users_own(tags: dict[str, str]) -> dict[str, str]:
    return {
        name: value for name, value in tags.items() if not name.startswith(("suite.", "mlflow."))
    }


def tags_of(result: Result) -> dict[str, str]:
    """A result's MLflow tags. `observed` and the warnings are JSON, cut into several tags."""
    tags = {name: _text(value) for name, value in _users_own(result.tags).items()}
    tags |= {KIND_TAG: "trial", FORMAT_TAG: str(STORE_FORMAT), **name_tags(result)}
    tags |= {
        f"suite.{name}": _text(value) for name in _TEXT_TAGS if (value := getattr(result, name))
    }
    if result.sweep_id:
        tags[PARENT_TAG] = result.sweep_id
    if result.warnings:
        tags["suite.warnings"] = ", ".join(warning.code for warning in result.warnings)
    details = json.dumps(
        {"observed": result.observed, "warnings": [asdict(w) for w in result.warnings]}
    )
    for number, start in enumerate(range(0, len(details), MAX_VALUE_CHARS)):
        tags[f"suite.details.{number}"] = details[start : start + MAX_VALUE_CHARS]
    return tags


def result_of(run: Any, experiment: str) -> Result:
    """The result in an MLflow run. Refuses one that was edited, or is from a newer release."""
    try:
        return _result_of(run, experiment)
    except (KeyError, TypeError, ValueError) as error:  # MLflow's interface lets anyone edit tags
        raise Refusal(
            f"Run {run.info.run_id} of the experiment '{experiment}' cannot be read ({error}): a "
            "tag that starts with 'suite.' was changed. Restore it, or delete the run in: suite ui"
        ) from None


def _result_of(run: Any, experiment: str) -> Result:
    tags, parameters = run.data.tags, run.data.params
    if int(tags[FORMAT_TAG]) > STORE_FORMAT:
        raise Refusal(
            f"Run {run.info.run_id} was stored by a newer release. Upgrade suite to read it."
        )
    chunks: list[str] = []
    while (name := f"suite.details.{len(chunks)}") in tags:
        chunks.append(tags[name])
    details, _ = json.JSONDecoder().raw_decode("".join(chunks))
    fields: dict[str, Any] = {name: tags.get(f"suite.{name}") for name in _TEXT_TAGS}
    if fields["status"] not in STATUSES:
        raise ValueError(f"its status is {fields['status']}")
    for name, parse in PARAMETERS.items():
        fields[name] = parse(parameters[name]) if name in parameters else None
    result = Result(
        run_id=run.info.run_id,
        name=tags.get(NAME_TAG, run.info.run_name),
        experiment=experiment,
        sweep_id=tags.get(PARENT_TAG),
        started_at=run.info.start_time / 1000,
        tags=_users_own(tags),
        observed=details["observed"],
        warnings=[Caveat(**warning) for warning in details["warnings"]],
        metrics={name: value for name, value in run.data.metrics.items() if "/" not in name},
        **fields,
    )
    is_renamed = shown_name(result) != run.info.run_name
    return replace(result, name=run.info.run_name) if is_renamed else result
