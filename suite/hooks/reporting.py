"""The two calls with which a script can tell `suite measure` what the hooks cannot see."""

from __future__ import annotations

import importlib
import sys
from typing import Any

from . import LOADED_AS


def report_step(samples: int, tokens: int | None = None, *, result: Any = None) -> None:
    """Call it after each optimizer step, with what this process trained on in that step.

    For JAX, pass an array that the step computed as `result`, such as the loss. It is waited for at
    the edges of timing windows. Outside `suite measure` this does nothing.
    """
    if reported := _reported():
        reported.step(samples, tokens, result)


def report_quality(value: float, name: str = "accuracy", *, lower_is_better: bool = False) -> None:
    """Call it as each evaluation ends. With `target=`, that gives time-to-accuracy.

    Of several ranks, only the first one's calls count. Outside `suite measure` this does nothing.
    """
    if reported := _reported():
        reported.quality(value, name, lower_is_better)


def _reported() -> Any:
    return importlib.import_module(f"{LOADED_AS}.reported") if LOADED_AS in sys.modules else None
