"""Packed rows on the device, with what the host knows of them.

The host counts each part's examples and answer tokens, so the device is never asked for a size.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from suite.data.splits import Array
from suite.tasks.arrays import Arrays
from suite.trainers.lightning.feed import ArrayLoader


class Part(NamedTuple):
    """The rows that the network sees at once. The first four are shaped (row, token)."""

    inputs: torch.Tensor
    targets: torch.Tensor
    positions: torch.Tensor
    weights: torch.Tensor
    # The rest number the tokens of all rows in one sequence.
    answers_first: torch.Tensor  # every token's number, those with a weight first
    starts: torch.Tensor  # of each example; the end of the last is repeated to a fixed size
    lengths: tuple[int, ...]  # of each example, with a row's padding as one more
    has_answer: tuple[bool, ...]  # for each of those
    scored: int  # the tokens with a weight


class PartLoader(ArrayLoader):
    """Gives a list of parts for a training batch, and one part for other rows."""

    def __init__(self, device: torch.device, most_in_a_row: int) -> None:
        super().__init__(device)
        self._most_in_a_row = most_in_a_row

    def __call__(self, arrays: Arrays) -> Callable[[], Part | list[Part]]:  # type: ignore[override]
        """Stages (row, token) or (part, row, token) arrays, and returns what queues the copies."""
        if arrays["inputs"].ndim == 2:
            return self._staged(arrays)
        numbers = range(len(arrays["inputs"]))
        parts = [self._staged({name: a[n] for name, a in arrays.items()}) for n in numbers]
        return lambda: [part() for part in parts]

    def _staged(self, rows: Arrays) -> Callable[[], Part]:
        is_scored, tokens = rows["weights"].ravel() > 0, rows["inputs"].size
        starts = np.flatnonzero(rows["positions"] == 0)
        lengths = tuple(np.diff(starts, append=tokens).tolist())
        has_answer = tuple(np.logical_or.reduceat(is_scored, starts).tolist())
        spare = max(1, len(rows["inputs"]) * (self._most_in_a_row + 1) + 1 - len(starts))
        arrays: list[Array] = [
            *(rows[name].astype(np.int64) for name in ("inputs", "targets", "positions")),
            np.array(rows["weights"]),
            np.argsort(~is_scored, kind="stable"),
            np.pad(starts, (0, spare), constant_values=tokens).astype(np.int32),
        ]
        send = self._transfer.stage(arrays)
        return lambda: Part._make((*send(), lengths, has_answer, int(is_scored.sum())))
