"""Fetches a set's published files through torchvision, which shows progress and checks MD5 sums."""

import socket
import sys
from pathlib import Path
from typing import Any

from suite.core.child import call_in_child
from suite.core.errors import Refusal
from suite.data import cache

_TIMEOUT_S = 30


def download(name: str, files: list[dict[str, str]]) -> Path:
    """The folder with the files, fetched only if the cache lacks them."""

    def build(directory: Path) -> dict[str, Any]:
        print(f"Downloading {name} from {files[0]['url']}", file=sys.stderr)
        call_in_child(f"{__name__}:fetch", name, files, str(directory), show_output=True)
        return {}

    return cache.find_or_build(cache.entry_name(f"download_{name}", files), build).directory


def fetch(name: str, files: list[dict[str, str]], directory: str) -> None:
    from torchvision.datasets.utils import download_url

    socket.setdefaulttimeout(_TIMEOUT_S)
    for file in files:
        try:
            download_url(file["url"], directory, md5=file["md5"])
        except Exception as error:  # RuntimeError is its word for a wrong checksum
            cause = "its checksum is wrong" if isinstance(error, RuntimeError) else error
            raise Refusal(
                f"Could not download {file['url']}: {cause}. Try again, or fetch {name} elsewhere "
                "and give its folder or archive as dataset.path=PATH."
            ) from None
