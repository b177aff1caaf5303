"""The Extreme Classification Repository's sparse text.

A first line `ROWS FEATURES LABELS`, then one sample a line: `3,17 0:0.5 12:1`. Indices start at 0.
"""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from suite.core.errors import Refusal
from suite.data.files import tree
from suite.data.sparse.store import Rows, write_splits
from suite.data.splits import Array
from suite.data.text.lines import read_lines

MAX_WIDTH = 100_000_000  # features, or labels; the Repository's widest set has 2.8 million labels
_CHUNK_CHARS = 2**20
_MOST_LINES_BEFORE_HEADER = 10
_SPLIT_WORDS = {"train": "train", "trn": "train", "test": "eval", "tst": "eval"}
_SPLIT_FILE = re.compile(rf"(?:.*[-_. ])?({'|'.join(_SPLIT_WORDS)})(?:\.txt|\.svm)?")
_HEADER = re.compile(r"(\d{1,18})[\s,;]+(\d{1,18})[\s,;]+(\d{1,18})[\s,;]*", re.ASCII)
_FEATURE = r"\d{1,15}+:[-+]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+"
_LABELS = r"\d{1,15}+(?:,\s*+\d{1,15}+(?!:))*+"
_SAMPLE = re.compile(rf"(?:({_LABELS})(?:\s++|$))?+((?:{_FEATURE}(?:\s++|$))*+)", re.ASCII)


class _Header(NamedTuple):
    rows: int
    features: int
    labels: int


def read(source: Path, options: dict[str, Any], directory: Path) -> dict[str, Any]:
    """Writes a training file and any test file into `directory`, and returns their facts."""
    splits = _files(source, options.get("files"))
    headers: dict[str, _Header] = {}

    def chunks() -> Iterator[tuple[str, Rows]]:
        for name, lines in read_lines(source, splits.__contains__):
            filled = _filled(lines)
            header = headers[name] = _header(name, filled)
            _check_widths_agree(headers)
            yield from ((splits[name], rows) for rows in _samples(name, header, filled))

    facts = write_splits(directory, chunks())
    if not facts["mean"]["label"]:
        raise Refusal(f"No training sample in {source} has a label. Is it the right file?")
    _, features, labels = next(iter(headers.values()))
    return {**facts, "features": features, "classes": labels}


def _files(source: Path, part_of_name: object) -> dict[str, str]:
    """The split of each file to read."""
    if tree.is_lone_file(source):
        raise Refusal(
            f"{source} is one file, but the set is a training and a test file. Give their folder, "
            "and dataset.files=PART_OF_THEIR_NAMES if it holds other sets too."
        )
    wanted = str(part_of_name or "").lower()
    splits = {
        name: _SPLIT_WORDS[match[1]]
        for name in tree.list_names(source, lambda name: _split_file(name, wanted))
        if (match := _split_file(name, wanted))
    }
    if len(set(splits.values())) < len(splits):
        raise Refusal(
            f"{source} holds several sets: {', '.join(sorted(splits))}. Choose one with "
            "dataset.files=PART_OF_THEIR_NAMES."
        )
    if "train" not in splits.values():
        named = f" with '{part_of_name}' in its name" if wanted else ""
        raise Refusal(
            f"{source} has no training file{named}. Name the files train.txt and test.txt, or "
            "NAME_train.txt and NAME_test.txt."
        )
    return splits


def _split_file(name: str, wanted: str) -> re.Match[str] | None:
    lower = name.lower()
    return _SPLIT_FILE.fullmatch(PurePosixPath(lower).name) if wanted in lower else None


def _filled(lines: Iterator[str]) -> Iterator[tuple[int, str]]:
    """Yields (line number, text) for the lines that are not empty once comments are removed."""
    for number, line in enumerate(lines, start=1):
        if text := line.partition("#")[0].strip():
            yield number, text


