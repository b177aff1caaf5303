"""The cache of prepared data. An entry is whole and checked, or it does not exist."""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from suite.core.errors import Refusal

CACHE_FORMAT = 1
_MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Entry:
    directory: Path
    facts: dict[str, Any]


def cache_dir() -> Path:
    chosen = os.environ.get("SUITE_CACHE")
    return Path(chosen).expanduser().resolve() if chosen else user_cache_path("suite")


def entries_dir() -> Path:
    return cache_dir() / f"v{CACHE_FORMAT}"


def entry_name(label: str, *identity: Any) -> str:
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]
    return "".join(c if c.isalnum() else "_" for c in label)[:60] + f"-{digest}"


def find(name: str) -> Entry | None:
    """The entry, if it is there and undamaged."""
    directory = entries_dir() / name
    try:
        manifest = json.loads((directory / _MANIFEST).read_text())
        if all(_is_intact(directory / file, known) for file, known in manifest["files"].items()):
            return Entry(directory, manifest["facts"])
    except (OSError, ValueError, KeyError):
        pass
    return None


def find_or_build(name: str, build: Callable[[Path], dict[str, Any]]) -> Entry:
    """`build` fills an empty folder and returns the facts to keep with it."""
    if entry := find(name):
        return entry
    directory = entries_dir() / name
    partial = directory.with_name(f"{name}.partial")
    try:
        entries_dir().mkdir(parents=True, exist_ok=True)
        with _wait_for(FileLock(directory.with_name(f"{name}.lock"))):
            if entry := find(name):
                return entry
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            try:
                facts = build(partial)
                _write_manifest(partial, facts)
                shutil.rmtree(directory, ignore_errors=True)
                partial.rename(directory)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    except OSError as error:
        raise Refusal(
            f"Cannot prepare {name} in {cache_dir()}: {error}. If that folder is full or "
            "read-only, point SUITE_CACHE at another."
        ) from None
    return Entry(directory, facts)


def _wait_for(lock: FileLock) -> Any:
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        print("Waiting for another command that is preparing the same data.", file=sys.stderr)
        return lock.acquire()


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _write_manifest(directory: Path, facts: dict[str, Any]) -> None:
    files = {
        path.name: {
            "bytes": path.stat().st_size,
            "mtime_ns": path.stat().st_mtime_ns,
            "sha256": _sha256(path),
        }
        for path in directory.iterdir()
    }
    manifest = {"format": CACHE_FORMAT, "facts": facts, "files": files}
    (directory / _MANIFEST).write_text(json.dumps(manifest, indent=1))


def _is_intact(path: Path, known: dict[str, Any]) -> bool:
    """Only a file that has been touched is hashed again: ImageNet would take minutes per run."""
    status = path.stat()
    if status.st_size != known["bytes"]:
        return False
    return bool(status.st_mtime_ns == known["mtime_ns"] or _sha256(path) == known["sha256"])
