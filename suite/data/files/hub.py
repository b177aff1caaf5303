"""Files of a model on the Hugging Face hub, checked against the hub's own sums."""

import hashlib
import re
from pathlib import Path

from suite.core.errors import Refusal
from suite.core.privacy import forbid_outside_contact


def hub_file(repo: str, name: str, way_out: str) -> Path | None:
    """None if the repository has no such file."""
    forbid_outside_contact()
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError
    from huggingface_hub.utils import logging

    logging.set_verbosity_error()
    try:
        if _is_whole(path := Path(hf_hub_download(repo, name))):
            return path
        if _is_whole(path := Path(hf_hub_download(repo, name, force_download=True))):
            return path
        cause = "its checksum is wrong"
    except RemoteEntryNotFoundError:
        return None
    except Exception as error:  # its errors share no base class with its HTTP client's
        cause = getattr(error, "strerror", None) or type(error).__name__
    raise Refusal(f"Could not fetch {name} of {repo} ({cause}). {way_out}")


def _is_whole(path: Path) -> bool:
    """The client checks only a length, and never syncs. It does name each file after its sum."""
    stated = path.readlink().name if path.is_symlink() else ""
    if not re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", stated):
        return True
    as_git_object = b"blob %d\0" % path.stat().st_size
    kinds = [("sha1", as_git_object)] if len(stated) == 40 else [("sha256", b"")]
    kinds.append(("sha256", as_git_object))
    return any(_digest(path, *kind) == stated for kind in kinds)


def _digest(path: Path, algorithm: str, prefix: bytes) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.new(algorithm, prefix)).hexdigest()
