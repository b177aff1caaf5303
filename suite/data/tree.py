"""The files under a `dataset.path`, read alike from a folder, a tar or a zip. Nothing is unpacked."""

import gzip
import hashlib
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from suite.core.errors import Refusal

MAX_FILE_BYTES = 2**30
_ARCHIVE_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".zip")
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError)


Wanted = Callable[[str], object]
Member = tuple[str, int, Callable[[], bytes]]  # name, size, and how to read it


def read_files(path: Path, wanted: Wanted) -> Iterator[tuple[str, bytes]]:
    """(name with forward slashes, content) of each wanted file, less any gzip wrapping."""
    with _damage_refused(path):
        for name, size, read in _wanted_members(path, wanted):
            _check_size(name, size)
            yield name.removesuffix(".gz"), _gunzip(name, read())


def list_names(path: Path, wanted: Wanted) -> Iterator[str]:
    with _damage_refused(path):
        yield from (name.removesuffix(".gz") for name, _, _ in _wanted_members(path, wanted))


@contextmanager
def _damage_refused(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise Refusal(f"{path} is damaged or cut off ({error}). Fetch it again.") from None


def _wanted_members(path: Path, wanted: Wanted) -> Iterator[Member]:
    """A folder with nothing wanted but one archive stands for that archive."""
    found = False
    for member in _folder(path) if path.is_dir() else _archive(path):
        if not _is_clutter(member[0]) and wanted(member[0].removesuffix(".gz")):
            found = True
            yield member
    if path.is_dir() and not found:
        archives = sorted(p for p in path.iterdir() if p.name.lower().endswith(_ARCHIVE_SUFFIXES))
        if len(archives) > 1:
            names = ", ".join(archive.name for archive in archives)
            raise Refusal(f"{path} holds several archives ({names}). Name one in dataset.path.")
        for archive in archives:
            yield from _wanted_members(archive, wanted)


def signature(path: Path) -> str:
    """Changes whenever a file under `path` is added, removed or rewritten."""
    digest = hashlib.sha256()
    for file in _walk(path) if path.is_dir() else [path]:
        status = file.stat()
        digest.update(os.fsencode(f"{file}|{status.st_size}|{status.st_mtime_ns}\n"))
    return digest.hexdigest()


def _is_clutter(name: str) -> bool:
    """What file managers and archivers leave behind."""
    parts = [part for part in name.lower().split("/") if part not in (".", "..")]
    return any(p.startswith(".") or p in ("__macosx", "thumbs.db", "desktop.ini") for p in parts)


def _walk(folder: Path, ancestors: tuple[Path, ...] = ()) -> Iterator[Path]:
    if (real := folder.resolve()) in ancestors:  # a link back to a folder above
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.is_dir():
            yield from _walk(Path(entry), (*ancestors, real))
        else:
            yield Path(entry)


def _check_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise Refusal(
            f"{name} is over 1 GB, the limit for one file of a data set. Is it the right one?"
        )


def _folder(path: Path) -> Iterator[Member]:
    for file in _walk(path):
        yield file.relative_to(path).as_posix(), file.stat().st_size, file.read_bytes


def _read_from_tar(tar: tarfile.TarFile, member: tarfile.TarInfo) -> bytes:
    with suppress(KeyError):  # a link that leads out of the archive
        if file := tar.extractfile(member):
            return file.read()
    raise Refusal(
        f"{member.name} is a link to a file that its archive does not hold. Unpack it first."
    )


def _archive(path: Path) -> Iterator[Member]:
    if tarfile.is_tarfile(path):
        with tarfile.open(path) as tar:
            for member in tar:
                if not member.isdir():
                    yield member.name, member.size, partial(_read_from_tar, tar, member)
            # tarfile takes a cut between two members for the end; a whole archive ends in zeros.
            tar.fileobj.seek(tar.offset)
            if tar.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise EOFError("no end-of-archive mark")
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            for info in archive.infolist():
                if not info.is_dir():
                    yield (
                        info.filename.replace("\\", "/"),
                        info.file_size,
                        partial(archive.read, info),
                    )
    else:
        raise Refusal(
            f"{path} is not a folder or a whole tar or zip archive. Point dataset.path at the "
            "folder that holds the set's files, or fetch the archive again."
        )


def _gunzip(name: str, content: bytes) -> bytes:
    # Browsers unpack downloads and keep the name, so the content decides.
    if not (name.endswith(".gz") and content.startswith(b"\x1f\x8b")):
        return content
    inflater = zlib.decompressobj(wbits=31)
    plain = inflater.decompress(content, MAX_FILE_BYTES + 1)
    _check_size(name, len(plain))
    if not inflater.eof:
        raise EOFError(f"{name} ends early")
    return plain
