"""The user's own code: where it is, its digest, and a copy for other machines."""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import InitVar, dataclass
from os.path import realpath
from pathlib import Path
from types import ModuleType

from suite.core.errors import Refusal, is_out_of_memory, suggestion
from suite.core.paths import PACKAGE_DIR

# For a user's model that states none: what most people would write first.
DEFAULT_RECIPE = {
    "batch_size": 64,
    "epochs": 10,
    "optimizer": "adam",
    "lr": 0.001,
    "lr_rule": "sqrt",
    "schedule": "constant",
}


@dataclass
class OwnCode:
    """`sources` is no field, so it goes to other machines with a trial but never into a store."""

    digest: str
    root: str  # the --config-dir
    folders: list[str]  # under the root, to import from
    files: InitVar[dict[str, bytes] | None] = None  # by their paths under the root

    def __post_init__(self, files: dict[str, bytes] | None) -> None:
        self.sources = files or {}

    def import_folders(self, scratch: Path | None = None) -> list[str]:
        """The user's own; or a copy in `scratch`, on another machine or if they have been edited."""
        root = Path(self.root)
        if scratch and not all(_holds(root / n, source) for n, source in self.sources.items()):
            root = scratch / "own-code"
            for name, source in self.sources.items():
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).write_bytes(source)
        return [str(root / folder) for folder in self.folders]


@contextmanager
def refusing_faults(refusal: type[Refusal], what: str, advice: str = "Mend it.") -> Iterator[None]:
    """Turns whatever the user's code raises into a refusal that names the line."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, Refusal) or is_out_of_memory(error):
            raise
        libraries = ("site-packages", "dist-packages", "<frozen", "importlib", str(PACKAGE_DIR))
        lines = [
            f" ({frame.filename}, line {frame.lineno})"
            for frame in traceback.extract_tb(error.__traceback__)
            if not any(part in realpath(frame.filename) for part in (*libraries, "contextlib"))
        ]
        words = " ".join(re.sub(r"\x1b\[\d*m", "", str(error)).split())[:500].rstrip(".")
        if isinstance(error, AttributeError) and isinstance(error.obj, ModuleType):
            offer = suggestion(str(error.name), dir(error.obj))
            advice = offer if offer.startswith("Did") else advice
        raise refusal(
            f"{what}: {type(error).__name__}: {words}{''.join(lines[-1:])}. {advice}"
        ) from error


def _holds(path: Path, source: bytes) -> bool:
    try:
        return path.read_bytes() == source
    except OSError:
        return False
