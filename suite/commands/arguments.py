"""The arguments that several commands share."""

import argparse
import os
from collections.abc import Sequence
from typing import NoReturn

from suite.core.errors import Refusal, suggestion


class Parser(argparse.ArgumentParser):
    """Takes options and key=value words in any order, and refuses with a suggestion."""

    def __init__(self, command: str, description: str | None, *, json: bool = True) -> None:
        super().__init__(f"suite {command}".strip(), description=description, allow_abbrev=False)
        if json:
            self.add_argument("--json", action="store_true", help="print only JSON")

    def add_store(self) -> None:
        """Adds --store."""
        self.add_argument(
            "--store",
            help="a store's folder, database file or URI (default: MLFLOW_TRACKING_URI, or ./mlruns)",
        )

    def add_filters(self) -> None:
        """Adds the key=value words that pick stored runs, and --store."""
        self.add_argument(
            "filters", nargs="*", metavar="key=value", help="such as model=resnet50 hw=v100,a100"
        )
        self.add_store()

    def read(self, arguments: Sequence[str]) -> argparse.Namespace:
        """Parses `arguments`, and refuses an unknown one with the nearest flag."""
        if "_ARGCOMPLETE" in os.environ:  # a shell asks how the line may go on
            from suite.commands.completing import answer

            answer(self)
        options, unknown = self.parse_known_intermixed_args(arguments)
        if unknown:
            flags = [flag for flag in self._option_string_actions if flag.startswith("--")]
            raise Refusal(f"{self.prog} takes no '{unknown[0]}'. {suggestion(unknown[0], flags)}")
        return options

    def error(self, message: str) -> NoReturn:
        """Raises a Refusal, where argparse would print its usage and exit."""
        raise Refusal(f"{message}. See {self.prog} --help.")
