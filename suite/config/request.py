"""What the user typed, as the trials to run."""

import argparse
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from suite.config.axes import axes_of
from suite.config.compose import Grid
from suite.config.hydra_job import Job, Output, job_of, without_secret
from suite.config.hydra_keys import HydraKeysReader, is_hydras
from suite.config.launcher import Launcher
from suite.config.resolve import resolve
from suite.config.schema import Config
from suite.config.search import Point, Search, search_of
from suite.config.user_files import open_folder
from suite.core.errors import Refusal
from suite.core.spec import TrialSpec

# The command that repeats one trial leaves these overrides out, and names its own seed.
_NOT_FOR_ONE_TRIAL = ("repeats=", "seed=", "sweep=", "resume=")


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
    output: Output | None = None  # where Hydra's keys ask for a copy of its files


@dataclass(frozen=True)
class Trials:
    """A request's trials, made on demand. Repeats go round the cells, so drift hits all alike."""

    grid: Grid
    repeats: list[int]  # by cell
    rounds: int
    swept_devices: tuple[int, ...]
    config_dir: Path | None
    hydra: HydraKeysReader
    is_sweep: bool
    # A search numbers these trials on from its earlier ones.
    first_number: int = field(default=0, kw_only=True)

    def __len__(self) -> int:
        return sum(min(count, self.rounds) for count in self.repeats)

    def __iter__(self) -> Iterator[Trial]:
        return (self._trial(*place) for place in self._places())

    def __getitem__(self, index: int) -> Trial:
        position = range(len(self))[index]  # a negative index counts from the end
        return self._trial(*next(islice(self._places(), position, None)))

    def _places(self) -> Iterator[tuple[int, int]]:
        for repeat in range(self.rounds):
            yield from ((cell, repeat) for cell, count in enumerate(self.repeats) if repeat < count)

    def _trial(self, number: int, repeat: int) -> Trial:
        cell = self.grid[number]
        spec = resolve(Config.of(cell.config))
        words = [word for word in cell.overrides if not word.startswith(_NOT_FOR_ONE_TRIAL)]
        if "grid" in cell.config and not any(word.startswith("protocol=") for word in words):
            words.append(f"protocol={spec.protocol.name}")
        job = Job()
        if keys := self.hydra.of(cell.overrides):
            place = self.first_number + repeat * len(self.grid) + number
            is_many = self.is_sweep or self.rounds > 1
            job = job_of(
                keys, cell.config, cell.overrides, place if is_many else None, self.hydra.started
            )
            words += [without_secret(w) for w in self.hydra.typed if "hydra.job.env" in w]
        if self.config_dir:
            words += ["--config-dir", str(self.config_dir)]
        spec = replace(
            spec,
            seed=spec.seed + repeat,
            variables=job.variables,
            run_name=spec.run_name or job.name,
        )
        command = shlex.join(["python", "-m", "suite", *words, f"seed={spec.seed}"])
        repeats = self.repeats[number]
        return Trial(
            spec, cell.config, command, repeat, repeats, number, self.swept_devices, job.output
        )


@dataclass(frozen=True)
class Request:
    """Everything that one command line asks for."""

    trials: Trials  # in running order
    is_sweep: bool  # of cells; repeats of one cell are not
    config_dir: Path | None
    launcher: Launcher
    search: Search | None  # then `trials` are only those of its present points

    @property
    def cells(self) -> Trials:
        """The first trial of each cell."""
        return replace(self.trials, rounds=1)

    def at(self, points: Sequence[Point], first_number: int) -> "Request":
        """The request for a search's next points, each of which is a cell."""
        assert self.search
        grid = Grid([[self.search.fixed], [list(point) for point in points]], self.config_dir)
        found = _trials(grid, self.launcher, self.config_dir, self.trials.hydra, is_sweep=True)
        changes: dict[str, Any] = vars(found) | {"first_number": first_number, "swept_devices": ()}
        return replace(self, trials=replace(self.trials, **changes))


def add_request_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the overrides, `-m` and `--config-dir` to a command's parser."""
    parser.add_argument("overrides", nargs="*", metavar="key=value", help="Hydra overrides")
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over key=a,b values")
    parser.add_argument("-cd", "--config-dir", type=Path, help="a folder of your own config files")


def read_request(
    overrides: Sequence[str], *, multirun: bool = False, config_dir: Path | None = None
) -> Request:
    """Validates every cell before any runs. No cell is kept, so a large sweep needs no memory."""
    if config_dir:
        open_folder(config_dir)
    hydra = HydraKeysReader(overrides, config_dir)
    ours, search = [word for word in overrides if not is_hydras(word)], None
    if keys := hydra.of(ours):
        multirun, ours = keys.is_multirun(multirun), keys.added_to(ours)
        search = search_of(keys, ours, config_dir)
    if search:
        ours = [*search.fixed, *search.first_point]
    grid = Grid(axes_of(ours, multirun=multirun, config_dir=config_dir), config_dir)
    first = Config.of(grid[0].config)
    if search:
        search = search.aiming_at(first.optimized_metric or "throughput", resolve(first))
    elif first.optimized_metric and not (keys and keys.searches):
        raise Refusal("optimized_metric is the aim of a search. Add hydra/sweeper=optuna.")
    trials = _trials(grid, first.launcher, config_dir, hydra, multirun or len(grid) > 1)
    return Request(trials, trials.is_sweep, config_dir, first.launcher, search)


def _trials(
    grid: Grid, launcher: Launcher, config_dir: Path | None, hydra: HydraKeysReader, is_sweep: bool
) -> Trials:
    repeats, devices = [], set()
    for cell in grid:
        config = Config.of(cell.config)
        devices.add(resolve(config).devices)
        repeats.append(config.repeats)
        if config.launcher != launcher:
            raise Refusal("A sweep has one launcher, with one value for each of its keys.")
        if keys := hydra.of(cell.overrides):
            job_of(keys, cell.config, cell.overrides, 0 if is_sweep else None, hydra.started)
    return Trials(grid, repeats, max(repeats), tuple(sorted(devices)), config_dir, hydra, is_sweep)
