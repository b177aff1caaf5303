"""What the user typed, as the trials to run."""

import argparse
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from suite.config.compose import Grid, compose_cells
from suite.config.launcher import Launcher
from suite.config.resolve import resolve
from suite.config.schema import Config
from suite.core.errors import Refusal
from suite.core.spec import TrialSpec


@dataclass(frozen=True)
class Trial:
    """One repeat of one cell, with the composed config that its spec came from."""

    spec: TrialSpec
    config: dict[str, Any]  # to be read and stored, never altered: cells share its parts
    command: str  # repeats this trial alone
    repeat: int = 0
    repeats: int = 1  # of its cell
    cell: int = 0
    swept_devices: tuple[int, ...] = ()  # every value of `devices` in its request


@dataclass(frozen=True)
class Trials(Sequence[Trial]):
    """A request's trials, made on demand. Repeats go round the cells, so drift hits all alike."""

    grid: Grid
    repeats: list[int]  # by cell
    rounds: int
    swept_devices: tuple[int, ...]
    config_dir: Path | None

    def __len__(self) -> int:
        return sum(min(count, self.rounds) for count in self.repeats)

    def __iter__(self) -> Iterator[Trial]:
        return (self._trial(*place) for place in self._places())

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[number] for number in chosen]
        return self._trial(*next(islice(self._places(), chosen, None)))

    def _places(self) -> Iterator[tuple[int, int]]:
        for repeat in range(self.rounds):
            yield from ((cell, repeat) for cell, count in enumerate(self.repeats) if repeat < count)

    def _trial(self, number: int, repeat: int) -> Trial:
        cell = self.grid[number]
        spec = resolve(Config.of(cell.config))
        words = [
            item
            for item in cell.overrides
            if not item.startswith(("repeats=", "seed=", "sweep=", "resume="))
        ]
        if "grid" in cell.config and not any(word.startswith("protocol=") for word in words):
            words.append(f"protocol={spec.protocol.name}")
        if self.config_dir:
            words += ["--config-dir", str(self.config_dir)]
        spec = replace(spec, seed=spec.seed + repeat)
        command = shlex.join(["python", "-m", "suite", *words, f"seed={spec.seed}"])
        repeats = self.repeats[number]
        return Trial(spec, cell.config, command, repeat, repeats, number, self.swept_devices)


@dataclass(frozen=True)
class Request:
    """Everything that one command line asks for."""

    trials: Trials  # in running order
    is_sweep: bool  # of cells; repeats of one cell are not
    config_dir: Path | None
    launcher: Launcher = field(default_factory=Launcher)

    @property
    def cells(self) -> Trials:
        """The first trial of each cell."""
        return replace(self.trials, rounds=1)


def add_request_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the overrides, `-m` and `--config-dir` to a command's parser."""
    parser.add_argument("overrides", nargs="*", metavar="key=value", help="Hydra overrides")
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over key=a,b values")
    parser.add_argument("-cd", "--config-dir", type=Path, help="a folder of your own config files")


def read_request(
    overrides: Sequence[str], *, multirun: bool = False, config_dir: Path | None = None
) -> Request:
    """Validates every cell before any runs. No cell is kept, so a large sweep needs no memory."""
    grid = compose_cells(overrides, multirun=multirun, config_dir=config_dir)
    launcher = Config.of(grid[0].config).launcher
    repeats, devices = [], set()
    for cell in grid:
        config = Config.of(cell.config)
        devices.add(resolve(config).devices)
        repeats.append(config.repeats)
        if config.launcher != launcher:
            raise Refusal("A sweep has one launcher, with one value for each of its keys.")
    trials = Trials(grid, repeats, max(repeats), tuple(sorted(devices)), config_dir)
    return Request(trials, multirun or len(grid) > 1, config_dir, launcher)
