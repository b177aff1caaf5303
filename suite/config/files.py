"""The YAML files of each config group: ours, and those in a `--config-dir`."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, cast

import yaml
from omegaconf import OmegaConf

from suite.core.errors import Refusal, suggestion
from suite.core.paths import CONF_DIR
from suite.tables.text import read_text

GROUPS = ("model", "dataset", "hw", "precision", "framework", "protocol", "sweep", "launcher")
FOLDERS = (*GROUPS, "task")  # a task is chosen by its model, not on the command line
MAX_FILE_MB = 1
MAX_VALUES = 100_000  # in one file, with its aliases written out
MAX_DEPTH = 20
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def options(group: str, config_dir: Path | None = None) -> dict[str, Path]:
    """The files of a group by name."""
    found = dict(_built_in(group))
    for path in user_files(group, config_dir):
        refuse_built_in_name(group, path.stem, f"{path} has")
        found[path.stem] = path
    return found


@cache
def _built_in(group: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted((CONF_DIR / group).glob("*.yaml"))}


def user_files(group: str, config_dir: Path | None) -> Iterator[Path]:
    """The YAML files of a group in a `--config-dir`. A name that Hydra cannot take is refused."""
    for path in sorted((config_dir / group).glob("[!.]*")) if config_dir else []:
        if not re.search(r"\.ya?ml(\.txt)?$", path.name, re.IGNORECASE):
            continue
        if not re.fullmatch(r"\w[\w.-]*\.yaml", path.name, re.ASCII):
            raise Refusal(
                f"{path} cannot be chosen by that name. Rename it with letters, digits, - and _ "
                "alone, and end it with .yaml."
            )
        yield path


def refuse_built_in_name(group: str, name: str, subject: str) -> None:
    """Refuses a built-in file's name in any letter case, which some file systems ignore."""
    if name.lower() in _built_in(group):
        raise Refusal(f"{subject} the name of the built-in {group} '{name.lower()}'. Rename it.")


def file_of(group: str, name: str, config_dir: Path | None) -> Path:
    """The file that `group=name` chooses. An unknown name is refused with the nearest one."""
    known = options(group, config_dir)
    if name in known:
        return known[name]
    if config_dir and re.fullmatch(r"[\w.-]{1,200}", name):
        for stray in (*config_dir.glob(f"{name}.y*ml"), *config_dir.glob(f"*/{name}.y*ml")):
            if stray.parent.name not in FOLDERS or stray.parent == config_dir:
                place = config_dir / group / f"{name}.yaml"
                raise Refusal(f"There is no {group} '{name}'. Move {stray} to {place}.")
    raise Refusal(f"There is no {group} '{name}'. {suggestion(name, known)}")


@cache
def built_in_entry(group: str, name: str) -> dict[str, Any]:
    """The values in one of our files. Callers share them, and must not alter them."""
    return dict(yaml.load(_built_in(group)[name].read_bytes(), _LOADER))


def read_user_file(path: Path) -> tuple[str, dict[str, Any]]:
    """A user's file, whichever editor saved it: its text, and its values as Hydra reads them."""
    text = read_text(path, MAX_FILE_MB)
    if pasted := re.search(r"^ *(?:-|[\w.-]+:)?\xa0", text, re.MULTILINE):
        line = text.count("\n", 0, pasted.start()) + 1
        raise Refusal(
            f"{path}, line {line}: a no-break space, as from a web page. Type a plain one."
        )
    try:
        _check_size(path, text)
        values = OmegaConf.to_container(OmegaConf.load(io.StringIO(text)))
        json.dumps(values)
    except Refusal:
        raise
    except Exception as error:  # a tag such as !!bool raises whatever its conversion does
        raise Refusal(f"{path} is not valid YAML: {_fault(text, error)}. Mend it.") from None
    if not isinstance(values, dict) or not all(isinstance(key, str) for key in values):
        raise Refusal(f"{path} must hold keys and their values, as 'key: value' lines.")
    return text, cast(dict[str, Any], values)


def _check_size(path: Path, text: str) -> None:
    """Counts values from the parser's events, before nested aliases can fill the memory."""
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    count = 0
    for event in yaml.parse(text, _LOADER):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, count))
            sizes[event.anchor] = MAX_VALUES  # an alias inside its own anchor has no end
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = count - before
        count += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if count > MAX_VALUES or len(opened) > MAX_DEPTH:
            raise Refusal(
                f"{path} holds more than {MAX_VALUES:,} values, or nests them more than "
                f"{MAX_DEPTH} deep. Shorten it."
            )


def _fault(text: str, error: Exception) -> str:
    if not isinstance(error, yaml.MarkedYAMLError) or not error.problem_mark:
        return str(error).partition("\n")[0] or type(error).__name__
    line = error.problem_mark.line
    has_tab = "\t" in "".join(text.split("\n")[line : line + 1])
    return f"line {line + 1}: {'YAML takes spaces, not tabs' if has_tab else error.problem}"


@contextmanager
def naming_the_file(path: Path) -> Iterator[None]:
    """Puts `path` in front of any refusal that does not name it already."""
    try:
        yield
    except Refusal as refusal:
        raise refusal if str(path) in str(refusal) else Refusal(f"{path}: {refusal}") from None
