"""Hands Hydra's own flags, such as --cfg job, to Hydra."""

import sys
from itertools import pairwise
from pathlib import Path

import hydra

from suite.config.compose import compose_cells, hydra_arguments
from suite.core.paths import CONF_DIR


def run_hydra_flag(arguments: list[str]) -> int:
    if not {"-sc", "--shell-completion"} & set(arguments):
        # Composing first gives a typo our suggestion instead of Hydra's traceback.
        folders = [after for flag, after in pairwise(arguments) if flag in ("-cd", "--config-dir")]
        folders += [
            word.partition("=")[2] for word in arguments if word.startswith("--config-dir=")
        ]
        overrides = [word for word in arguments if "=" in word and not word.startswith("-")]
        compose_cells(overrides, multirun=False, config_dir=Path(folders[-1]) if folders else None)
    sys.argv = ["suite", *hydra_arguments(arguments)]
    hydra.main(str(CONF_DIR), "config", version_base="1.3")(lambda _config: None)()
    return 0
