"""What the user typed, as the trials to run."""

import argparse
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from suite.config.compose import compose_cells
from suite.config.resolve import repeats_of, resolve
from suite.core.spec import TrialSpec


@dataclass(frozen=True)
class Trial:
    spec: TrialSpec
    config: dict[str, Any]  # kept only to be stored as an artifact
    command: str  # repeats this trial alone
    repeat: int = 0


@dataclass(frozen=True)
class Request:
    trials: list[Trial]  # in running order
    is_sweep: bool  # of cells; repeats of one cell are not
    config_dir: Path | None

    @property
    def cells(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.repeat == 0]


def add_request_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="key=value", help="Hydra overrides")
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over key=a,b values")
    parser.add_argument("-cd", "--config-dir", type=Path, help="a folder of your own config files")


def read_request(
    overrides: Sequence[str], *, multirun: bool = False, config_dir: Path | None = None
) -> Request:
    """Validates every cell. Repeats go round all cells in turn, so that drift hits them alike."""
    cells = compose_cells(overrides, multirun=multirun, config_dir=config_dir)
    trials = []
    for cell in cells:
        spec = resolve(cell.config)
        words = [
            item for item in cell.overrides if not item.startswith(("repeats=", "seed=", "sweep="))
        ]
        if "grid" in cell.config and not any(word.startswith("protocol=") for word in words):
            words.append(f"protocol={spec.protocol.name}")
        if config_dir:
            words += ["--config-dir", str(config_dir)]
        for repeat in range(repeats_of(cell.config)):
            seed = spec.seed + repeat
            command = shlex.join(["python", "-m", "suite", *words, f"seed={seed}"])
            trials.append(Trial(replace(spec, seed=seed), cell.config, command, repeat))
    trials.sort(key=lambda trial: trial.repeat)
    return Request(trials, multirun or len(cells) > 1, config_dir)
