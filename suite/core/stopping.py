"""Ctrl-C, SIGTERM and SIGHUP, which all become a KeyboardInterrupt.

The request is remembered too, since a library may swallow the exception, and some work should end first.
"""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_requests = 0
_is_deferring = _is_termination = False


def listen() -> None:
    """Installs the signal handlers, and forgets any earlier request. Call it in the main thread."""
    global _requests
    _requests = 0
    for number in SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:  # nohup ignores SIGHUP on purpose
            signal.signal(number, _on_signal)


def _on_signal(number: int = signal.SIGINT, _frame: object = None) -> None:
    global _requests, _is_termination
    if _requests and number == signal.SIGTERM:
        return  # `timeout` and schedulers may send it twice: to the process, and to its group
    _requests, _is_termination = _requests + 1, number == signal.SIGTERM
    if _requests > 1 or not _is_deferring:
        raise KeyboardInterrupt
    with suppress(OSError):
        os.write(2, b"Stopping in a moment. A second Ctrl-C stops at once, and loses nothing.\n")


def is_requested() -> bool:
    """Whether a signal has asked this process to stop."""
    return _requests > 0


def is_termination() -> bool:
    """Whether the request to stop is a SIGTERM, which is how a scheduler announces pre-emption."""
    return is_requested() and _is_termination


def heed() -> None:
    """Raises KeyboardInterrupt if a signal has asked this process to stop."""
    if is_requested():
        raise KeyboardInterrupt


@contextmanager
def deferred() -> Iterator[None]:
    """Lets the block finish after a first signal, which the next `heed` raises. A second raises at once."""
    global _is_deferring
    before, _is_deferring = _is_deferring, True
    try:
        yield
    finally:
        _is_deferring = before
