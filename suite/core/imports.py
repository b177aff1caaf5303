"""Import paths, by which YAML files name networks, readers and trainers."""

import os
import sys
from collections.abc import Iterable
from importlib import import_module
from operator import attrgetter
from typing import Any

# The folders of the user's own code, in a worker. They join the search path only once that code is
# wanted, by when the framework has imported whatever a user's file might be named like.
OWN_FOLDERS_VARIABLE = "SUITE_OWN_FOLDERS"


def load(path: str) -> Any:
    """The object named by `package.module:attribute`."""
    module, _, attribute = path.partition(":")
    if not is_ours(path):
        import_from(own_folders())
    return attrgetter(attribute)(import_module(module))


def own_folders() -> list[str]:
    """The folders of the user's own code that this worker was given."""
    return list(filter(None, os.environ.get(OWN_FOLDERS_VARIABLE, "").split(os.pathsep)))


def is_ours(path: str) -> bool:
    """Whether an import path names suite's code, and not the user's."""
    return path.startswith("suite.")


def import_from(folders: Iterable[str]) -> None:
    """Puts the folders first on the search path, as Python does for a script's own folder."""
    sys.path[:0] = [folder for folder in folders if folder not in sys.path]
