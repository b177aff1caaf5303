"""Text from users and files, made safe to show, and notes on what is going on."""

import sys
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice

_MOST_NAMES = 8
_PATIENCE_S = 2
_waiting: list[threading.Timer] = []  # to say what is being done


def printable(text: object, keep_newlines: bool = False) -> str:
    """Labels and messages must not steer the terminal."""
    return "".join(
        c if c.isprintable() or (keep_newlines and c == "\n") else " " for c in str(text)
    )


def note(text: str) -> None:
    """On standard error, so that standard output holds only results."""
    for timer in _waiting[:]:  # the silence is over
        timer.cancel()
    _waiting.clear()
    print(printable(text), file=sys.stderr, flush=True)


@contextmanager
def doing(what: str) -> Iterator[None]:
    """Tells a person at a terminal what is going on, if the block starts with a long silence."""
    timer = threading.Timer(_PATIENCE_S, note, [f"{what} ..."])
    timer.daemon = True
    if sys.stderr.isatty():
        _waiting.append(timer)
        timer.start()
    try:
        yield
    finally:
        timer.cancel()


def some(names: Collection[str]) -> str:
    """The first few of what may be a long list."""
    rest = len(names) - _MOST_NAMES
    return ", ".join(islice(names, _MOST_NAMES)) + (f" and {rest:,} more" if rest > 0 else "")
