"""The limit on how far packed data may expand, and gzip streams that keep to it."""

import gzip
import io
from pathlib import Path
from typing import IO, Any

from suite.core.errors import Refusal

# Text packs about 4 to 1, and JSON or bitmaps 10 to 1. Blank masks go further, but are small.
MAX_RATIO, FREE_BYTES = 200, 2**30
_GZIP_MARK = b"\x1f\x8b"


class Allowance:
    """The bytes that one pass over a source may still unpack. Nested compression shares them."""

    def __init__(self, source: Path) -> None:
        self._source, self.left = source, FREE_BYTES

    def earn(self, bytes_on_disk: int) -> None:
        """Allows MAX_RATIO more unpacked bytes for each byte of a file on disk."""
        self.left += MAX_RATIO * bytes_on_disk

    def spend(self, unpacked_bytes: int) -> None:
        """Deducts unpacked bytes, and refuses the source once the allowance is overdrawn."""
        self.left -= unpacked_bytes
        if self.left < 0:
            raise Refusal(
                f"{self._source} unpacks to over 1 GB plus {MAX_RATIO} times its size, the limit "
                "for packed data. If it is the right one, unpack it first."
            )


def gunzipped(file: IO[bytes], allowance: Allowance) -> IO[bytes]:
    """The file as a stream, decompressed if it is gzip.

    The content decides, because browsers unpack downloads and keep the name.
    """
    is_gzip = file.read(len(_GZIP_MARK)) == _GZIP_MARK
    file.seek(0)
    return io.BufferedReader(_Gunzipped(file, allowance)) if is_gzip else file


class _Gunzipped(io.RawIOBase):
    def __init__(self, packed: IO[bytes], allowance: Allowance) -> None:
        self._packed, self._allowance = packed, allowance
        self._plain, self._is_paid = gzip.GzipFile(fileobj=packed), False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._plain.readinto(buffer)
        if not self._is_paid:
            self._allowance.spend(size)
            if (here := self._plain.tell()) > MAX_RATIO * self._packed.tell():
                # Skipping to the limit takes seconds, where parsing up to it could take an hour.
                self._allowance.spend(self._plain.seek(here + self._allowance.left + 1) - here)
                self._plain.seek(here)
                self._is_paid = True
        return size
