"""Answers a shell that asks how a command line may go on."""

import argparse
import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import argcomplete

from suite.commands import COMMANDS
from suite.core.errors import Refusal

_PATH_KEYS = ("path", "folder", "wall_log", "python")


def typed_command() -> list[str]:
    """The command that is typed in full on the line being completed; that command's parser answers."""
    line = os.environ.get("COMP_LINE", "")[: int(os.environ.get("COMP_POINT", 0))]
    words = argcomplete.split_line(line)[3]
    if len(words) < 2 or words[1] not in COMMANDS:
        return []
    os.environ["_ARGCOMPLETE"] = "2"  # the parser's own words start one later
    return [words[1]]


def answer(parser: argparse.ArgumentParser) -> None:
    """Gives the shell its words, and ends the process."""
    completers = {"overrides": _overrides, "filters": _filters, "group": _groups}
    for action in parser._actions:
        if action.dest in completers:
            action.completer = completers[action.dest]  # type: ignore[attr-defined]
    argcomplete.autocomplete(parser, always_complete_options=False)


def _overrides(prefix: str, **_: Any) -> list[str]:
    from suite.config.files import GROUPS
    from suite.config.hydra_ import known_keys

    # The whole line, since --config-dir often stands after the cursor.
    typed = argcomplete.split_line(os.environ["COMP_LINE"] + " ")[3][1:]
    words = [part for word in typed for part in word.split("=", word.startswith("--"))]
    named = [after for flag, after in pairwise(words) if flag in ("-cd", "--config-dir")]
    folder = Path(os.path.abspath(os.path.expanduser(named[-1]))) if named else None
    with suppress(Refusal):  # a faulty file is named when the command runs
        if "=" in prefix:
            return _with_values(prefix, _values(prefix.partition("=")[0], folder))
        chosen = [
            word.partition(",")[0]
            for word in words
            if word.partition("=")[0] in GROUPS and "=" in word
        ]
        keys = known_keys(chosen, folder)
        tables = {key.rpartition(".")[0] for key in keys} - {*GROUPS}
        # The keys inside a group's file wait for their dot, and other inner keys for a letter.
        hidden = () if "." in prefix else tuple(f"{t}." for t in (GROUPS if prefix else keys))
        offered = [f"{key}=" for key in keys - tables if not key.startswith(hidden)]
        return sorted([*offered, *(COMMANDS if typed in ([], [prefix]) else ())])
    return []


def _values(key: str, folder: Path | None = None) -> Iterable[str]:
    from suite.config.files import GROUPS, options
    from suite.config.schema import words_for

    return options(key, folder) if key in GROUPS else words_for(key)


def _with_values(prefix: str, values: Iterable[str]) -> list[str]:
    """The last of a list of values is the one that is being typed."""
    key, _, typed = prefix.partition("=")
    if key.endswith(_PATH_KEYS):
        return [f"{key}={path}" for path in argcomplete.FilesCompleter()(typed)]
    earlier = typed[: typed.rfind(",") + 1]
    return [f"{key}={earlier}{value}" for value in values if value not in earlier.split(",")]


def _filters(prefix: str, **_: Any) -> list[str]:
    from suite.core.result import STATUSES
    from suite.store.filters import FILTER_KEYS

    key, equals, _value = prefix.partition("=")
    if not equals:
        return [f"{name}=" for name in FILTER_KEYS]
    return _with_values(prefix, STATUSES if key == "status" else _values(key))


def _groups(**_: Any) -> list[str]:
    from suite.config.files import FOLDERS

    return list(FOLDERS)
