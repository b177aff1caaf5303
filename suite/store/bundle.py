"""Reads bundles, whose format docs/reference/formats.md describes. Nothing here imports MLflow."""

import hashlib
import json
import os
import re
import shutil
import stat
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from suite.core.errors import Refusal
from suite.core.result import Result
from suite.store.portable import PortableRun, curves_from_json

BUNDLE_FORMAT = "suite-bundle"
BUNDLE_VERSION = 1
MANIFEST = "manifest.json"

MAX_FILES = 500_000
MAX_FILE_BYTES = 512 * 2**20
MAX_JSON_BYTES = 128 * 2**20
MAX_JSON_NESTING = 32
MAX_NAME_CHARS = 1000
MAX_TOTAL_BYTES = 16 * 2**30
MAX_EXPANSION = 200  # times the bundle's own size, beyond the first FREE_BYTES
FREE_BYTES = 64 * 2**20

_MEMBER = re.compile(r"runs/(\d{1,9})/(run\.json|curves\.json|artifacts/.+)")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ArithmeticError)
_MALFORMED = (ValueError, TypeError, KeyError, AttributeError)


def is_zip(path: Path) -> bool:
    """True also of a bundle that was cut short, so that it is refused as one."""
    try:
        with path.open("rb") as file:
            return file.read(4) in (b"PK\x03\x04", b"PK\x05\x06") or path.suffix.lower() == ".zip"
    except OSError:
        return False


def starts_like_bundle(path: Path) -> bool:
    """By the name of its first entry, which even a bundle that was cut short still has."""
    with path.open("rb") as file:
        return file.read(64)[30:].startswith((b"runs/", MANIFEST.encode()))


def bundle_results(path: Path) -> list[Result]:
    """A bundle's trials, oldest first, once all of it has been checked. No store is touched."""
    with open_bundle(path) as runs:
        results = [run.result for run in runs if run.result]
    return sorted(results, key=lambda result: (result.started_at, result.run_id))


@contextmanager
def open_bundle(path: Path) -> Iterator[list[PortableRun]]:
    """The runs of a sound bundle. Their artifacts can be unpacked until the block ends."""
    if not os.path.isfile(path):
        raise Refusal(f"There is no file {path}. Make a bundle with: suite export {path.name}")
    with _checking(path):
        archive = zipfile.ZipFile(path)
    with archive:
        with _checking(path):
            files = _safe_files(path, archive)
            _verify(archive, files, _manifest(path, archive, files))
            runs = _runs(archive, files)
        yield runs


def is_safe_name(name: str) -> bool:
    """Whether a member's path stays inside its folder, and is short and plain enough to unpack."""
    parts = name.split("/")
    is_plain = not re.search(r"[\\\x00-\x1f\ud800-\udfff]|^[A-Za-z]:", name)
    is_short = len(name) <= MAX_NAME_CHARS and all(len(os.fsencode(p)) < 256 for p in parts)
    return is_plain and is_short and not {"", ".", ".."} & set(parts)


@contextmanager
def _checking(path: Path) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, *_MALFORMED) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise Refusal(
            f"{path} is damaged, or is no bundle ({cause[:200]}). None of it was used. Copy or "
            "export it again."
        ) from None


