"""The records of a JSONL, JSON or Parquet file, each with its place in the file."""

import io
import json
import re
from collections.abc import Iterator
from typing import IO, Any

from suite.core.errors import Refusal
from suite.data.files import tree
from suite.data.text.lines import lines_of
from suite.tables.text import marked_encoding

Records = Iterator[tuple[str, Any]]


_DOCUMENT_START = re.compile(r"\ufeff?\s*(\[|\{\s*\n)")
_SPACE = re.compile(r"[\s\ufeff\x1a]*")


def records_of(name: str, stream: IO[bytes]) -> Records:
    """Yields (place, record), where a place reads like "train.jsonl, line 3".

    The content tells the formats apart, since files of JSONL are often named .json.
    """
    buffered = io.BufferedReader(stream)  # type: ignore[type-var]
    with tree.damage_refused(name):
        start = buffered.peek(4096)
    if start.startswith(b"PAR1"):
        return _parquet_rows(name, buffered)
    if _DOCUMENT_START.match(start.decode(encoding := marked_encoding(start), "ignore")):
        return _document(name, buffered, encoding)
    return _lines(name, buffered)


def _lines(name: str, stream: IO[bytes]) -> Records:
    for number, line in enumerate(lines_of(name, stream), start=1):
        if line.strip():
            try:
                record = json.loads(line)
            except (ValueError, RecursionError) as error:
                raise _not_json(name, number, error) from None
            yield f"{name}, line {number:,}", record


def _document(name: str, stream: IO[bytes], encoding: str) -> Records:
    """A list of records, or several indented records one after another."""
    with tree.damage_refused(name):
        content = stream.read(tree.MAX_FILE_BYTES + 1)
    if len(content) > tree.MAX_FILE_BYTES:
        raise Refusal(f"{name} is over 1 GB, the limit for one JSON document. Save it as JSONL.")
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        number = content.count(b"\n", 0, error.start) + 1
        raise Refusal(f"{name}, line {number:,}, is not Unicode text. Save it as UTF-8.") from None
    decoder, end, count = json.JSONDecoder(), 0, 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        try:
            value, end = decoder.raw_decode(text, space.end())
        except (ValueError, RecursionError) as error:
            raise _not_json(name, getattr(error, "lineno", 1), error) from None
        for record in value if isinstance(value, list) else [value]:
            yield f"{name}, example {(count := count + 1):,}", record


def _not_json(name: str, number: int, error: Exception) -> Refusal:
    cause = getattr(error, "msg", "it is nested too deeply, or holds a huge number")
    return Refusal(f"{name}, line {number:,}, is not valid JSON ({cause}). Mend or remove it.")


def _parquet_rows(name: str, stream: IO[bytes]) -> Records:
    from pyarrow import ArrowException, parquet

    count = 0
    try:
        with tree.damage_refused(name):
            source = stream if stream.seekable() else io.BytesIO(stream.read())
            for batch in parquet.ParquetFile(source).iter_batches(1024):
                for row in batch.to_pylist():
                    yield f"{name}, row {(count := count + 1):,}", row
    except ArrowException as error:
        raise Refusal(f"{name} is not a readable Parquet file ({error}). Save it again.") from None
