"""The files under a `dataset.path`, read alike from a folder, a tar or a zip. Nothing is unpacked."""

import errno
import hashlib
import lzma
import os
import re
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from suite.core.errors import Refusal
from suite.core.text import some
from suite.data.files import archives
from suite.data.files.archives import Member
from suite.data.files.expansion import Allowance, gunzipped

MAX_FILE_BYTES = 2**30  # of a file that is read whole
_CHUNK_BYTES = 2**20
# The unpackers have errors of their own, but let many others through.
_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, struct.error),
    *(EOFError, OSError, ValueError, OverflowError, IndexError, RuntimeError),
)
_CLUTTER = re.compile(
    r"\..*|__macosx|icon\r|.*\.aae"  # Unix, macOS and the iPhone
    r"|(eh)?thumbs\.db|desktop\.ini|\$recycle\.bin|system volume information|.*\Wzone\.identifier"
    r"|@eadir|.*@syno\w+|[#@](recycle|snapshot|recently-snapshot)|@__thumb|lost\+found"  # a NAS
    r"|.*\.xmp|(picasa|zbthumbnail)\.\w+",  # photo editors
    re.DOTALL,
)

Wanted = Callable[[str], object]


def read_files(path: Path, wanted: Wanted) -> Iterator[tuple[str, bytes]]:
    """(name with forward slashes, content) of each wanted file, less any gzip wrapping."""
    allowance = Allowance(path)
    with damage_refused(path):
        for name, size, open_member in _wanted_members(path, wanted, allowance):
            _check_size(name, size)
            with damage_refused(path / name), open_member() as file:
                content = _whole(name, gunzipped(file, allowance))
            yield name.removesuffix(".gz"), content


def open_files(path: Path, wanted: Wanted) -> Iterator[tuple[str, IO[bytes]]]:
    """As `read_files`, but as streams of any size, and `path` may be a single file.

    A stream closes when the next is asked for. Read it inside `damage_refused`.
    """
    allowance = Allowance(path)
    members = _lone_file if is_lone_file(path) else _wanted_members
    with damage_refused(path):
        for name, _, open_member in members(path, wanted, allowance):
            with open_member() as file:
                yield name.removesuffix(".gz"), gunzipped(file, allowance)


def list_names(path: Path, wanted: Wanted) -> Iterator[str]:
    """Yields the names that `read_files` would give, without their content."""
    with damage_refused(path):
        for member in _wanted_members(path, wanted, Allowance(path)):
            yield member.name.removesuffix(".gz")


def is_lone_file(path: Path) -> bool:
    """Whether `path` is a single file, and neither a folder nor an archive."""
    if path.is_dir() or path.name.lower().endswith(archives.SUFFIXES):
        return False
    with damage_refused(path):
        return not archives.is_archive(_regular(path))


def signature(path: Path) -> str:
    """A hash of the paths, sizes and modification times of the files under `path`.

    It changes whenever one is added, removed or rewritten.
    """
    digest = hashlib.sha256()
    with damage_refused(path):
        for file in _walk(path) if path.is_dir() else [path]:
            status = file.stat()
            digest.update(os.fsencode(f"{file}|{status.st_size}|{status.st_mtime_ns}\n"))
    return digest.hexdigest()


@contextmanager
def damage_refused(path: Path | str) -> Iterator[None]:
    """Turns errors from reading or unpacking inside the block into a Refusal that names `path`."""
    try:
        yield
    except _DAMAGE as error:
        # A faulty offset gives EINVAL, and faulty bzip2 or gzip data an OSError without a number.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise Refusal(
                f"Cannot read {error.filename or path}: {error.strerror}. Mend or remove it."
            ) from None
        raise Refusal(f"{path} is damaged or cut off ({error}). Fetch it again.") from None


def _wanted_members(path: Path, wanted: Wanted, allowance: Allowance) -> Iterator[Member]:
    """Yields the wanted files. A folder with none, but one archive, stands for that archive."""
    is_folder, found = path.is_dir(), set[str]()
    for member in (_folder if is_folder else _archive)(path, allowance):
        if not _is_clutter(member.name) and wanted(member.name.removesuffix(".gz")):
            if member.name in found:
                raise Refusal(f"{path} holds {member.name} twice. Unpack it first.")
            # A folder's names cannot repeat, so they need not be kept in memory.
            found.add("" if is_folder else member.name)
            yield member
    if is_folder and not found:
        names = sorted(
            name
            for name in os.listdir(path)
            if name.lower().endswith(archives.SUFFIXES) and not _is_clutter(name)
        )
        if len(names) > 1:
            raise Refusal(
                f"{path} holds several archives ({some(names)}). Name one in dataset.path."
            )
        for name in names:
            yield from _wanted_members(path / name, wanted, allowance)


def _is_clutter(name: str) -> bool:
    """Whether a path is one that file managers, archivers, Windows or a NAS leave beside files."""
    parts = [part for part in name.lower().split("/") if part not in (".", "..")]
    return any(map(_CLUTTER.fullmatch, parts))


def _walk(folder: Path, ancestors: tuple[Path, ...] = ()) -> Iterator[Path]:
    if (real := folder.resolve()) in ancestors:  # a link back to a folder above
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if _is_clutter(entry.name):  # such folders are often closed to the user
            continue
        if entry.is_dir():
            yield from _walk(Path(entry), (*ancestors, real))
        else:
            yield Path(entry)


def _folder(path: Path, allowance: Allowance) -> Iterator[Member]:
    for file in _walk(path):
        name = file.relative_to(path).as_posix()
        yield Member(name, file.stat().st_size, partial(_open, file, allowance))


def _lone_file(path: Path, wanted: Wanted, allowance: Allowance) -> Iterator[Member]:
    if wanted(path.name.removesuffix(".gz")):
        yield Member(path.name, path.stat().st_size, partial(_open, path, allowance))


def _archive(path: Path, allowance: Allowance) -> Iterator[Member]:
    allowance.earn(path.stat().st_size)
    return archives.members(_regular(path), allowance)


def _open(file: Path, allowance: Allowance) -> IO[bytes]:
    allowance.earn(file.stat().st_size)
    return _regular(file).open("rb")


def _regular(path: Path) -> Path:
    if path.exists() and not path.is_file():  # reading it might never end
        raise Refusal(f"{path} is a pipe or a device. Save its content as a file.")
    return path


def _whole(name: str, stream: IO[bytes]) -> bytes:
    chunks, size = [], 0
    while chunk := stream.read(_CHUNK_BYTES):
        _check_size(name, size := size + len(chunk))
        chunks.append(chunk)
    return b"".join(chunks)


def _check_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise Refusal(
            f"{name} is over 1 GB, the limit for one file of a data set. Is it the right one?"
        )
