"""A published BERT or ALBERT checkpoint, under the names of our networks."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from suite.core.errors import Refusal
from suite.data.splits import Array

_WORDS = "backbone.embeddings.word_embeddings.weight"
_OLD_NAMES = {"gamma": "weight", "beta": "bias"}
_OF_THE_BACKBONE = re.compile(
    r"(?:(?:al)?bert\.)?((?:embeddings|encoder)\..*)\.(weight|bias|gamma|beta)"
)
_WEIGHTS_PER_LAYER, _EMBEDDING_WEIGHTS, _ALBERT_PROJECTION_WEIGHTS = 16, 5, 2


def backbone(published: dict[str, Array]) -> dict[str, Array]:
    """A checkpoint's embeddings and encoder as float32, under our names; no pooler and no head."""
    weights = {
        f"backbone.{match[1]}.{_OLD_NAMES.get(match[2], match[2])}": weight.astype(
            np.float32, copy=False
        )
        for name, weight in published.items()
        if (match := _OF_THE_BACKBONE.fullmatch(name))
    }
    if _WORDS not in weights:
        raise KeyError("it has no word embeddings")
    return weights


def check_fits(file: Path, vocabulary: int, architecture: dict[str, Any]) -> None:
    """Refuses converted weights whose count, width or vocabulary differs from the model's.

    Otherwise a checkpoint with fewer layers would leave the others random, and nobody would know.
    """
    is_albert = "embedding_width" in architecture
    needed = _EMBEDDING_WEIGHTS + (
        _ALBERT_PROJECTION_WEIGHTS + _WEIGHTS_PER_LAYER
        if is_albert
        else _WEIGHTS_PER_LAYER * architecture["layers"]
    )
    with np.load(file) as weights:
        query_biases = [name for name in weights if name.endswith("query.bias")]
        widths = {len(weights[name]) for name in query_biases}
        count, rows = len(weights), len(weights[_WORDS])
    if (count, widths) != (needed, {architecture["width"]}):
        raise Refusal(
            f"The pretrained encoder has {count} weight arrays and a width of {max(widths, default=0)}, "
            f"but this model has {needed} and {architecture['width']}. Give model.pretrained the "
            "checkpoint of this size."
        )
    if rows != vocabulary:
        raise Refusal(
            f"The pretrained encoder knows {rows:,} tokens, but the tokenizer has {vocabulary:,}. "
            "Name its own with model.options.tokenizer.repo or model.options.tokenizer.path."
        )
