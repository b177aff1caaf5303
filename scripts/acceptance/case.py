"""One line of the table."""

from collections.abc import Callable
from dataclasses import dataclass

from acceptance.bench import Bench


@dataclass(frozen=True)
class Case:
    """`check` returns what it saw if the case passes, and otherwise raises a `Verdict`."""

    name: str
    limit_s: float  # on a GPU, after which its command counts as hung
    check: Callable[[Bench], str]
