"""Where a request's trials run. docs/clusters.md describes each key."""

import os
import re
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from suite.config import values as v
from suite.core.errors import Refusal

_ADDRESS = re.compile(r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+)):([0-9]{1,5})", re.ASCII)
_SHARED = ("exclusive", "retries", "patience", "max_jobs", "names")
_KEYS = {
    "local": ("address", "node_rank", "patience"),
    "ray": ("address", *_SHARED),
    "slurm": ("partition", "time", "folder", "setup", "options", "poll", *_SHARED),
}


def _line(value: Any) -> str:
    if not str(value).isprintable():
        raise ValueError("must be one line of text")
    return str(value)


def _named(value: Any) -> Any:
    """Null or false takes a name out."""
    if not isinstance(value, dict) or not all(re.fullmatch(r"[\w-]+", name) for name in value):
        raise ValueError("must hold named values. Write KEY.NAME=VALUE")
    return {name: item for name, item in value.items() if item is not None and item is not False}


_Line = Annotated[v.Text, AfterValidator(_line)]
_Option = Annotated[v.Text, AfterValidator(lambda value: value is True or _line(value))]
_Named = Annotated[dict[str, _Option], BeforeValidator(_named)]
_Folder = Annotated[_Line, AfterValidator(lambda text: os.path.abspath(os.path.expanduser(text)))]


@dataclass(frozen=True)
class Launcher:
    """The settings of the local, Ray or Slurm launcher. Times are in seconds."""

    name: str = "local"
    address: _Line | None = None
    node_rank: v.Natural = 0
    patience: v.Seconds = 600
    exclusive: v.Flag = True
    retries: Annotated[int, v.whole(0, 100)] = 2
    max_jobs: Annotated[int, v.whole(1, 1000)] = 64
    poll: v.Seconds = 2
    names: _Named = field(default_factory=dict)
    partition: _Line | None = None
    time: v.Seconds | None = None
    folder: _Folder = "suite-jobs"
    setup: Annotated[list[_Line], v.ONE_OR_MORE] = field(default_factory=list)
    options: _Named = field(default_factory=dict)


def host_and_port(address: str) -> tuple[str, int]:
    """Splits HOST:PORT, where an IPv6 host stands in square brackets."""
    found = _ADDRESS.fullmatch(address)
    if not found or not 0 < int(found[3]) < 2**16:
        raise Refusal(f"launcher.address={address} must be HOST:PORT, as in 10.0.0.1:29400.")
    return found[1] or found[2], int(found[3])


def launcher_of(entry: Any) -> Launcher:
    """Validates what the config holds under `launcher`. A null takes the default."""
    name = v.validated(v.Free, entry, "launcher").get("id")
    v.refuse_other_choice("launcher.id", name, _KEYS)
    v.refuse_unknown_keys("launcher.", entry, ("id", "description", *_KEYS[name]))
    values = {key: entry[key] for key in _KEYS[name] if entry.get(key) is not None}
    launcher: Launcher = v.validated(Launcher, {"name": name, **values}, "launcher")
    address = launcher.address
    if address and not (name == "ray" and address == "auto"):
        host_and_port(address.removeprefix("ray://") if name == "ray" else address)
    return launcher
