"""A job's predicted rates, kept so that a later run can be set beside them.

They live in the user's state folder and never in the store, where only measurements belong.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_state_path

from suite.core.result import Result
from suite.preflight.estimate import Check, Plan, PlannedCell
from suite.preflight.offers import hardware_named

_MOST_KEPT = 2000
_SETTING = ("model", "method", "framework", "precision", "batch_size", "devices")


def _file() -> Path:
    return user_state_path("suite") / "predictions.json"


def _read() -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return dict(json.loads(_file().read_text()))
    return {}


def _key(record: PlannedCell | Result, device: str | None, recipe: str | None) -> str:
    return json.dumps([device, recipe, *(getattr(record, name) for name in _SETTING)])


def remember(plan: Plan) -> None:
    """Keeps the plan's predicted rates. If they cannot be written, only the later comparison is lost."""
    new = {
        _key(cell, cell.device, cell.recipe): [cell.predicted_throughput, *cell.throughput]
        for cell in (each.runnable for each in plan.cells)
        if cell.throughput
    }
    kept = [*(item for item in _read().items() if item[0] not in new), *new.items()]
    with suppress(OSError):
        _file().parent.mkdir(parents=True, exist_ok=True)
        _file().write_text(json.dumps(dict(kept[-_MOST_KEPT:])))


def checks_of(results: Sequence[Result], config_dir: Path | None) -> Iterator[Check]:
    """A check for each setting of these trials that a plan on this machine has predicted."""
    predictions, groups = _read(), dict[tuple[str, str], list[Result]]()
    for result in results if predictions else ():
        if result.completed and not result.void and result.metrics.get("throughput"):
            name = result.observed.get("device_name") or ""
            listed = hardware_named(name, config_dir)
            for device in dict.fromkeys((name, listed.name if listed else name)):
                if (key := _key(result, device, result.recipe)) in predictions:
                    groups.setdefault((key, device), []).append(result)
                    break
    for (key, device), group in groups.items():
        rate, low, high = predictions[key]
        yield Check.of(group, device).against(rate, (low, high))
