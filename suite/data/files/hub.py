"""Files of a model on the Hugging Face hub, checked against the hub's own sums."""

import hashlib
import re
from pathlib import Path

from suite.core.errors import Refusal
from suite.core.privacy import forbid_outside_contact


def hub_file(repo: str, name: str, way_out: str) -> Path | None:
    """The local path of a repository's file, fetched if need be. None if it has no such file.

    `way_out` is the advice that ends a refusal.
    """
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
    except RemoteEntryNotFoundError:
        return None
    except Exception as error:  # its errors share no base class with its HTTP client's
        raise _refusal(repo, name, error, way_out) from None
    raise Refusal(f"Could not fetch {name} of {repo} (its checksum is wrong). {way_out}")


def hub_names(repo: str, cached: Path) -> list[str]:
    """The files at the top of a repository. Without a connection, those in its `cached` folder."""
    forbid_outside_contact()
    from huggingface_hub import list_repo_files

    try:
        return sorted(name for name in list_repo_files(repo) if "/" not in name)
    except Exception:
        return sorted(path.name for path in cached.iterdir() if path.is_file())


def _refusal(repo: str, name: str, error: Exception, way_out: str) -> Refusal:
    from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError

    log_in = "log in here with `hf auth login`, or set HF_TOKEN"
    if isinstance(error, GatedRepoError):
        return Refusal(
            f"{repo} is gated. Accept its licence at https://huggingface.co/{repo}, and once "
            f"access is granted, {log_in}. {way_out}"
        )
    if isinstance(error, RepositoryNotFoundError):
        return Refusal(
            f"Hugging Face shows you no model {repo}. Check the name; if it is private, {log_in}. "
            + way_out
        )
    cause = getattr(error, "strerror", None) or type(error).__name__
    return Refusal(f"Could not fetch {name} of {repo} ({cause}). {way_out}")


def _is_whole(path: Path) -> bool:
    """Whether a cached file matches the checksum in its blob's name. True if there is none.

    The hub's client checks only a file's length, and does not flush it to disk.
    """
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
