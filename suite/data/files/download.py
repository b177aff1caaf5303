"""Fetches a set's published files, and keeps them only if each has its MD5 sum."""

import hashlib
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from suite import __version__
from suite.core.errors import Refusal
from suite.core.text import note, printable
from suite.data import cache

MAX_DOWNLOAD_BYTES = 256 * 2**30  # ImageNet's training archive has 138 GB
_TIMEOUT_S = 30
_CHUNK_BYTES = 2**20


def download(name: str, files: list[dict[str, str]]) -> Path:
    """The folder with the files, fetched only if the cache lacks them."""
    _check(name, files)

    def build(directory: Path) -> dict[str, Any]:
        note(f"Downloading {name} from {files[0]['url']}")
        for file in files:
            digest = hashlib.md5(usedforsecurity=False)
            with (directory / _file_name(file)).open("wb") as output:
                for chunk in _chunks(name, file, shutil.disk_usage(directory).free):
                    digest.update(chunk)
                    output.write(chunk)
            if digest.hexdigest() != file["md5"].lower():
                _refuse(name, file, "its checksum is wrong")
        return {}

    return cache.find_or_build(cache.entry_name(f"download_{name}", files), build).directory


def _check(name: str, files: Any) -> None:
    def is_complete(file: Any) -> bool:
        texts = isinstance(file, dict) and all(type(file.get(k)) is str for k in ("url", "md5"))
        return texts and bool(re.fullmatch("[0-9a-fA-F]{32}", file["md5"]))

    if not (isinstance(files, list) and files and all(map(is_complete, files))):
        raise Refusal(
            f"The downloads of {name} must be a list of {{url: ADDRESS, md5: SUM}}. Without its "
            "sum, a file that is cut off could pass for whole."
        )
    if len(set(map(_file_name, files)) - {""}) < len(files):
        raise Refusal(f"Each address in the downloads of {name} must end in a name of its own.")


def _file_name(file: dict[str, str]) -> str:
    return urlsplit(file["url"]).path.rpartition("/")[2]


def _chunks(name: str, file: dict[str, str], free_bytes: int) -> Iterator[bytes]:
    def check_room(size: int) -> None:
        if size > MAX_DOWNLOAD_BYTES:
            _refuse(name, file, "it is over 256 GB, the limit for one download")
        if size > free_bytes:
            _refuse(name, file, f"{cache.cache_dir()} (SUITE_CACHE) has no room for {size:,} bytes")

    try:
        request = Request(file["url"], headers={"User-Agent": f"suite/{__version__}"})
        with urlopen(request, timeout=_TIMEOUT_S) as response:
            stated, received = int(response.headers.get("Content-Length", 0)), 0
            check_room(stated)
            with _progress(_file_name(file), stated) as advance:
                while chunk := response.read1(_CHUNK_BYTES):
                    check_room(received := received + len(chunk))
                    advance(len(chunk))
                    yield chunk
    except (OSError, HTTPException, ValueError) as error:
        _refuse(name, file, str(error))
    if received < stated:
        _refuse(name, file, f"the server stopped after {received:,} of {stated:,} bytes")


@contextmanager
def _progress(label: str, total: int) -> Iterator[Any]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False) as progress:
        task = progress.add_task(escape(printable(label)), total=total or None)
        yield lambda size: progress.advance(task, size)


def _refuse(name: str, file: dict[str, str], cause: str) -> NoReturn:
    raise Refusal(
        f"Could not download {file['url']}: {cause}. Try again, or fetch {name} elsewhere and "
        "give its folder or archive as dataset.path=PATH."
    ) from None
