"""The cache of prepared data. An entry is whole and checked, or it does not exist.

Each attempt builds in a folder of its own, which takes the entry's name only once all of it is on
the disk. So neither a kill, nor a power cut, nor a child that outlives its command can spoil one.
"""

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from suite.core.errors import Refusal
from suite.core.files import flush_to_disk, replacing
from suite.core.text import note

CACHE_FORMAT = 1
_MANIFEST = "manifest.json"

Build = Callable[[Path], dict[str, Any]]


@dataclass(frozen=True)
class CacheEntry:
    """A finished folder in the cache, and the facts that its builder returned."""

    directory: Path
    facts: dict[str, Any]


def cache_dir() -> Path:
    """The cache's root: SUITE_CACHE if that is set, or else the user's cache folder for suite."""
    chosen = os.environ.get("SUITE_CACHE")
    return Path(os.path.expanduser(chosen)).resolve() if chosen else user_cache_path("suite")


def entries_dir() -> Path:
    """The folder that holds the entries of the current cache format."""
    return cache_dir() / f"v{CACHE_FORMAT}"


def entry_name(label: str, *identity: Any) -> str:
    """A folder name made of a readable label and a hash of `identity`, which must be JSON data."""
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]
    return "".join(c if c.isalnum() else "_" for c in label)[:60] + f"-{digest}"


def find(name: str) -> CacheEntry | None:
    """The entry, if it is there and undamaged."""
    directory = entries_dir() / name
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        manifest = json.loads((directory / _MANIFEST).read_text())
        if all(_is_intact(directory / file, known) for file, known in manifest["files"].items()):
            return CacheEntry(directory, manifest["facts"])
    return None


def find_or_build(name: str, build: Build) -> CacheEntry:
    """The entry of this name, built under a lock if it is missing or damaged.

    `build` fills an empty folder and returns the facts to keep with it.
    """
    if entry := find(name):
        return entry
    try:
        entries_dir().mkdir(parents=True, exist_ok=True)
        with _wait_for(FileLock(entries_dir() / f"{name}.lock")):
            return find(name) or _build(entries_dir() / name, build)
    except OSError as error:
        raise Refusal(
            f"Cannot prepare {name} in {cache_dir()}: {error}. If that folder is full or "
            "read-only, point SUITE_CACHE at another."
        ) from None


def find_by_alias(alias: str) -> CacheEntry | None:
    """The entry that `set_alias` gave this name, if it is still there and undamaged."""
    try:
        return find((entries_dir() / alias).read_text())
    except (OSError, ValueError):
        return None


def set_alias(alias: str, entry: CacheEntry) -> None:
    """Gives the entry a second name, atomically: a reader finds the old entry or the new."""
    pointer, name = entries_dir() / alias, entry.directory.name.encode()
    with suppress(OSError):
        if pointer.read_bytes() == name:
            return
    with replacing(pointer, _draft_of(pointer).name) as draft:
        draft.write_bytes(name)


def _wait_for(lock: FileLock) -> Any:
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        note("Waiting for another command that is preparing the same data.")
        return lock.acquire()


def _build(directory: Path, build: Build) -> CacheEntry:
    for abandoned in list(directory.parent.glob(f"{directory.name}*.partial")):
        _discard(abandoned, directory)
    draft = _draft_of(directory)
    draft.mkdir()
    try:
        facts = build(draft)
        _seal(draft, facts)
        _discard(directory, directory)
        draft.rename(directory)
        flush_to_disk(directory.parent)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return CacheEntry(directory, facts)


def _draft_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.{secrets.token_hex(4)}.partial")


def _discard(folder: Path, entry: Path) -> None:
    """Deletes a folder, after renaming it.

    Where a shared disk ignores locks, a builder may still be writing to the folder. The renaming
    makes it fail, so it cannot seal a half-deleted entry.
    """
    with suppress(FileNotFoundError):
        shutil.rmtree(folder.rename(_draft_of(entry)), ignore_errors=True)


def _seal(directory: Path, facts: dict[str, Any]) -> None:
    files = {
        path.relative_to(directory).as_posix(): {
            "bytes": path.stat().st_size,
            "mtime_ns": path.stat().st_mtime_ns,
            "sha256": _sha256(path),
        }
        for path in directory.rglob("*")
        if path.is_file()
    }
    manifest = {"format": CACHE_FORMAT, "facts": facts, "files": files}
    (directory / _MANIFEST).write_text(json.dumps(manifest, indent=1))
    # Without this, a power cut could leave files of the right size and date that hold only zeros.
    for path in (*directory.rglob("*"), directory):
        flush_to_disk(path)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_intact(path: Path, known: dict[str, Any]) -> bool:
    """Whether a file matches its record in the manifest.

    Only a file whose modification time has changed is hashed again: ImageNet would take minutes per
    run.
    """
    status = path.stat()
    if status.st_size != known["bytes"]:
        return False
    return bool(status.st_mtime_ns == known["mtime_ns"] or _sha256(path) == known["sha256"])
