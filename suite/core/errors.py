"""Errors that the user can act on. Their messages name the cause and the way out."""

from collections.abc import Iterable
from difflib import get_close_matches


class Refusal(Exception):
    """A request that cannot be served. Shown without a traceback; exit status 2."""


class Unsupported(Refusal):
    """The device, precision or framework is not there. In a sweep it spoils only its own cell."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or lists the choices when none is near."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(word.lower(), by_lower_case, n=1)
    if nearest:
        return f"Did you mean '{by_lower_case[nearest[0]]}'?"
    return f"Choose from: {', '.join(sorted(by_lower_case.values()))}."
