"""Waits for the script to import a framework, and then attaches the hooks for it."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from typing import Any

from . import FOLDER_VARIABLE

# By the module that the script imports: our file for it, and that file's function.
_ATTACHERS = {
    "torch": ("pytorch", "attach"),
    "torch._dynamo": ("pytorch", "hide_from_compiler"),
    "keras.src.callbacks.callback_list": ("keras_fit", "attach_to_callbacks"),
    "keras.src.trainers.epoch_iterator": ("keras_fit", "attach_to_data"),
}


def install() -> None:
    """Imports nothing more until the script does."""
    if FOLDER_VARIABLE in os.environ:
        sys.meta_path.insert(0, _ImportWatcher())
        sys.meta_path.append(_ApiStandIn())


class _ImportWatcher:
    """Finds no module itself. It lets the other finders do so, and adds a call after the import."""

    def __init__(self) -> None:
        self._waiting = dict(_ATTACHERS)
        self._searching: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._waiting or name in self._searching:
            return None
        self._searching.add(name)
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._searching.discard(name)
        # An editable install may share a loader between modules, and a namespace package has none.
        if spec and getattr(spec.loader, "name", None) == name:
            execute = spec.loader.exec_module

            def execute_and_attach(module: Any) -> None:
                del spec.loader.exec_module
                execute(module)
                self._attach(name, module)

            spec.loader.exec_module = execute_and_attach
        return spec

    def _attach(self, name: str, module: Any) -> None:
        from .stopwatch import stopwatch

        if attacher := self._waiting.pop(name, None):
            file, function = attacher
            try:
                getattr(importlib.import_module(f".{file}", __package__), function)(module)
            except Exception as error:  # a release that we do not know must still train
                stopwatch.report("unseen", reason=f"{name} could not be watched: {error!r}")
            else:
                stopwatch.report("attached")


class _ApiStandIn:
    """Serves the reporting functions of `suite.api` where suite is not installed. It is asked last."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        is_ours = getattr(sys.modules.get("suite"), "__loader__", None) is self
        if name == "suite" or (name == "suite.api" and is_ours):
            loader: Any = self
            return importlib.util.spec_from_loader(name, loader, is_package=name == "suite")
        return None

    def create_module(self, spec: Any) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        from .reporting import report_quality, report_step

        if module.__name__ == "suite.api":
            module.report_quality, module.report_step = report_quality, report_step
