"""A user's text file, whichever program saved it."""

import re
import unicodedata
from functools import cache
from pathlib import Path

from suite.core.errors import Refusal
from suite.core.text import note

MAX_TEXT_MB = 20
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_WINDOWS = "windows-1252"  # what Excel saves a CSV file in
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # East Asian keyboards'
_LOOK_ALIKES = {
    **_FULL_WIDTH,
    **str.maketrans("\u00a0\u202f\u3000", "   ", "\ufeff\u200b\u200e\u200f\u2060"),
}
# A file may be read several times by one command.
note_once = cache(note)


def read_text(path: Path, max_mb: int = MAX_TEXT_MB, *, whole_lines: bool = False) -> str:
    """A file's text, with \\n for every line end. `whole_lines` drops an unfinished last line."""
    data = first_bytes(path, max_mb * 2**20 + 1)
    if len(data) > max_mb * 2**20:
        raise Refusal(f"{path} is larger than {max_mb} MB, the limit for such a file. Split it.")
    if data.startswith(_WORKBOOK_SIGNATURES):
        raise Refusal(f"{path} is a workbook or an archive, not text. Save the sheet as CSV.")
    text, encoding = decode(data)
    if "\0" in text:
        raise Refusal(
            f"{path} is not a text file, or is UTF-16 without a byte order mark. Save it as UTF-8."
        )
    if encoding == _WINDOWS:
        note_once(f"{path} is not UTF-8, so it was read as Windows-1252.")
    text = re.sub(r"(?<!\r)\r++\n", "\n", text).replace("\r", "\n") if "\r" in text else text
    return text[: text.rfind("\n") + 1] if whole_lines else text


def first_bytes(path: Path, count: int) -> bytes:
    """At most `count` bytes. A file that cannot be read is refused."""
    try:
        with path.open("rb") as file:
            return file.read(count)
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def as_typed(text: str) -> str:
    """The text without the invisible characters and look-alikes that pasting brings."""
    return unicodedata.normalize("NFC", text.translate(_LOOK_ALIKES))


def decode(data: bytes) -> tuple[str, str | None]:
    """The text and its encoding: that of its byte order mark, else UTF-8, else Windows-1252."""
    from bs4.dammit import UnicodeDammit  # a worker in a vendor's image need not have it

    decoded = UnicodeDammit(data, user_encodings=["utf-8", _WINDOWS])
    return (decoded.unicode_markup or "").strip("\ufeff\x1a"), decoded.original_encoding


def marked_encoding(start: bytes) -> str:
    """The encoding of training text, which is streamed and must be Unicode, from its first bytes."""
    from bs4.dammit import EncodingDetector

    return EncodingDetector.strip_byte_order_mark(start[:4].ljust(4))[1] or "utf-8"
