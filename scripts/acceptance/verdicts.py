"""The ways in which a case can end."""

PASSED, FAILED, MISSED, SKIPPED = "pass", "FAIL", "MISSED", "skipped"
UNSURE, NOT_RUN = "UNSURE", "not run"


class Verdict(Exception):
    """Ends a case without a pass. The message goes into the table."""

    state = FAILED


class Failed(Verdict):
    """The product crashed, hung or gave a wrong answer."""


class Hung(Failed):
    """A command was still running at its deadline."""


class Missed(Verdict):
    """The product worked, but a figure fell short of its goal."""

    state = MISSED


class Skipped(Verdict):
    """The case does not apply to this machine."""

    state = SKIPPED


class Unsure(Verdict):
    """Something disturbed the measurement, so it shows nothing either way."""

    state = UNSURE


def require(condition: object, problem: str) -> None:
    """Fails the case with `problem` unless `condition` holds."""
    if not condition:
        raise Failed(problem)
