"""Passes a command's output through unchanged, and keeps a copy without its secrets."""

import os
import re
import sys
import termios
import threading
import tty
from collections import deque
from collections.abc import Callable
from contextlib import suppress

_LONGEST_LINE = 65_536
_EXCEPTION = re.compile(r"(\[\w+\]: ?)?[\w.]*(Error|Exception|Interrupt|Exit)\b")
# What a launcher says when a rank has failed, and what the other ranks say then.
_AFTERMATH = re.compile(
    r"ChildFailed|CalledProcessError|SignalException|(Connection|peer) (clo|res)"
)


class Output:
    """One stream. The command writes to `inlet`, which is a terminal if the destination is one."""

    def __init__(self, destination: int, masked: Callable[[str], str]) -> None:
        self._destination, self._masked = destination, masked
        self.last_lines: deque[str] = deque(maxlen=300)
        if os.isatty(destination):
            self._outlet, self.inlet = os.openpty()
            tty.setraw(self.inlet)
            termios.tcsetwinsize(self.inlet, termios.tcgetwinsize(destination))
        else:
            self._outlet, self.inlet = os.pipe()
        self.thread = threading.Thread(target=self._copy, daemon=True)
        self.thread.start()

    def _copy(self) -> None:
        unended = b""
        while chunk := self._read():
            rest = chunk
            with suppress(OSError):  # a reader that has gone must not stop the training
                while rest:
                    rest = rest[os.write(self._destination, rest) :]
            *lines, unended = (unended + chunk).split(b"\n")
            for line in lines:
                self._keep(line)
            unended = _as_shown(unended)[:_LONGEST_LINE]
        if unended:
            self._keep(unended)

    def _read(self) -> bytes:
        with suppress(OSError):  # a terminal ends with an error
            return os.read(self._outlet, 65_536)
        return b""

    def _keep(self, line: bytes) -> None:
        text = self._masked(_as_shown(line).decode(errors="replace").rstrip())
        self.last_lines.append(text)
        with suppress(OSError):
            os.write(sys.stdout.fileno(), text.encode() + b"\n")


def _as_shown(line: bytes) -> bytes:
    """A progress bar draws over itself, and only its last state is worth keeping."""
    return line[line.rfind(b"\r", 0, len(line) - 1) + 1 :]


def last_words(errors: list[str], output: list[str]) -> str:
    """The line that best says why a command failed."""
    lines = [re.sub(r"\x1b\[[\d;]*\w", "", line) for line in errors if line] or output
    if any("Traceback (most recent call last)" in line for line in lines):
        raised = [line for line in lines if _EXCEPTION.match(line)]
        lines = [line for line in raised if not _AFTERMATH.search(line)] or raised or lines
    return next((line.strip()[:500] for line in reversed(lines) if line.strip()), "")
