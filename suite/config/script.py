"""What was typed after `suite measure`, as trials of the user's own command."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from suite.config import values as v
from suite.config.axes import parse
from suite.config.entries import Precision
from suite.config.request import Request, Trial, Trials, read_request
from suite.config.script_secrets import mask_secrets
from suite.config.script_sources import script_digest
from suite.core.errors import Refusal, suggestion
from suite.core.script import Invocation, Script
from suite.core.spec import Dataset, Model, PreparedData, Recipe, Target, TaskCode

# These mean the same as for any trial. The other keys of a trial say how to train.
SHARED_KEYS = (
    *("hw", "system", "devices", "device_ids", "threads", "protocol", "max_time", "energy"),
    *("repeats", "reruns", "resume", "seed", "launcher", "experiment", "tags", "run_name"),
    *("hydra", "optimized_metric"),
)
# How torchrun, Accelerate and DeepSpeed are told the number of ranks.
_RANKS = re.compile(
    r"(?<!\S)--(?:nproc[-_]per[-_]node|num[-_]processes|num_gpus)[= ](\d{1,4})(?!\S)"
)
_RANK_LAUNCHERS = re.compile(r"\b(torchrun|torch\.distributed\.\w+|accelerate|deepspeed)\b")
_ANY_DEVICES = "scaling=weak"  # the built-in model's batch then need not divide by `devices`


class ScriptKeys(v.Table):
    """The keys that only `suite measure` has, or that mean something else there."""

    model: v.Name | None = None
    dataset: v.Name = "own"
    precision: Precision | None = None
    target: v.Anything = None
    samples_per_step: v.Whole | None = None
    tokens_per_step: v.Whole | None = None


@dataclass(frozen=True)
class _ScriptTrials(Trials):
    """The trials that the shared keys ask for, with the command as their workload."""

    keys: ScriptKeys
    words: list[str]  # those keys, as they were typed
    command: list[str]  # with its secrets masked
    invocation: Invocation
    knows_devices: bool

    def _trial(self, number: int, repeat: int) -> Trial:
        trial, keys, folder = super()._trial(number, repeat), self.keys, Path.cwd()
        spec, config = trial.spec, trial.config
        if keys.target is not None and spec.protocol.name != "full":
            raise Refusal(f"protocol={spec.protocol.name} has no target. Leave one of them out.")
        script = Script(
            self.command,
            str(folder),
            script_digest(self.command, folder),
            keys.samples_per_step,
            keys.tokens_per_step,
            keys.precision,
            self.knows_devices,
            spec.protocol.max_time_s if config["max_time"] else None,
            self.invocation,
        )
        # What the script trains is not known here. The summarizer labels it by what really ran.
        spec = replace(
            spec,
            script=script,
            model=Model(keys.model or _default_name(self.command), 1, "script", ""),
            dataset=Dataset(keys.dataset, None),
            data=PreparedData(None, "", "", 0, 0, 0),
            recipe=Recipe(image_size=0, batch_size=1, epochs=0, lr=0),
            task=TaskCode("", ""),
            framework="script",
            trainer="",
            python=None,
            batch_size=spec.devices,
            accumulate_to_fit=False,
            target=None if keys.target is None else Target(keys.target, "custom"),
            milestones=[],
            scaling="strong",
            checkpoint_every_s=None,
            watchdog_s=None,  # a command may be silent for as long as it likes
        )
        shared = [word for word in shlex.split(trial.command)[3:] if word != _ANY_DEVICES]
        words = ["python", "-m", "suite", "measure", *self.words, *shared, "--", *self.command]
        config = {key: value for key, value in config.items() if key in SHARED_KEYS}
        return replace(
            trial,
            spec=spec,
            config=keys.stated() | config,
            command=shlex.join(words),
            swept_devices=(),
        )


def read_script_request(
    overrides: Sequence[str],
    arguments: Sequence[str],
    environment: Mapping[str, str],
    *,
    multirun: bool = False,
    config_dir: Path | None = None,
) -> Request:
    """`arguments` are the command, and `environment` is the one that the user started us in."""
    stated: dict[str, Any] = {}
    own, shared, typed = [], [], set()
    for word in overrides:
        override = parse(word)
        typed.add(key := override.key_or_group)
        if key in ScriptKeys.model_fields:
            if override.is_sweep_override():
                raise Refusal(
                    f"'{word}' describes the one command that is measured. Give one value."
                )
            value = override.value()
            stated[key] = getattr(value, "text", value)  # without its quotes
            own.append(word)
        elif re.split("[./]", key)[0] in SHARED_KEYS:
            shared.append(word)
        else:
            raise Refusal(_not_a_key(key))
    keys = ScriptKeys.of(stated)
    if keys.target is not None and type(keys.target) not in (int, float):
        raise Refusal(f"target={keys.target} must be a number, in the unit of report_quality.")
    command, secrets = mask_secrets(arguments, environment)
    if "devices" not in typed and (ranks := _ranks_in(command)):
        shared.append(f"devices={ranks}")
    request = read_request([*shared, _ANY_DEVICES], multirun=multirun, config_dir=config_dir)
    is_remote = request.launcher.name != "local"
    # Cluster jobs get none of MLflow's settings, but the script's own logging needs them.
    passed = {
        k: value for k, value in environment.items() if not is_remote or k.startswith("MLFLOW_")
    }
    trials = _ScriptTrials(
        **vars(request.trials),
        keys=keys,
        words=own,
        command=command,
        invocation=Invocation(list(arguments), secrets, passed, is_remote),
        knows_devices=any(word.startswith(("devices=", "device_ids=")) for word in shared),
    )
    list(replace(trials, rounds=1))  # refuses a faulty cell before any runs
    return replace(request, trials=trials)


def _not_a_key(key: str) -> str:
    offer = suggestion(key, [*ScriptKeys.model_fields, *SHARED_KEYS])
    if key == "nodes":
        return "suite measure measures one machine. Leave nodes out."
    return (
        f"suite measure has no key '{key}': the script decides how it trains, so give it its "
        f"arguments after --. {offer}"
    )


def _ranks_in(command: Sequence[str]) -> int | None:
    line = " ".join(command)
    launcher = _RANK_LAUNCHERS.search(line)
    found = launcher and _RANKS.search(line, launcher.end())
    return int(found[1]) if found else None


def _default_name(command: Sequence[str]) -> str:
    """The script's file, else the module that is run, else the program."""
    files = [word for word in command if re.fullmatch(r"\S+\.(py|sh)", word)]
    modules = [word for flag, word in pairwise(command) if flag == "-m"]
    name = Path(files[0]).stem if files else (modules or [os.path.basename(command[0])])[-1]
    return re.sub(r"[^\w.-]", "_", name)[:100] or "script"