def _header(name: str, lines: Iterator[tuple[int, str]]) -> _Header:
    """Reads up to the line of counts, passing over any title above it."""
    number = 1
    for _, (number, text) in zip(range(_MOST_LINES_BEFORE_HEADER), lines, strict=False):
        if match := _HEADER.fullmatch(text):
            header = _Header(*map(int, match.groups()))
            if not (0 < header.features <= MAX_WIDTH and 1 < header.labels <= MAX_WIDTH):
                raise _refusal(
                    name,
                    number,
                    f"declares {header.features:,} features and {header.labels:,} labels. A set "
                    f"needs a feature and two labels, and the limit for each is {MAX_WIDTH:,}",
                )
            return header
        if _SAMPLE.fullmatch(text):
            break
    raise _refusal(name, number, "is not the header. Begin with the counts: ROWS FEATURES LABELS")


def _check_widths_agree(headers: dict[str, _Header]) -> None:
    if len({header[1:] for header in headers.values()}) > 1:
        each = (
            f"{n} has {h.features:,} features and {h.labels:,} labels" for n, h in headers.items()
        )
        raise Refusal(f"{', but '.join(each)}. Give the two files of one set.")


def _samples(name: str, header: _Header, lines: Iterator[tuple[int, str]]) -> Iterator[Rows]:
    count, characters, chunk = 0, 0, []
    for count, (number, text) in enumerate(lines, start=1):
        if count > header.rows:
            raise _refusal(
                name, number, f"is past the {header.rows:,} samples of the header. Mend that"
            )
        chunk.append((number, text))
        if (characters := characters + len(text)) >= _CHUNK_CHARS:
            yield _parsed(name, header, chunk)
            characters, chunk = 0, []
    if chunk:
        yield _parsed(name, header, chunk)
    if count < header.rows:
        raise Refusal(
            f"{name} has {count:,} samples, but its header declares {header.rows:,}. If it was "
            "cut off, fetch it again; otherwise mend the header. Empty lines are not samples."
        )


def _parsed(name: str, header: _Header, chunk: list[tuple[int, str]]) -> Rows:
    labels, features = [], []
    for number, text in chunk:
        if not (match := _SAMPLE.fullmatch(text)):
            raise _refusal(name, number, f"{_fault(text)}. Write a sample as: 3,17 0:0.5 12:1")
        labels.append(dict.fromkeys(map(int, match[1].split(",")) if match[1] else ()))
        features.append(match[2])
    pairs = np.array(" ".join(features).replace(":", " ").split(), np.float64)
    rows = Rows(
        np.array([text.count(":") for text in features]),
        pairs[::2].astype(np.int64),
        pairs[1::2],
        np.array([len(each) for each in labels]),
        np.fromiter(chain.from_iterable(labels), np.int64),
    )

    def refuse_first(is_wrong: Array, counts: Array, values: Array, fault: str) -> None:
        if is_wrong.any():
            first = is_wrong.argmax()
            number = chunk[np.searchsorted(np.cumsum(counts), first, "right")][0]
            raise _refusal(name, number, fault.format(values[first]))

    for kind, ids, counts, width in (
        ("label", rows.label_ids, rows.label_counts, header.labels),
        ("feature", rows.feature_ids, rows.feature_counts, header.features),
    ):
        fault = (
            f"has {kind} {{}}, but the header allows 0 to {width - 1}. Mend the one or the other"
        )
        refuse_first(ids >= width, counts, ids, fault)
    is_huge = abs(rows.feature_values) > np.finfo(np.float32).max
    fault = "has the value {}, which is too large for float32. Scale the features down"
    refuse_first(is_huge, rows.feature_counts, rows.feature_values, fault)
    return rows


def _fault(text: str) -> str:
    start = _SAMPLE.match(text)
    word = (text[start.end() if start else 0 :].split() or [text])[0]
    return f"has '{word[:40]}', which is neither its labels nor a feature"


def _refusal(name: str, number: int, fault: str) -> Refusal:
    return Refusal(f"{name}, line {number}, {fault}.")
