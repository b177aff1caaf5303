"""The layout of questions in the cache, and access to it from a worker.

A set as read is `SPLIT.jsonl`, with one Paragraph a line. Its tokenised entry adds three flat files
per split: tokens, the characters that each stands for, and one WINDOW row per window.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

import numpy as np

from suite.data.splits import Array

WINDOW = np.dtype(
    [
        ("question", "<i4"),  # its number in the split
        ("question_at", "<i8"),  # in SPLIT.tokens
        ("question_length", "<i4"),
        ("context_at", "<i8"),
        ("context_length", "<i4"),
        ("answer", "<i4", 2),  # its first and last position; 0, the [CLS], if it is not all here
    ]
)
MARKERS = 3  # [CLS] question [SEP] context [SEP]


class Question(TypedDict):
    """A question with all its accepted answers. Training uses the first."""

    id: str
    text: str
    answers: list[str]
    answer_at: int  # the first answer's place in the context


class Paragraph(TypedDict):
    """A passage of text, and the questions that it answers."""

    context: str
    questions: list[Question]


def paragraphs(directory: Path, split: str) -> Iterator[Paragraph]:
    """Yields the paragraphs of a split from its JSONL file."""
    with (directory / f"{split}.jsonl").open("rb") as lines:
        yield from map(json.loads, lines)


def window_lengths(windows: Array) -> Array:
    """The tokens in each WINDOW row's input: its question, its context and the three markers."""
    lengths: Array = windows["question_length"] + windows["context_length"] + MARKERS
    return lengths


class WindowSplit:
    """A split's windows, tokens and character spans, mapped from disk. It must not be empty."""

    def __init__(self, directory: Path, split: str) -> None:
        self.windows: Array = np.memmap(directory / f"{split}.windows", WINDOW, "r")
        self.tokens: Array = np.memmap(directory / f"{split}.tokens", "<i4", "r")
        self.characters = np.memmap(directory / f"{split}.characters", "<i4", "r").reshape(-1, 2)


class RandomWindows:
    """A pool of full windows of random tokens, with random answers."""

    def __init__(self, count: int, length: int, vocabulary: range, seed: int) -> None:
        generator = np.random.default_rng(seed)
        asked = max(1, length // 32)
        self.tokens: Array = generator.integers(vocabulary.start, vocabulary.stop, count + length)
        self.windows: Array = np.zeros(count, WINDOW)
        self.windows["question_at"], self.windows["question_length"] = np.arange(count), asked
        self.windows["context_at"] = np.arange(count) + asked
        self.windows["context_length"] = length - asked - MARKERS
        self.windows["answer"] = np.sort(generator.integers(asked + 2, length - 1, (count, 2)))
