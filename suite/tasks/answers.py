"""Picks answer spans from a network's logits, and scores them by the rules of SQuAD 1.1."""

import re
import string
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from suite.data.splits import Array

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")


def best_spans(logits: Array, allowed: Array, longest: int) -> tuple[Array, Array, Array]:
    """Finds each row's best span of at most `longest` tokens.

    `logits` is (row, position, start or end). A span begins and ends at `allowed` positions.
    Returns its first position, last position and summed logits, each shaped (row,). The sum is -inf
    for a row that has no span.
    """
    starts, ends = (np.where(allowed, logits[..., side], -np.inf) for side in (0, 1))
    ends = np.pad(ends, ((0, 0), (0, longest - 1)), constant_values=-np.inf)
    scores = (starts[..., None] + sliding_window_view(ends, longest, 1)).reshape(len(logits), -1)
    first, further = np.divmod(scores.argmax(1), longest)
    return first, first + further, scores.max(1)


def words(text: str) -> list[str]:
    """Splits text into lower-case words, without punctuation or articles, as SQuAD does."""
    return _ARTICLE.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split()


def score_answer(answer: str, truths: Sequence[str]) -> tuple[float, bool]:
    """Returns the word F1 (0 to 1) and exact match, each against its best reference answer."""
    given, wanted = words(answer), [words(truth) for truth in truths]
    return max(_f1(given, truth) for truth in wanted), given in wanted


def _f1(given: list[str], truth: list[str]) -> float:
    common = (Counter(given) & Counter(truth)).total()
    return 2 * common / (len(given) + len(truth)) if common else 0.0
