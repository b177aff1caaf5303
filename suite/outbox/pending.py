"""The folder in which results wait for their store. docs/unattended.md has its layout.

Each command has an outbox there, and holds its lock. The system frees a lock when its holder dies,
so an outbox that can be locked is one whose command has gone. Nothing here imports MLflow.
"""

import fcntl
import hashlib
import json
import os
import secrets
import shutil
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from platformdirs import user_state_path

from suite.core.errors import Refusal, disk_full_reason, is_disk_full
from suite.core.files import write_whole
from suite.core.result import Curves, Result
from suite.store.location import Location
from suite.store.secrets import Secrets

PENDING_FORMAT = 1
ARTIFACTS = "artifacts"
_OUTBOX_FILE, _TRIAL_FILE, _LOCK_FILE = "outbox.json", "trial.json", "lock"
_OURS = "[0-9]*-*"
_LITTER_AGE_S = 3600  # a younger folder without its file may be one that is being made


def pending_root(location: Location) -> Path:
    """The folder of a store's outboxes. A server's is named after its address, less the log-in."""
    chosen = os.environ.get("SUITE_PENDING")
    if not chosen and (database := location.database_file):
        return database.with_name(f"{database.name}.pending")
    base = (
        Path(os.path.expanduser(chosen)).resolve()
        if chosen
        else user_state_path("suite") / "pending"
    )
    return base / hashlib.sha256(os.fsencode(str(location).rstrip("/"))).hexdigest()[:16]


def _new_name() -> str:
    """Sorts by time, and is the identity of the run that it becomes."""
    return f"{time.time_ns()}-{secrets.token_hex(8)}"


def _write(path: Path, values: dict[str, Any]) -> None:
    write_whole(path, json.dumps(Secrets().value(values)) + "\n")


@dataclass
class PendingResult:
    """One trial. Its folder counts once it is saved, and until it is removed."""

    folder: Path
    result: Result
    curves: Curves = field(default_factory=dict)
    ended_at: float | None = None  # Unix time; None while `result` holds only the labels

    @property
    def artifacts(self) -> Path:
        """The folder of the files that are stored with the run."""
        return self.folder / ARTIFACTS

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Loads the trial that was saved in `folder`."""
        values = json.loads((folder / _TRIAL_FILE).read_bytes())
        return cls(folder, Result.from_json(values["result"]), values["curves"], values["ended_at"])

    def save(self) -> None:
        """Writes the trial, whole or not at all, with the store's secrets masked."""
        values = {"result": self.result.to_json(), "curves": self.curves, "ended_at": self.ended_at}
        _write(self.folder / _TRIAL_FILE, values)

    def remove(self) -> None:
        """Deletes the trial's file first, so that a half-deleted folder never counts."""
        (self.folder / _TRIAL_FILE).unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)


@dataclass
class Parent:
    """A sweep's own run."""

    experiment: str
    command: str
    started_at: float
    status: str = "killed"  # unless its command lives to say otherwise


class Outbox:
    """One command's folder of waiting results, locked for as long as this object is held."""

    def __init__(self, folder: Path) -> None:
        """Raises BlockingIOError if another process has it."""
        self.folder = folder
        self.parent: Parent | None = None
        self._made_folders: list[Path] = []
        self._lock = (folder / _LOCK_FILE).open("ab")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            self._lock.close()
            raise

    @classmethod
    def create(cls, root: Path) -> Self:
        """Makes and locks a new outbox under `root`."""
        folder = root / _new_name()
        try:
            made = [each for each in folder.parents if not each.exists()]
            try:
                folder.mkdir(parents=True)
            except FileNotFoundError:  # a command that was ending took the empty root with it
                folder.mkdir(parents=True)
            outbox = cls(folder)
            outbox._made_folders = made
            outbox.save()
        except OSError as error:
            shutil.rmtree(folder, ignore_errors=True)
            if is_disk_full(error):
                raise Refusal(disk_full_reason(root)) from None
            raise Refusal(
                f"Cannot keep results in {root}: {error.strerror}. Choose another store with "
                "MLFLOW_TRACKING_URI, or another folder with SUITE_PENDING."
            ) from None
        return outbox

    @classmethod
    def claim(cls, folder: Path) -> Self | None:
        """Locks an abandoned outbox. None if its command still runs, it is gone or it is read-only."""
        try:
            if not (folder / _OUTBOX_FILE).exists():
                if time.time() - folder.stat().st_mtime > _LITTER_AGE_S:
                    shutil.rmtree(folder)
                return None
            outbox = cls(folder)
        except OSError:
            return None
        try:
            values = json.loads((folder / _OUTBOX_FILE).read_bytes())
            if values["format"] > PENDING_FORMAT:
                raise Refusal("A newer release left it. Upgrade suite to store its results.")
            outbox.parent = values["parent"] and Parent(**values["parent"])
        except BaseException as error:
            outbox.release()
            if isinstance(error, FileNotFoundError):  # its holder has just emptied it
                return None
            raise
        return outbox

    def save(self) -> None:
        """Writes the format, and the sweep's own run."""
        parent = self.parent and asdict(self.parent)
        _write(self.folder / _OUTBOX_FILE, {"format": PENDING_FORMAT, "parent": parent})

    def new_trial_folder(self) -> Path:
        """A new path for a trial's folder, which the caller creates."""
        return self.folder / _new_name()

    def release(self) -> None:
        """Unlocks it, so that another command may upload what it holds."""
        self._lock.close()

    def remove(self) -> None:
        """Deletes it and the folders that were made for it, so that a refused run leaves nothing."""
        (self.folder / _OUTBOX_FILE).unlink(missing_ok=True)
        self.release()
        shutil.rmtree(self.folder, ignore_errors=True)
        for folder in (self.folder.parent, *self._made_folders):
            with suppress(OSError):
                folder.rmdir()


def outbox_folders(root: Path) -> list[Path]:
    """The outboxes under `root`, oldest first."""
    try:
        return sorted(root.glob(_OURS))
    except OSError:
        return []


def trial_folders(outbox_folder: Path) -> list[Path]:
    """The folders of an outbox's saved trials, oldest first."""
    return [each for each in outbox_folders(outbox_folder) if (each / _TRIAL_FILE).exists()]
