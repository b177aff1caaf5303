"""Packs whole examples into rows of one length, and reads those rows back as arrays."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from suite.data.splits import Array
from suite.data.text.store import TokenStore, TokenWriter

# An example's tokens, and for each whether the loss is taken on predicting it.
Example = tuple[Array, Array]


def best_fit(lengths: Array, room: int) -> list[list[int]]:
    """Packs examples into rows of `room` tokens, and returns the example numbers of each row.

    The longest example goes first, into the fullest row that has room for it.
    """
    rows: list[list[int]] = []
    rows_by_gap: dict[int, list[int]] = defaultdict(list)
    gaps: list[int] = []  # the gaps that some row has, sorted
    for number in np.argsort(-lengths, kind="stable").tolist():
        length = int(lengths[number])
        if (place := bisect_left(gaps, length)) == len(gaps):
            gap, row = room, len(rows)
            rows.append([])
        else:
            gap, row = gaps[place], rows_by_gap[gaps[place]].pop()
            if not rows_by_gap[gap]:
                del gaps[place]
        rows[row].append(number)
        if not rows_by_gap[gap - length]:
            insort(gaps, gap - length)
        rows_by_gap[gap - length].append(row)
    return rows


def write_rows(
    examples: Path, directory: Path, split: str, length: int, most: int | None = None
) -> dict[str, Any]:
    """Packs the first `most` examples of a split, and returns their counts.

    A longer example is cut to `length`, and left out if that leaves none of its answer.
    """
    answers = TokenStore(examples, f"{split}.answers")
    whole = answers.lengths()[:most]
    scored = np.array([answers.rows([n])[0][1:length].sum() for n in range(len(whole))], int)
    kept = np.flatnonzero(scored)
    lengths = np.minimum(whole[kept], length)
    rows = best_fit(lengths, length)
    with TokenWriter(directory, split, len(whole)) as writer:
        writer.add([kept[row].tolist() for row in rows])
    return {
        "rows": len(rows),
        "examples": len(whole),
        "truncated": int((whole[kept] > length).sum()),
        "left_out": len(whole) - len(kept),
        "longest": int(whole.max(initial=0)),
        "tokens": int(lengths.sum()),
        "pairs": int(np.square(lengths).sum()),  # of tokens within one example
        "scored": int(scored.sum()),
        "most_in_a_row": max(map(len, rows), default=0),
    }


class PackedRows:
    """A split's rows, streamed from disk."""

    def __init__(self, examples: str, rows: str, split: str, length: int) -> None:
        self._tokens = TokenStore(examples, split)
        self._answers = TokenStore(examples, f"{split}.answers")
        self._rows, self._length = TokenStore(rows, split), length

    def take(self, numbers: Array) -> list[list[Example]]:
        """The examples of each of these rows."""
        return [
            [
                (ids[: self._length], marks[: self._length])
                for ids, marks in zip(self._tokens.rows(row), self._answers.rows(row), strict=True)
            ]
            for row in self._rows.rows(numbers)
        ]

    def tokens_in(self, numbers: Array) -> int:
        """How many tokens these rows hold, not counting padding."""
        examples, offsets = np.concatenate(self._rows.rows(numbers)), self._tokens.offsets
        return int(np.minimum(offsets[examples + 1] - offsets[examples], self._length).sum())


def as_arrays(rows: Sequence[Sequence[Example]], length: int) -> dict[str, Array]:
    """`inputs`, `targets`, `positions` and `weights`, each shaped (row, token).

    Positions start again at 0 with each example, and with the padding that ends a row. A weight is
    1 where the target, which is the next token, belongs to an answer, and 0 elsewhere.
    """
    inputs, targets, positions = np.zeros((3, len(rows), length), np.int32)
    weights = np.zeros((len(rows), length), np.float32)
    for number, row in enumerate(rows):
        start = 0
        for ids, marks in row:
            stop = start + len(ids)
            inputs[number, start:stop], positions[number, start:stop] = ids, np.arange(len(ids))
            targets[number, start : stop - 1] = ids[1:]
            weights[number, start : stop - 1] = marks[1:]
            start = stop
        positions[number, start:] = np.arange(length - start)
    return {"inputs": inputs, "targets": targets, "positions": positions, "weights": weights}
