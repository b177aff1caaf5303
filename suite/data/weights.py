"""Pretrained weights, converted once into a file that both frameworks load."""

import sys
from pathlib import Path
from typing import Any

import numpy as np

from suite.core.errors import Refusal
from suite.core.imports import load
from suite.core.privacy import forbid_outside_contact
from suite.data import cache, tree

_PUBLISHED_FILE = "model.safetensors"
_CONVERTED_FILE = "weights.npz"


def prepare_weights(pretrained: dict[str, str]) -> Path:
    local = Path(pretrained["path"]).expanduser() if pretrained.get("path") else None
    if local and local.is_dir():
        local /= _PUBLISHED_FILE
    if local and not local.is_file():
        raise Refusal(
            f"{local} does not exist. model.pretrained.path needs {pretrained['repo']}'s files."
        )

    def build(directory: Path) -> dict[str, Any]:
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        source = local or _download(pretrained["repo"])
        try:
            weights = load(pretrained["convert"])(load_file(source))
        except (SafetensorError, KeyError) as error:
            raise Refusal(
                f"{source} is not {pretrained['repo']} ({error}). Fetch it again."
            ) from None
        np.savez(directory / _CONVERTED_FILE, **weights)
        return {}

    name = cache.entry_name(
        pretrained["repo"], pretrained["convert"], local and tree.signature(local)
    )
    return cache.find_or_build(name, build).directory / _CONVERTED_FILE


def _download(repo: str) -> Path:
    forbid_outside_contact()
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils import logging

    logging.set_verbosity_error()
    print(f"Fetching the pretrained weights {repo} from Hugging Face", file=sys.stderr)
    try:
        return Path(hf_hub_download(repo, _PUBLISHED_FILE))
    except Exception as error:  # its errors share no base class with its HTTP client's
        raise Refusal(
            f"Could not fetch {repo} ({type(error).__name__}). Fetch its {_PUBLISHED_FILE} elsewhere "
            "and add model.pretrained.path=FOLDER, or type protocol=throughput, which needs no weights."
        ) from None
