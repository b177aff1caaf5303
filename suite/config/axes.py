"""What was typed, and what a named sweep adds, as axes of single-valued overrides."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, islice
from pathlib import Path
from typing import Any, cast

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, RangeSweep
from hydra.errors import HydraException

from suite.config.files import GROUPS, MAX_DEPTH, file_of, options
from suite.config.hydra_ import compose_config
from suite.config.values import Free, validated
from suite.core.errors import Refusal

MAX_CELLS = 10_000
MAX_OVERRIDE_CHARACTERS = 100_000
_SELECTORS = ("model", "framework", "devices")  # of a sweep's listed cells
_TEXT_KEYS = ("path", "folder", "wall_log", "system", "experiment", "run_name", "repo", ".dir")
_TOO_MANY = f"This sweep has more than {MAX_CELLS:,} cells. Split it."


def axes_of(
    arguments: Sequence[str], *, multirun: bool, config_dir: Path | None
) -> list[list[list[str]]]:
    """The sweep's axes. A place on an axis is one override, or the several of a listed cell."""
    overrides = [parse(argument) for argument in arguments]
    sweeping = [override for override in overrides if override.is_sweep_override()]
    if sweeping and not multirun:
        raise Refusal(
            f"'{sweeping[0].input_line}' names several values. Add -m to sweep over them, "
            "or quote the value if its comma is meant: key=\"'a,b'\"."
        )
    axes = _axes(overrides, config_dir)
    if math.prod(map(len, axes)) > MAX_CELLS:
        raise Refusal(_TOO_MANY)
    return axes


def parse(argument: str) -> Override:
    """Reads one override with Hydra's grammar. Paths and labels need no quotes."""
    depths = accumulate((letter in "([{") - (letter in ")]}") for letter in argument)
    if len(argument) > MAX_OVERRIDE_CHARACTERS or max(depths, default=0) > MAX_DEPTH:
        raise Refusal(f"'{argument[:40]}...' is too long, or nested too deeply. Use a file.")
    try:
        return OverridesParser.create().parse_overrides([argument])[0]
    except HydraException as error:
        key, equals, value = argument.partition("=")
        # Hydra's grammar rejects paths and labels with brackets or letters outside ASCII.
        is_text = key.endswith(_TEXT_KEYS) or key.startswith("tags.")
        if equals and is_text and "," not in value and not value.startswith(("'", '"')):
            return parse(key + "='" + value.replace("'", "\\'") + "'")
        first_line = str(error).partition("\n")[0]
        raise Refusal(
            f"Cannot read '{argument}': {first_line}. Write overrides as key=value, "
            "and quote unusual values: key=\"'a value'\"."
        ) from None


def _axes(overrides: list[Override], config_dir: Path | None) -> list[list[list[str]]]:
    """The command line's axes, then those of `sweep=NAME` whose keys were not typed."""
    typed = [(override.key_or_group, _choices(override, config_dir)) for override in overrides]
    given = dict(typed)
    if len(given.get("sweep", [])) > 1:
        raise Refusal("Name one sweep at a time.")
    sweep = compose_config(given["sweep"], config_dir) if "sweep" in given else {}
    grid = validated(Free, sweep.get("grid", {}), "grid")
    if grid.get("dataset") == "synthetic" and "protocol=full" in given.get("protocol", []):
        del grid["dataset"]  # it has no target to train to, so each model takes its own
    cells = _listed_cells(sweep, config_dir)
    selectors = [key for key in _SELECTORS if key in given and all(key in cell for cell in cells)]
    kept = dict.fromkeys(
        tuple(text for key, text in cell.items() if key in selectors or key not in given)
        for cell in cells
        if all(cell[key] in given[key] for key in selectors)
    )
    if not kept:
        wanted = " ".join(text for key in selectors for text in given[key])
        raise Refusal(
            f"{given['sweep'][0]} has no cell with {wanted}. Leave that or the sweep out."
        )
    from_grid = [
        _choices(parse(f"{k}={values}"), config_dir) for k, values in grid.items() if k not in given
    ]
    return [
        *([[text] for text in texts] for key, texts in typed if key not in selectors),
        [list(cell) for cell in kept],
        *([[text] for text in texts] for texts in from_grid),
    ]


def _listed_cells(sweep: dict[str, Any], config_dir: Path | None) -> list[dict[str, str]]:
    """Each listed cell's overrides by key. A sweep that lists no cells has one empty cell."""
    lines, cells = sweep.get("cells") or [""], []
    if not isinstance(lines, list) or not all(isinstance(line, str) for line in lines):
        raise Refusal("A sweep's cells are a list of lines, such as: model=resnet50 batch_size=64")
    if len(lines) > MAX_CELLS:
        raise Refusal(_TOO_MANY)
    for line in lines:
        try:
            overrides = list(map(parse, shlex.split(line)))
        except ValueError as error:
            raise Refusal(f"Cannot read the cell '{line}': {error}.") from None
        if any(o.is_sweep_override() or o.key_or_group in sweep.get("grid", {}) for o in overrides):
            raise Refusal(
                f"The cell '{line}' must give one value for each key, and leave the grid's keys out."
            )
        cells.append({o.key_or_group: _choices(o, config_dir)[0] for o in overrides})
    return cells


def _choices(override: Override, config_dir: Path | None) -> list[str]:
    """The single-valued overrides that one override stands for."""
    key = override.key_or_group
    known = options(key, config_dir) if key in GROUPS else {}
    if override.is_interval_sweep():
        raise Refusal(f"'{override.input_line}' has no end of values. Use range() or a list.")
    if override.is_delete():
        return [str(override.input_line)]
    if not override.is_sweep_override():
        values = [override.get_value_element_as_str()]
    else:
        override.config_loader = cast(Any, _GroupLister(known))
        _check_range(override)
        values = list(islice(override.sweep_string_iterator(), MAX_CELLS + 1))
    if not values:
        raise Refusal(f"'{override.input_line}' matches nothing.")
    for value in values if key in GROUPS else []:
        file_of(key, value.strip("'\""), config_dir)
    return [f"{override.get_key_element()}={value}" for value in values]


def _check_range(override: Override) -> None:
    """Refuses a huge range before Hydra writes it out, as it does to shuffle one."""
    if isinstance(sweep := override._value, RangeSweep):
        start, stop, step = cast(tuple[float, ...], (sweep.start, sweep.stop, sweep.step))
        if not step or not all(abs(number) < 2**63 for number in (start, stop, step)):
            raise Refusal(f"'{override.input_line}' needs finite ends, and a step that is not 0.")
        if (stop - start) / step > MAX_CELLS:
            raise Refusal(_TOO_MANY)


@dataclass
class _GroupLister:
    """The one question that Hydra's glob() asks of a config loader."""

    known: dict[str, Path]

    def get_group_options(self, *_args: Any, **_kwargs: Any) -> list[str]:
        return list(self.known)
