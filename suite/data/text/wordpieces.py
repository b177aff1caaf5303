"""What BERT's and ALBERT's two tasks need of a tokenizer."""

import os
from pathlib import Path
from typing import Any

from suite.core.errors import Refusal
from suite.core.spec import TrialSpec

SYNTHETIC_MARKS = {"cls": 1, "sep": 2, "mask": 3}
_TOKENIZER_FILES = ("tokenizer.json", "vocab.txt", "spiece.model")


def tokenizer_settings(spec: TrialSpec) -> dict[str, Any]:
    """The tokenizer's settings. Without a path, one beside local pretrained weights is used."""
    settings: dict[str, Any] = spec.model.options["tokenizer"]
    if not settings.get("path") and (path := (spec.model.pretrained or {}).get("path")):
        given = Path(os.path.expanduser(str(path)))
        folder = given.parent if given.is_file() else given
        if any((folder / name).is_file() for name in _TOKENIZER_FILES):
            return {**settings, "path": str(folder)}
    return settings


def marks_of(special: dict[str, int]) -> dict[str, int]:
    """The ids of [CLS], [SEP] and [MASK] as `cls`, `sep` and `mask`. Refuses if one is missing."""
    tokens = {mark: f"[{mark.upper()}]" for mark in SYNTHETIC_MARKS}
    if missing := [token for token in tokens.values() if token not in special]:
        raise Refusal(
            f"The tokenizer has no special token {missing[0]}. Give model.options.tokenizer one of "
            "BERT's or ALBERT's kind."
        )
    return {mark: special[token] for mark, token in tokens.items()}
