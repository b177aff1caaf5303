"""A sweep's grid of cells, each with the config that Hydra composes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from suite.config.sweep_composer import SweepComposer


@dataclass(frozen=True)
class Cell:
    """One point of a sweep: its overrides, none of which sweeps, and the config they compose."""

    overrides: list[str]
    config: dict[str, Any]


class Grid:
    """A sweep's cells, each made when it is asked for, so that their number costs no memory."""

    def __init__(self, axes: list[list[list[str]]], config_dir: Path | None) -> None:
        """A place on an axis is one override, or the several of a listed cell."""
        self._axes, self._composer = axes, SweepComposer(config_dir)

    def __len__(self) -> int:
        return math.prod(map(len, self._axes))

    def __iter__(self) -> Iterator[Cell]:
        return (self[number] for number in range(len(self)))

    def __getitem__(self, number: int) -> Cell:
        """The last axis varies fastest, as in Hydra."""
        overrides: list[str] = []
        for axis in reversed(self._axes):
            number, place = divmod(number, len(axis))
            overrides[:0] = axis[place]
        compose = self._composer.whole if len(self) == 1 else self._composer.config
        return Cell(overrides, compose(tuple(overrides)))
