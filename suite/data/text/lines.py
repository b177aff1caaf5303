"""The lines of a user's text files, streamed, whichever program saved them."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from suite.core.errors import Refusal
from suite.data.files import tree
from suite.tables.text import marked_encoding

MAX_LINE_CHARS = 1_000_000
_CHUNK_BYTES = 2**20
_OTHER_FORMATS = {
    rb"BZh\d1AY": "a bzip2",
    rb"\xfd7zXZ": "an xz",
    rb"\x28\xb5\x2f\xfd": "a Zstandard",
    rb"PAR1\x15": "a Parquet",
    rb"%PDF-": "a PDF",
}


def read_lines(path: Path, wanted: tree.Wanted) -> Iterator[tuple[str, Iterator[str]]]:
    """(name, lines) of each wanted file in a folder or an archive, or of `path` itself.

    Use up a file's lines before asking for the next file.
    """
    for name, stream in tree.open_files(path, wanted):
        yield name, lines_of(name, stream)


def lines_of(name: str, stream: IO[bytes]) -> Iterator[str]:
    """Yields a file's lines without their line ends, empty ones included.

    Only LF and CRLF end a line: translation corpora hold stray CRs and Unicode separators, and
    splitting there would shift one language against the other. CR does in a file without any LF.
    """
    count, rest, line_end = 0, "", ""
    try:
        for text in _decoded_chunks(name, stream):
            rest += text
            line_end = line_end or ("\n" if "\n" in rest else "")
            if not line_end and len(rest) > MAX_LINE_CHARS and "\r" in rest[:-1]:
                line_end = "\r"
            if line_end == "\r":
                rest = rest.replace("\n", "\r")
            *whole, rest = rest.split(line_end or "\n")
            for line in whole:
                count += 1
                yield _checked(name, count, line)
            _checked(name, count + 1, rest)
    except UnicodeDecodeError as error:
        before = rest + error.object[: error.start].decode(error.encoding, "replace")
        number = count + 1 + before.count("\n" if "\n" in before else "\r")
        raise Refusal(
            f"{name}, line {number:,}, is not {error.encoding.upper()} text (byte "
            f"0x{error.object[error.start]:02x}). Save the file as UTF-8, for example with: "
            "iconv -f WINDOWS-1252 -t UTF-8"
        ) from None
    if rest := rest.removesuffix("\x1a").lstrip("\ufeff"):  # DOS marks a file's end
        for line in [rest] if line_end == "\n" else rest.removesuffix("\r").split("\r"):
            count += 1
            yield _checked(name, count, line)


def _decoded_chunks(name: str, stream: IO[bytes]) -> Iterator[str]:
    def read() -> bytes:
        with tree.damage_refused(name):
            return stream.read(_CHUNK_BYTES)

    chunk = read()
    _refuse_other_formats(name, chunk)
    decoder = codecs.getincrementaldecoder(marked_encoding(chunk))()
    while chunk:
        yield decoder.decode(chunk)
        chunk = read()
    yield decoder.decode(b"", final=True)


def _refuse_other_formats(name: str, start: bytes) -> None:
    for signature, kind in _OTHER_FORMATS.items():
        if re.match(signature, start):
            raise Refusal(
                f"{name} is {kind} file. Unpack or export it as plain text, or gzip that."
            )


def _checked(name: str, number: int, line: str) -> str:
    if "\0" in line:
        raise Refusal(
            f"{name}, line {number:,}, holds a zero byte, so it is not text, or it is UTF-16 "
            "without a byte order mark. Save it as UTF-8 text."
        )
    bare = line.rstrip("\r").lstrip("\ufeff")  # files that were joined keep their marks
    if max(len(bare), len(line) - len(bare)) > MAX_LINE_CHARS:
        raise Refusal(
            f"{name}, line {number:,}, is longer than {MAX_LINE_CHARS:,} characters, the limit "
            "for one line. Break it up, for example with: fold -s -w 10000"
        )
    return bare
