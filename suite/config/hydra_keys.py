"""The keys under `hydra`, typed or in a user's file. Each takes effect, or is refused."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from hydra.types import RunMode
from omegaconf import OmegaConf

from suite.config.axes import parse
from suite.config.hydra_ import compose_unresolved
from suite.config.hydra_plugins import LAUNCHERS_HINT, SWEEPERS_HINT, launcher_overrides
from suite.core.errors import Refusal

_HYDRAS_OWN = re.compile(r"[+~]*hydra[./=]")
OUTPUT_KEYS = ("run.dir", "sweep.dir", "sweep.subdir", "output_subdir", "job.config.")
_HONOURED = (
    *OUTPUT_KEYS,
    *("mode", "launcher.", "sweeper.params.", "job.env_set.", "job.env_copy", "job.name"),
)
_FILLED_IN = ("runtime.", "overrides.", "searchpath", "job.override_dirname", "job.config_name")
_LOGGING = "suite does not log through Hydra. Each trial's output is its artifact worker.log."
_WAYS_OUT = {
    "job.chdir": "Trials run in the working directory. hydra.run.dir gets a copy of their files.",
    "searchpath": "Name your folder with --config-dir.",
    "sweeper.max_batch_size": "On a cluster, limit the jobs at a time with launcher.max_jobs.",
    "sweeper.": "For a search, add hydra/sweeper=optuna.",
    "callbacks": "Run your code after the command, on the output of --json.",
    **dict.fromkeys(("verbose", "job_logging", "hydra_logging"), _LOGGING),
}


@dataclass(frozen=True)
class HydraKeys:
    """The `hydra` node, for one choice of the user's files. Interpolations are left as written."""

    node: dict[str, Any]
    changed: dict[str, Any]  # what differs from Hydra's defaults, by dotted key
    overrides: tuple[str, ...]  # that compose it

    @property
    def searches(self) -> bool:
        """Whether Optuna picks the cells."""
        return self._choice("sweeper") == "optuna"

    @property
    def swept(self) -> list[str]:
        """`hydra.sweeper.params`, as overrides."""
        return [f"{key}={values}" for key, values in self.under("sweeper.params.").items()]

    def added_to(self, typed: Sequence[str]) -> list[str]:
        """The typed overrides, then those that Hydra's launcher and sweeper stand for."""
        launcher = launcher_overrides(self._choice("launcher"), self.under("launcher."))
        keys = {parse(word).key_or_group: word for word in typed}
        if launcher and keys.get("launcher", launcher[0]) != launcher[0]:
            raise Refusal(f"{keys['launcher']} contradicts hydra/launcher. Leave one of them out.")
        return [*typed, *(w for w in (*launcher, *self.swept) if parse(w).key_or_group not in keys)]

    def is_multirun(self, has_flag: bool) -> bool:
        """As with `sweep=NAME`, a file that lists values to sweep over needs no -m."""
        mode = self.node["mode"]
        is_sweep = has_flag or mode is RunMode.MULTIRUN or self.searches or bool(self.swept)
        if is_sweep and mode is RunMode.RUN:
            raise Refusal("hydra.mode=RUN contradicts the sweep that is asked for. Leave it out.")
        return is_sweep

    def under(self, prefix: str) -> dict[str, Any]:
        """The changed keys that start with `prefix`, without it."""
        return {
            key.removeprefix(prefix): value
            for key, value in self.changed.items()
            if key.startswith(prefix) and value is not None
        }

    def _choice(self, group: str) -> str:
        return str(self.node["runtime"]["choices"].get(f"hydra/{group}"))

    def check(self) -> None:
        """Refuses the first key that cannot take effect."""
        if self._choice("sweeper") not in ("basic", "optuna"):
            raise Refusal(f"hydra/sweeper={self._choice('sweeper')} is unknown. {SWEEPERS_HINT}")
        honoured = [*_HONOURED, *(["sweeper."] if self.searches else [])]
        for log in ("job_logging", "hydra_logging"):
            honoured += [log] if self._choice(log) in ("disabled", "none") else []
        for key, value in self.changed.items():
            if not key.startswith(tuple(honoured)) and (key, value) != ("job.chdir", False):
                raise _refusal(key)


def is_hydras(argument: str) -> bool:
    """Whether an override is of Hydra's own keys or groups."""
    return bool(_HYDRAS_OWN.match(argument))


class HydraKeysReader:
    """Composes the `hydra` node once for each choice of the user's files."""

    def __init__(self, arguments: Sequence[str], config_dir: Path | None) -> None:
        self.typed = [argument for argument in arguments if is_hydras(argument)]
        self.started = time.localtime()
        self._config_dir = config_dir
        self._read = cache(self._composed)
        for override in map(parse, self.typed):
            key = override.key_or_group.removeprefix("hydra.")
            if override.is_sweep_override():
                raise Refusal(
                    f"'{override.input_line}' names several values, and Hydra's own keys cannot "
                    "be swept. Quote the value if its comma is meant: key=\"'a,b'\"."
                )
            if f"{key}.".startswith(_FILLED_IN):
                raise _refusal(key)

    def of(self, overrides: Sequence[str]) -> HydraKeys | None:
        """For a cell's overrides, or a command's. None where nothing can have changed a key."""
        files = tuple(text for text in overrides if self._names_a_users_file(text))
        return self._read(files) if files or self.typed else None

    def _names_a_users_file(self, override: str) -> bool:
        group, _, name = override.lstrip("+").partition("=")
        file = name.strip("'\"").removesuffix(".yaml") + ".yaml"
        folder = self._config_dir
        return bool(folder and os.path.isfile(folder / group.partition("@")[0] / file))

    @property
    def as_composed(self) -> list[str]:
        """The typed keys, marked as additions: neither our launchers' stand-ins nor `env_set` has any."""
        return [f"++{text}" if text.startswith("hydra.") else text for text in self.typed]

    def _composed(self, files: tuple[str, ...]) -> HydraKeys:
        overrides = (*files, *self.as_composed)
        try:
            node = _node(overrides, self._config_dir)
        except Refusal:
            raise
        except KeyError as error:
            raise Refusal(f"hydra.job.env_copy names {error}, which is not set. Set it.") from None
        except Exception as error:  # odd files and overrides also trip Hydra's own assertions
            hints = {"hydra/launcher": LAUNCHERS_HINT, "hydra/sweeper": SWEEPERS_HINT}
            cause = str(error).partition("\n\nAvailable")[0]
            hint = next((f"\n{hint}" for sign, hint in hints.items() if sign in cause), "")
            detail = f" ({error.__cause__})".partition("\n")[0] if error.__cause__ else ""
            raise Refusal(f"Cannot compose the configuration: {cause}{detail}{hint}") from None
        defaults = _defaults()
        changed = {
            key: value
            for key, value in _leaves(node)
            if value != defaults.get(key) and not key.startswith(_FILLED_IN)
        }
        keys = HydraKeys(node, changed, overrides)
        keys.check()
        return keys


def _refusal(key: str) -> Refusal:
    ways = (way for start, way in _WAYS_OUT.items() if key.startswith(start))
    usual = "Leave it out. docs/reference/conventions.md lists the keys of Hydra that work."
    return Refusal(f"hydra.{key} cannot take effect. {next(ways, usual)}")


def _node(overrides: Sequence[str], config_dir: Path | None) -> Any:
    return OmegaConf.to_container(compose_unresolved(overrides, config_dir, with_hydra=True).hydra)


@cache
def _defaults() -> dict[str, Any]:
    return dict(_leaves(_node([], None)))


def _leaves(node: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in node.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
