"""The layout of text in the cache, and access to it from a worker.

`NAME.txt` is UTF-8 with LF after each line. A token store is two flat files: `NAME.u2` or
`NAME.u4` holds the ids of all rows end to end, and `NAME.offsets` where each row starts.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Self, TextIO

import numpy as np

from suite.data.splits import Array, Mapped

if TYPE_CHECKING:
    from tokenizers import Tokenizer

TOKENIZER_FILE = "tokenizer.json"
MAX_VOCABULARY = 10_000_000


def create_text(path: Path) -> TextIO:
    """Opens a new text file for writing, as UTF-8 and without translating line ends."""
    return path.open("w", encoding="utf-8", newline="\n")


def cached_lines(path: Path) -> Iterator[str]:
    """Yields the lines of a text file in the cache, without their LF."""
    with path.open(encoding="utf-8", newline="\n") as file:
        yield from (line.removesuffix("\n") for line in file)


def load_tokenizer(directory: Path | str) -> "Tokenizer":
    """Loads a cached tokenizer. It never pads or truncates, and reads "[MASK]" as plain text."""
    from tokenizers import Tokenizer

    tokenizer: Tokenizer = Tokenizer.from_file(str(Path(directory, TOKENIZER_FILE)))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True
    return tokenizer


class TokenWriter:
    """Appends rows of ids, such as lines or sentences, to a store."""

    def __init__(self, directory: Path, name: str, vocabulary: int) -> None:
        self._type = "u2" if vocabulary <= 2**16 else "u4"
        self._ids = (directory / f"{name}.{self._type}").open("wb")
        self._offsets = (directory / f"{name}.offsets").open("wb")
        self._offsets.write(np.zeros(1, "<i8").tobytes())
        self.rows = self.tokens = 0

    def add(self, rows: Sequence[Sequence[int]]) -> None:
        """Writes these rows after the earlier ones, and updates the counts `rows` and `tokens`."""
        ids = np.fromiter(chain.from_iterable(rows), f"<{self._type}")
        ends = self.tokens + np.cumsum([len(row) for row in rows], dtype="<i8")
        self._ids.write(ids.tobytes())
        self._offsets.write(ends.tobytes())
        self.rows, self.tokens = self.rows + len(rows), self.tokens + len(ids)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._ids.close()
        self._offsets.close()


class TokenStore:
    """A store, streamed from disk. Row r is tokens[offsets[r] : offsets[r + 1]]."""

    def __init__(self, directory: Path | str, name: str) -> None:
        id_type = "u2" if Path(directory, f"{name}.u2").exists() else "u4"
        self._files = (
            Mapped(Path(directory, f"{name}.{id_type}"), f"<{id_type}"),
            Mapped(Path(directory, f"{name}.offsets"), "<i8"),
        )
        self.tokens, self.offsets = (file.array for file in self._files)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def lengths(self) -> Array:
        """The number of tokens in each row."""
        return np.diff(self.offsets)

    def rows(self, numbers: Iterable[int]) -> list[Array]:
        """The int32 ids of each of these rows, copied into memory."""
        rows = [self.tokens[self.offsets[n] : self.offsets[n + 1]] for n in numbers]
        rows = [row.astype(np.int32) for row in rows]
        self._release()
        return rows

    def take(self, positions: Array) -> Array:
        """The int32 ids at positions of the whole stream, in the positions' shape."""
        ids: Array = self.tokens[positions].astype(np.int32)
        self._release()
        return ids

    def _release(self) -> None:
        for file in self._files:
            file.release()