def _safe_files(path: Path, archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """Judges by the archive's index alone, before anything is unpacked."""
    entries = archive.infolist()
    for entry in entries:
        is_link = stat.S_ISLNK(entry.external_attr >> 16)
        if is_link or not is_safe_name(entry.orig_filename.removesuffix("/")):
            raise Refusal(
                f"{path} holds a link, or a path that is too long or leaves its folder: "
                f"{entry.filename[:200]!r}. None of it was used. Export it again."
            )
        # zipfile bounds what it unpacks at a time only for these two.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{entry.filename} is not compressed with deflate")
    sizes = [entry.file_size for entry in entries]
    limits = {
        f"more than {MAX_FILES:,} files": len(entries) > MAX_FILES,
        f"a file of over {MAX_FILE_BYTES >> 20} MB": max(sizes, default=0) > MAX_FILE_BYTES,
        f"more than {MAX_TOTAL_BYTES >> 30} GB": sum(sizes) > MAX_TOTAL_BYTES,
        f"more than {MAX_EXPANSION} times its own size": (
            sum(sizes) > FREE_BYTES + MAX_EXPANSION * path.stat().st_size
        ),
    }
    for limit, is_passed in limits.items():
        if is_passed:
            raise Refusal(f"{path} unpacks to {limit}, a bundle's limit. Export fewer runs.")
    files = {entry.filename: entry for entry in entries if not entry.is_dir()}
    # In this order, whatever is in a folder follows a file of the folder's name.
    ordered = sorted(f"{entry.filename}/" for entry in entries if not entry.is_dir())
    if any(second.startswith(first) for first, second in pairwise(ordered)):
        raise ValueError("two entries have the same name")
    return files


def _json(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Any:
    def refuse(constant: str) -> None:
        raise ValueError(f"{entry.filename} holds {constant}")

    if entry.file_size > MAX_JSON_BYTES:
        raise ValueError(f"{entry.filename} is over {MAX_JSON_BYTES >> 20} MB")
    with archive.open(entry) as file:
        values = json.loads(file.read(entry.file_size + 1), parse_constant=refuse)
    _check_nesting(values, entry.filename)
    # Fails on a lone surrogate or on 1e999, which JSON allows and a store does not.
    json.dumps(values, ensure_ascii=False, allow_nan=False).encode()
    return values


def _check_nesting(values: Any, name: str) -> None:
    level = [values]
    for _ in range(MAX_JSON_NESTING):
        inside = (v.values() if isinstance(v, dict) else v for v in level)
        level = [item for items in inside for item in items if isinstance(item, dict | list)]
    if level:
        raise ValueError(f"{name} is nested over {MAX_JSON_NESTING} deep")


def _manifest(path: Path, archive: zipfile.ZipFile, files: dict[str, zipfile.ZipInfo]) -> Any:
    manifest = _json(archive, files.pop(MANIFEST)) if MANIFEST in files else {}
    if manifest.get("format") != BUNDLE_FORMAT:
        raise Refusal(
            f"{path} is not a bundle from suite export: it lacks a bundle's {MANIFEST}. If it "
            "holds published results, unpack it, or save the sheet as CSV."
        )
    if manifest["version"] > BUNDLE_VERSION:
        raise Refusal(
            f"{path} is a bundle of version {manifest['version']}, from a newer release; this one "
            f"reads up to version {BUNDLE_VERSION}. Upgrade suite."
        )
    return manifest


def _verify(archive: zipfile.ZipFile, files: dict[str, zipfile.ZipInfo], manifest: Any) -> None:
    listed = manifest["sha256"]
    if odd := set(listed) ^ set(files):
        raise ValueError(f"{min(odd)} is {'missing' if min(odd) in listed else 'not listed'}")
    for name, entry in files.items():
        with archive.open(entry) as file:
            digest = hashlib.sha256()
            while block := file.read(2**20):
                digest.update(block)
        if digest.hexdigest() != listed[name]:
            raise ValueError(f"{name} does not match its checksum")


def _runs(archive: zipfile.ZipFile, files: dict[str, zipfile.ZipInfo]) -> list[PortableRun]:
    folders: dict[str, dict[str, zipfile.ZipInfo]] = defaultdict(dict)
    for name, entry in files.items():
        if not (member := _MEMBER.fullmatch(name)):
            raise ValueError(f"{name} belongs to no run")
        folders[member[1]][member[2]] = entry
    runs = []
    for members in folders.values():
        run = PortableRun.from_json(_json(archive, members.pop("run.json")))
        if curves := members.pop("curves.json", None):
            run.curves = curves_from_json(_json(archive, curves))
        if run.result and (both := run.curves.keys() & run.result.metrics.keys()):
            raise ValueError(f"{min(both)} is both a figure and a curve")
        if members:
            run.artifacts = partial(_unpack, archive, members)
        runs.append(run)
    sweeps = {None, *(run.identity for run in runs if not run.result)}
    if any(run.result and run.result.sweep_id not in sweeps for run in runs):
        raise ValueError("a trial's sweep is missing")
    return runs


def _unpack(archive: zipfile.ZipFile, members: dict[str, zipfile.ZipInfo], folder: Path) -> Path:
    for name, entry in members.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with archive.open(entry) as source, (folder / name).open("wb") as target:
            shutil.copyfileobj(source, target)
    return folder / "artifacts"
