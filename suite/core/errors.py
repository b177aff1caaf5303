"""Errors that the user can act on. Their messages name the cause and the way out."""

import errno
import os
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class Refusal(Exception):
    """A request that cannot be served. Shown without a traceback; exit status 2."""


class Lost(Refusal):
    """A machine or a job went away, through no fault of the trial's."""


class Unsupported(Refusal):
    """The device, precision or framework is not there. In a sweep it spoils only its own cell."""


class StoreUnavailable(Refusal):
    """The store is down, slow, full or refusing. That may pass, so results wait for it."""


class StoreUnusable(Refusal):
    """The store can take no result of this command, and waiting will not mend that."""


@contextmanager
def naming_the_extra(extra: str | None, model: str) -> Iterator[None]:
    """Turns a missing optional library into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        if extra is None:
            raise
        from importlib import metadata  # slow to import, and seldom needed

        # A worker's own environment lacks suite, whose extra would bring the other framework too.
        # KerasHub's dependencies would put the stock TensorFlow over a vendor's.
        alone = str(error.name).partition(".")[0].replace("keras_hub", "--no-deps keras-hub")
        wanted = f"'.[{extra}]'" if list(metadata.distributions(name="suite")) else alone
        raise Unsupported(
            f"{model} needs {error.name}, which comes with the '{extra}' extra. In suite's folder, "
            f"run: {shlex.quote(sys.executable)} -m pip install {wanted} -c docker/constraints.txt"
        ) from error


_OUT_OF_MEMORY_SIGNS = (
    "out of memory",
    "can't allocate memory",
    "ResourceExhausted",
    "_ALLOC_FAILED",
    "unable to find an engine",  # cuDNN, when no algorithm's workspace fits
)
NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
_DISK_FULL = "The disk is full"


def is_out_of_memory(error: BaseException) -> bool:
    """Whether the host or a device ran out of memory, in any framework's words."""
    described = f"{type(error).__name__} {error}"
    return isinstance(error, MemoryError) or any(sign in described for sign in _OUT_OF_MEMORY_SIGNS)


def is_disk_full(error: BaseException | str) -> bool:
    """Looks at the message too, since frameworks wrap the system's error in their own."""
    if isinstance(error, OSError) and error.errno in NO_ROOM:
        return True
    return any(sign in str(error) for sign in (_DISK_FULL, *map(os.strerror, NO_ROOM)))


def disk_full_reason(place: object) -> str:
    """The message for a full disk, which `is_disk_full` recognises."""
    return f"{_DISK_FULL}{f' at {place}' if place else ''}. Free some space, and run again."


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or lists the choices when none is near."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(word.lower(), by_lower_case, n=1)
    if nearest:
        return f"Did you mean '{by_lower_case[nearest[0]]}'?"
    return f"Choose from: {', '.join(sorted(by_lower_case.values()))}."
