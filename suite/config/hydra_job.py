"""What Hydra's keys mean for one trial: its environment, and a folder for a copy of its files."""

import os
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from suite.config.hydra_keys import OUTPUT_KEYS, HydraKeys
from suite.core.errors import Refusal
from suite.core.settings import Variables
from suite.hardware.visibility import ISA_VARIABLES

_SECRET = r"\w*(?:KEY|TOKEN(?![A-Z])|SECRET|PASSW|CREDENTIAL|AUTH|PROXY)\w*"
_SECRET_VALUE = re.compile(rf"(?i)^([+]*hydra\.job\.env_set(?:\.{_SECRET}|(?==.*{_SECRET})))=.*")
# The supervisor sets these for each worker, or has read them before the trial starts.
_TAKEN = {
    r"(OMP|MKL|OPENBLAS)_NUM_THREADS": "Use threads=N",
    r"\w*_VISIBLE_(DEVICES|CHIPS|MODULES)|CUDA_DEVICE_ORDER": "Use device_ids=[N]",
    "|".join(ISA_VARIABLES): "Use isa=",
    r"\w*TF32\w*|\w*_FPMATH_MODE": "Use precision=",
    r"SLURM_\w*|TORCHELASTIC_\w*|TF_CONFIG|MASTER_\w*|(\w*_)?(RANK|WORLD_SIZE)": (
        "Use devices=N and nodes=N"
    ),
    r"KERAS_BACKEND|PYTHON(SAFEPATH|FAULTHANDLER|UNBUFFERED)": "Leave it out",
    r"(SUITE|MLFLOW|CODECARBON)_\w*": "Set it in the shell",
}
_OUR_FILES = ("result.json", "system.json", "config.yaml", "spec.json", "emissions.csv")


@dataclass(frozen=True)
class Output:
    """The folder that gets a copy of a trial's artifacts."""

    folder: Path
    hydra_files: dict[str, str]  # texts, by their paths in the folder


@dataclass(frozen=True)
class Job:
    """What Hydra's keys add to a trial."""

    variables: Variables | None = None
    name: str | None = None
    output: Output | None = None


def without_secret(argument: str) -> str:
    """An override as it may be stored: a variable that looks like a secret loses its value."""
    return _SECRET_VALUE.sub(r"\1=MASKED", argument)


def job_of(
    keys: HydraKeys,
    config: dict[str, Any],
    overrides: Sequence[str],
    number: int | None,
    started: time.struct_time,
) -> Job:
    """What `keys` mean for one trial.

    `number` is the trial's place in its sweep, and None for a single trial.
    """
    job = keys.node["job"]
    naming = job["config"]["override_dirname"]
    words = sorted(w for w in overrides if w.partition("=")[0] not in naming["exclude_keys"])
    dirname = naming["item_sep"].join(words).replace("=", naming["kv_sep"])
    filled = {**job, "num": number or 0, "id": number or 0, "override_dirname": dirname}
    hydra = _with_plain_references({**keys.node, "job": filled}, started)

    def resolved(text: Any) -> str:
        if "${" not in str(text):
            return str(text)
        try:
            value = _with_plain_references(text, started)
            return str(OmegaConf.create({**config, "hydra": hydra, "_value": value})["_value"])
        except OmegaConfBaseException as error:
            raise Refusal(f"Cannot fill in {text}: {str(error).splitlines()[0]}.") from None

    copied = job["env_copy"]
    stated = {name: resolved(v) for name, v in job["env_set"].items() if name not in copied}
    environment = stated | {name: job["env_set"][name] for name in copied}
    for name, value in environment.items():
        _check_variable(name, value)
    shown = (f"{k}={v}" for k, v in sorted(stated.items()) if not re.fullmatch(_SECRET, k, re.I))
    output = None
    if folder := _folder(keys, number):
        files = {}
        if subfolder := keys.node["output_subdir"]:
            for name, values in {"config": config, "overrides": list(overrides)}.items():
                text = yaml.safe_dump(values, sort_keys=False, allow_unicode=True)
                files[f"{resolved(subfolder)}/{name}.yaml"] = text
        output = Output(_checked(resolved(folder)), files)
    name = resolved(job["name"]) if "job.name" in keys.changed else None
    return Job(Variables(",".join(shown), environment) if environment else None, name, output)


def _with_plain_references(value: Any, started: time.struct_time) -> Any:
    """Hydra's resolvers work only inside its own main function. `now` is the command's start."""
    if isinstance(value, dict):
        return {key: _with_plain_references(item, started) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    timed = re.sub(r"\$\{now:([^}]*)\}", lambda found: time.strftime(found[1], started), value)
    return timed.replace("${hydra:", "${hydra.")


def _check_variable(name: str, value: str) -> None:
    if not re.fullmatch(r"[^=\0]+", name) or "\0" in value:
        raise Refusal(f"hydra.job.env_set.{name} cannot be a variable. Check its name and value.")
    for pattern, way_out in _TAKEN.items():
        if re.fullmatch(pattern, name):
            raise Refusal(f"{name} cannot take effect through hydra.job. {way_out}.")


def _folder(keys: HydraKeys, number: int | None) -> str | None:
    """The trial's folder, if the user asks for one. If only run.dir or sweep.dir is set, it serves."""
    asked = {key for key in keys.under("") if key.startswith(OUTPUT_KEYS)}
    run, sweep = keys.node["run"]["dir"], keys.node["sweep"]
    if number is None:
        top = sweep["dir"] if "sweep.dir" in asked and "run.dir" not in asked else run
    else:
        top = run if "run.dir" in asked and "sweep.dir" not in asked else sweep["dir"]
    is_switched_off = top == "." and keys.node["output_subdir"] is None  # Hydra's way to say so
    if not asked or is_switched_off:
        return None
    return str(top if number is None else f"{top}/{sweep['subdir']}")


def _checked(name: str) -> Path:
    folder = Path(os.path.abspath(os.path.expanduser(name)))
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise Refusal(f"Cannot write a trial's files to {folder}. Choose another folder.")
    there = [file for file in _OUR_FILES if os.path.exists(folder / file)]
    if there and not {"result.json", "system.json"} <= set(there):  # or it is an earlier trial's
        raise Refusal(
            f"A trial's files would replace your {folder / there[0]}. Choose another folder."
        )
    return folder
