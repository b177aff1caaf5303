"""Filters on stored results, spelled like overrides: model=resnet50 framework=lightning,keras.

`key!=value` leaves out what `key=value` would keep.
"""

from collections.abc import Sequence

from suite.core.errors import Refusal, suggestion
from suite.core.result import STATUSES, Result
from suite.core.warnings import WARNINGS
from suite.store.schema import FLAGS, PARAMETERS

Filters = dict[str, list[str]]  # a key that ends in ! leaves its values out
FILTER_KEYS = (*PARAMETERS, "experiment", "status", "run_id", "sweep_id", "warning")
_CHOICES = {
    "status": STATUSES,
    "warning": tuple(WARNINGS),
    **dict.fromkeys(FLAGS, ("true", "false")),
}


def parse_filters(words: Sequence[str]) -> Filters:
    """A result passes with any of a key's values, and must pass every key."""
    filters: Filters = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not equals or not value:
            raise Refusal(f"'{word}' is not a filter. Write key=value, as in model=resnet50.")
        if (name := key.removesuffix("!")) not in FILTER_KEYS and not name.startswith("tags."):
            raise Refusal(f"There is no filter '{key}'. {suggestion(name, FILTER_KEYS)}")
        if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
            values = [value[1:-1]]
        else:  # a comma may be a list's or, as in most system labels, the value's own
            values = list(dict.fromkeys([*value.split(","), value]))
        if choices := _CHOICES.get(name):
            values = value.strip("'\"").lower().split(",")
            if unknown := [each for each in values if each not in choices]:
                raise Refusal(
                    f"There is no {name} '{unknown[0]}'. {suggestion(unknown[0], choices)}"
                )
        filters.setdefault(key, []).extend(values)
    return filters


def _is_match(result: Result, key: str, wanted: str) -> bool:
    if key == "warning":
        return result.has_warning(wanted)
    if key.startswith("tags."):
        return result.tags.get(key.removeprefix("tags.")) == wanted
    actual = getattr(result, key)
    if key in ("run_id", "sweep_id"):
        return bool(wanted) and str(actual or "").startswith(wanted)
    try:
        return bool(actual == PARAMETERS.get(key, str)(wanted.lower() if key in FLAGS else wanted))
    except ValueError:
        return False


def matches(result: Result, filters: Filters) -> bool:
    """Whether the result passes every filter."""
    return all(
        any(_is_match(result, key.removesuffix("!"), v) for v in values) != key.endswith("!")
        for key, values in filters.items()
    )
