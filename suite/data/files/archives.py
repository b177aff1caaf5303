"""The members of a tar or a zip. An archive that is damaged anywhere raises before its end."""

import posixpath
import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from suite.core.errors import Refusal
from suite.data.files.expansion import Allowance

SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".zip")
_MOST_HEADER_BYTES = 2**20
_MOST_PADDING_BYTES = 2**22  # tar pads to 10 kB, and for tapes to 1 MB
_ZIP_END_MARK, _ZIP_END_BYTES = b"PK\x05\x06", 22


class Member(NamedTuple):
    """One file in an archive or a folder: its size in bytes, and a function that opens it."""

    name: str  # relative, with forward slashes
    size: int
    open: Callable[[], IO[bytes]]


def is_archive(path: Path) -> bool:
    """Whether the file is a tar or a zip, judged by its content."""
    if tar := _open_tar(path):
        tar.close()
    return bool(tar) or zipfile.is_zipfile(path)


def members(path: Path, allowance: Allowance) -> Iterator[Member]:
    """Yields the files of a tar or a zip in its order, and charges their size to `allowance`."""
    if tar := _open_tar(path):
        with tar:
            yield from _tar_members(tar, allowance)
    elif zipfile.is_zipfile(path):
        yield from _zip_members(path, allowance)
    else:
        raise Refusal(
            f"{path} is not a folder or a whole tar or zip archive. Point dataset.path at the "
            "folder that holds the set's files, or fetch the archive again."
        )


def check_zip(path: Path) -> None:
    """Raises if the file is a zip that has a wrong checksum or expands too far.

    Call it before another library opens the file: PyTorch does not check a zip's sums.
    """
    if zipfile.is_zipfile(path):
        (allowance := Allowance(path)).earn(path.stat().st_size)
        with zipfile.ZipFile(path) as archive:
            allowance.spend(sum(info.file_size for info in archive.infolist()))
            if damaged := archive.testzip():
                raise ValueError(f"the checksum of {damaged} is wrong")


def _relative(name: str) -> str:
    return posixpath.normpath(name).lstrip("/")


class _BoundedHeader(tarfile.TarInfo):
    """Rejects a huge long name or pax header, which tarfile would read into memory whole."""

    def _proc_member(self, tar: tarfile.TarFile) -> Any:
        if self.size < 0 or (self.type in b"LKXxg" and self.size > _MOST_HEADER_BYTES):
            raise ValueError(f"a header claims {self.size:,} bytes")
        return super()._proc_member(tar)  # type: ignore[misc]


def _open_tar(path: Path) -> tarfile.TarFile | None:
    try:
        return tarfile.open(path, tarinfo=_BoundedHeader)
    except tarfile.TarError:
        return None


def _tar_members(tar: tarfile.TarFile, allowance: Allowance) -> Iterator[Member]:
    for info in tar:
        if info.size < 0:
            raise ValueError(f"{info.name} has a negative size")
        allowance.spend(info.offset_data - info.offset + info.size)
        if not info.isdir():
            yield Member(
                _relative(info.name), info.size, partial(_open_in_tar, tar, info, allowance)
            )
    # tarfile takes a cut, or a header that is faulty or blank, for the end. And only reading on
    # to the last byte makes a decompressor compare its checksum.
    tar.fileobj.seek(tar.offset)
    padding = tar.fileobj.read(_MOST_PADDING_BYTES)
    if not tarfile.BLOCKSIZE <= len(padding) < _MOST_PADDING_BYTES or padding.strip(b"\0"):
        raise EOFError("it does not end at an end-of-archive mark")


def _open_in_tar(tar: tarfile.TarFile, info: tarfile.TarInfo, allowance: Allowance) -> IO[bytes]:
    with suppress(KeyError, RecursionError):  # a link that leads out of the archive, or in a circle
        if file := tar.extractfile(info):
            if not info.isreg():
                allowance.spend(file.raw.size)  # type: ignore[attr-defined]
            return file
    raise _link_refused(info.name)


def _zip_members(path: Path, allowance: Allowance) -> Iterator[Member]:
    with zipfile.ZipFile(path) as archive:
        infos = archive.infolist()
        allowance.spend(sum(info.file_size for info in infos))
        # No checksum covers the directory, where a fault would only hide files.
        if _stated_count(path) not in (len(infos) & 0xFFFF, 0xFFFF):
            raise EOFError("its directory lacks some files")
        for info in infos:
            with suppress(RuntimeError):  # _open_in_zip refuses it, if it is wanted
                archive.open(info).close()  # compares the name with the member's own header
            if not (name := info.filename.replace("\\", "/")).endswith("/"):
                yield Member(_relative(name), info.file_size, partial(_open_in_zip, archive, info))


def _stated_count(path: Path) -> int:
    """The number of members that a zip's end record states. The field has 16 bits."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 2**16 - _ZIP_END_BYTES))
        tail = file.read()
    end = tail.rfind(_ZIP_END_MARK, 0, len(tail) - _ZIP_END_BYTES + len(_ZIP_END_MARK))
    return int.from_bytes(tail[end + 10 : end + 12], "little")


def _open_in_zip(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    if stat.S_ISLNK(info.external_attr >> 16):
        raise _link_refused(info.filename)
    try:
        return archive.open(info)
    except RuntimeError:  # Windows packs large files with Deflate64
        raise Refusal(
            f"{info.filename} is encrypted, or compressed in a way that Python cannot read. "
            f"Unpack {archive.filename} first."
        ) from None


def _link_refused(name: str) -> Refusal:
    return Refusal(f"{name} is a link to a file that its archive does not hold. Unpack it first.")
