"""Pretrained weights, converted once into a file that both frameworks load."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from suite.core.child import call_in_child
from suite.core.errors import Refusal
from suite.core.imports import load
from suite.core.text import note, some
from suite.data import cache
from suite.data.files import archives, tree
from suite.data.files.hub import hub_file
from suite.data.splits import Array

MAX_WEIGHTS_BYTES = 64 * 2**30
_NUMPY_TYPES = "[FIU](8|16|32|64)|BOOL"  # NumPy has no bf16 and no 8-bit floats
WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")  # in transformers' order of preference
_CONVERTED_FILE = "weights.npz"


def prepare_weights(pretrained: dict[str, str]) -> Path:
    """The cached .npz file of pretrained weights, fetched and converted on first use.

    `pretrained` has the hub's `repo`, the import path `convert` of the function that renames the
    weights, and optionally a local `path`.
    """
    local = _local_file(pretrained)

    def build(directory: Path) -> dict[str, Any]:
        from safetensors import SafetensorError

        source = local or _download(pretrained["repo"])
        try:
            weights = load(pretrained["convert"])(_read(source, directory))
        except (SafetensorError, KeyError) as error:
            raise Refusal(
                f"{source} is not {pretrained['repo']} ({error}). Fetch it again."
            ) from None
        if spoiled := [name for name, weight in weights.items() if np.isnan(weight).any()]:
            raise Refusal(f"{source} has NaN in {some(spoiled)}. Fetch it again.")
        np.savez(directory / _CONVERTED_FILE, **weights)
        return {}

    name = cache.entry_name(
        pretrained["repo"], pretrained["convert"], local and tree.signature(local)
    )
    return cache.find_or_build(name, build).directory / _CONVERTED_FILE


def _local_file(pretrained: dict[str, str]) -> Path | None:
    if not pretrained.get("path"):
        return None
    path = Path(os.path.expanduser(str(pretrained["path"])))
    candidates = [path / name for name in WEIGHT_FILES] if path.is_dir() else [path]
    if found := next(filter(Path.is_file, candidates), None):
        return found
    raise Refusal(
        f"{candidates[0]} does not exist. model.pretrained.path needs {pretrained['repo']}'s files."
    )


def _read(source: Path, scratch: Path) -> dict[str, Array]:
    from safetensors import safe_open
    from safetensors.numpy import load_file

    if source.stat().st_size > MAX_WEIGHTS_BYTES:
        raise Refusal(f"{source} is over 64 GB, the limit for weights. Is it the right file?")
    if source.suffix == ".safetensors":
        with safe_open(source, "numpy") as file:
            names = file.keys()
            types = {file.get_slice(name).get_dtype() for name in names}
        if all(re.fullmatch(_NUMPY_TYPES, kind) for kind in types):
            return load_file(source)
    else:
        with tree.damage_refused(source):
            archives.check_zip(source)
    rewritten = scratch / "rewritten.safetensors"
    call_in_child("suite.trainers.lightning.checkpoint:rewrite", str(source), str(rewritten))
    weights = load_file(rewritten)
    rewritten.unlink()
    return weights


def _download(repo: str) -> Path:
    note(f"Fetching the pretrained weights {repo} from Hugging Face")
    way_out = (
        f"Fetch its {WEIGHT_FILES[0]} elsewhere and add model.pretrained.path=FOLDER, or type "
        "protocol=throughput, which needs no weights."
    )
    for name in WEIGHT_FILES:
        if found := hub_file(repo, name, way_out):
            return found
    raise Refusal(f"{repo} has no {' or '.join(WEIGHT_FILES)}. {way_out}")
