"""Import paths, by which YAML files name networks, readers and trainers."""

from importlib import import_module
from typing import Any


def load(path: str) -> Any:
    """The object named by `package.module:attribute`."""
    module, _, attribute = path.partition(":")
    return getattr(import_module(module), attribute)
