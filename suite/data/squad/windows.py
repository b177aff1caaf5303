"""Tokenises questions, and slides a window over each paragraph that is too long for one input."""

import shutil
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from suite.core.text import note
from suite.data import cache
from suite.data.splits import SPLITS, Array
from suite.data.squad.store import MARKERS, WINDOW, Question, paragraphs, window_lengths
from suite.data.text.encoder import Encoder


class Sizes(NamedTuple):
    """The recipe's sizes for cutting windows, in tokens."""

    sequence_length: int
    stride: int  # from the start of one window to the start of the next
    question_length: int


class _Stored(NamedTuple):
    at: int  # in SPLIT.tokens
    offsets: list[tuple[int, int]]  # of each token in its text


def slide(length: int, room: int, stride: int) -> Iterator[tuple[int, int]]:
    """The start and stop of each window. Together they cover every token."""
    start = 0
    while start + room < length:
        yield start, start + room
        start += min(stride, room)
    yield start, length


def answer_tokens(offsets: list[tuple[int, int]], question: Question) -> tuple[int, int]:
    """The first and last token that overlap the answer. First is past last if none does."""
    answer = question["answers"][0]
    start = question["answer_at"] + len(answer) - len(answer.lstrip())
    stop = start + len(answer.strip())
    return (
        bisect_right(offsets, start, key=lambda offset: offset[1]),
        bisect_left(offsets, stop, key=lambda offset: offset[0]) - 1,
    )


def write_windows(
    original: Path, directory: Path, tokenizer: cache.CacheEntry, sizes: Sizes
) -> dict[str, Any]:
    """Writes each split's tokens and windows. Returns `counts` by split, and `caveats`."""
    counts = {}
    caveats: dict[str, str] = {}
    for split in SPLITS:
        encoder = Encoder(tokenizer)
        counts[split] = _write_split(original, directory, split, encoder, sizes)
        caveats |= encoder.caveats(f"the {split} questions")
    shutil.copyfile(original / "eval.jsonl", directory / "eval.jsonl")
    if cut := sum(split["cut_questions"] for split in counts.values()):
        note(f"{cut:,} questions are cut to {sizes.question_length} tokens.")
    if unplaced := counts["train"]["unplaced_answers"]:
        note(
            f"{unplaced:,} training answers lie whole in no window, so their windows are taught "
            "that they hold none. A smaller recipe.stride leaves fewer."
        )
    return {"counts": counts, "caveats": caveats}


def _write_split(
    original: Path, directory: Path, split: str, encoder: Encoder, sizes: Sizes
) -> dict[str, int]:
    counts: Counter[str] = Counter(shortest=sizes.sequence_length, longest=0)
    with (
        (directory / f"{split}.tokens").open("wb") as tokens,
        (directory / f"{split}.characters").open("wb") as characters,
        (directory / f"{split}.windows").open("wb") as windows,
    ):

        def store(text: str) -> _Stored:
            encoded = encoder.tokenizer.encode(text, add_special_tokens=False)
            stored = _Stored(encoder.tokens, encoded.offsets)
            encoder.tally([text], [encoded.ids])
            tokens.write(np.array(encoded.ids, "<i4").tobytes())
            characters.write(np.array(stored.offsets, "<i4").tobytes())
            return stored

        for paragraph in paragraphs(original, split):
            context = store(paragraph["context"])
            for question in paragraph["questions"]:
                asked = store(question["text"])
                table = _windows(asked, context, answer_tokens(context.offsets, question), sizes)
                table["question"] = counts["questions"]
                windows.write(table.tobytes())
                lengths = window_lengths(table).tolist()
                counts["shortest"] = min(counts["shortest"], *lengths)
                counts["longest"] = max(counts["longest"], *lengths)
                counts.update(
                    questions=1,
                    windows=len(table),
                    tokens=sum(lengths),
                    cut_questions=int(len(asked.offsets) > sizes.question_length),
                    unplaced_answers=int(not table["answer"].any()),
                )
    return counts


def _windows(asked: _Stored, context: _Stored, answer: tuple[int, int], sizes: Sizes) -> Array:
    kept, (first, last) = min(len(asked.offsets), sizes.question_length), answer
    rows = []
    room = sizes.sequence_length - kept - MARKERS
    for start, stop in slide(len(context.offsets), room, sizes.stride):
        shift = kept + 2 - start
        label = (first + shift, last + shift) if start <= first <= last < stop else (0, 0)
        rows.append((0, asked.at, kept, context.at + start, stop - start, label))
    return np.array(rows, WINDOW)
