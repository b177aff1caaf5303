"""Leads the names and keys of Hydra's launcher plugins to our launchers, installed or not."""

from contextlib import suppress
from functools import cache
from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.plugins import Plugins

from suite.core.errors import Refusal

LAUNCHERS_HINT = (
    "Of Hydra's launchers, submitit_slurm and ray are understood, as launcher=slurm and "
    "launcher=ray. On one machine, trials run one after another, so that none disturbs another."
)
SWEEPERS_HINT = (
    "Of Hydra's sweepers, basic and optuna are understood. For the latter, run: "
    "pip install hydra-optuna-sweeper"
)
_OURS = {"submitit_slurm": "slurm", "ray": "ray"}
# By our launcher: each key of the plugin, with our key and the unit that its number needs there.
_KEYS = {
    "slurm": {
        "partition": ("partition", ""),
        "timeout_min": ("time", "m"),
        "setup": ("setup", ""),
        "submitit_folder": ("folder", ""),
        "array_parallelism": ("max_jobs", ""),
        "max_num_timeout": ("retries", ""),
        "mem_gb": ("options.mem", "G"),
        "name": ("options.job_name", ""),
        **{
            key: (f"options.{key}", "")
            for key in ("account", "qos", "comment", "constraint", "exclude")
        },
    },
    "ray": {"ray.init.address": ("address", "")},
}
_SBATCH_OPTIONS = "additional_parameters."
_ASKING = (
    "The trial asks for its own machine: use hw=, devices=, nodes= and threads=. For the rest, see "
    "the keys under launcher in: suite launcher={} --cfg job"
)


@cache
def register_plugins() -> None:
    """Replaces the plugins' own configs by ones in which only what the user sets has a value."""
    Plugins.instance()  # installed plugins register theirs now, and ours must come after them
    store = ConfigStore.instance()
    for name in _OURS:
        store.store(name, {}, group="hydra/launcher", provider="suite")
    with suppress(ImportError):
        from hydra_plugins.hydra_optuna_sweeper.config import OptunaSweeperConf

        # The metric says which way is better, and as in any sweep a failed trial stops no other.
        optuna = OptunaSweeperConf(direction=None, max_failure_rate=1.0)
        store.store("optuna", optuna, group="hydra/sweeper", provider="suite")


def launcher_overrides(plugin: str, settings: dict[str, Any]) -> list[str]:
    """Our overrides for `hydra/launcher=plugin`, whose `settings` are by dotted key."""
    if plugin == "basic" and not settings:
        return []
    if not (name := _OURS.get(plugin)):
        chosen = (
            f"hydra.launcher.{min(settings)}" if plugin == "basic" else f"The launcher {plugin}"
        )
        raise Refusal(f"{chosen} cannot take effect. {LAUNCHERS_HINT}")
    overrides = [f"launcher={name}"]
    for key, value in settings.items():
        if name == "slurm" and key.startswith(_SBATCH_OPTIONS):
            ours, unit = f"options.{key.removeprefix(_SBATCH_OPTIONS)}", ""
        elif key in _KEYS[name]:
            ours, unit = _KEYS[name][key]
        else:
            raise Refusal(f"hydra.launcher.{key} cannot take effect. {_ASKING.format(name)}")
        overrides.append(f"launcher.{ours}={_written(f'{value}{unit}' if unit else value)}")
    return overrides


def _written(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_written, value))}]"
    return QuotedString(value, Quote.single).with_quotes() if isinstance(value, str) else str(value)
