"""Turns command-line overrides into a grid of cells, each with the config that Hydra composes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from suite.config.axes import axes_of
from suite.config.sweep_composer import SweepComposer
from suite.config.user_files import open_folder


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
        composer = self._composer
        compose = composer.whole if len(self) == 1 else composer.config
        return Cell(overrides, compose(tuple(overrides)))


def compose_cells(
    arguments: Sequence[str], *, multirun: bool, config_dir: Path | None = None
) -> Grid:
    """The grid that the typed overrides span. A mistyped key or file name is refused here."""
    if config_dir:
        open_folder(config_dir)
    grid = Grid(axes_of(arguments, multirun=multirun, config_dir=config_dir), config_dir)
    grid[0]
    return grid
