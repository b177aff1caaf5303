"""Hands Hydra's own flags, such as --cfg job, to Hydra."""

import argparse
import sys
from pathlib import Path

import hydra

from suite.config.hydra_ import hydra_arguments
from suite.config.request import read_request
from suite.core.errors import Refusal
from suite.core.paths import CONF_DIR
from suite.core.text import note


def run_hydra_flag(arguments: list[str]) -> int:
    """Lets Hydra print what the flag asks for, and gives the exit status."""
    if {"-sc", "--shell-completion"} & set(arguments):
        raise Refusal("Hydra's completion knows none of our commands. See: suite completion --help")
    parser = argparse.ArgumentParser("suite", add_help=False, allow_abbrev=False)
    parser.add_argument("-cd", "--config-dir", type=Path)
    parser.add_argument("-c", "--cfg")  # or -c would be read as the start of -cd
    parser.add_argument("-m", "--multirun", action="store_true")
    chosen, words = parser.parse_known_args(arguments)
    overrides = [word for word in words if word.startswith("~") or "=" in word.partition("--")[0]]
    # Composing first gives a typo our suggestion instead of Hydra's traceback.
    request = read_request(overrides, multirun=chosen.multirun, config_dir=chosen.config_dir)
    if request.is_sweep:
        note("This is the configuration of the sweep's first cell.")
    first = [*request.trials.grid[0].overrides, *request.trials.hydra.as_composed]
    flags = [word for word in words if word not in overrides]
    flags += ["--cfg", chosen.cfg] if chosen.cfg else []
    sys.argv = ["suite", *hydra_arguments(first, chosen.config_dir), *flags]
    hydra.main(str(CONF_DIR), "config", version_base="1.3")(lambda _config: None)()
    return 0
