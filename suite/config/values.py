"""The types of config values, and the step from pydantic's errors to our refusals.

A validator's ValueError finishes the sentence that starts with `key=value`.
"""

import math
import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, TypeAdapter, model_validator
from pydantic_core import PydanticCustomError, ValidationError, core_schema

from suite.core.errors import Refusal, suggestion

MAX_SECONDS = 366 * 86400
_SECONDS_PER_UNIT = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
UNSET: Any = None  # the default of a key that may be left out, but may not be null


@dataclass(frozen=True)
class Must:
    """Annotates a type with pydantic's limits for it, and with the words for any wrong value."""

    be: str
    limits: tuple[tuple[str, Any], ...] = ()

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        schema = handler(source) | dict(self.limits)
        return core_schema.custom_error_schema(
            schema, "must", custom_error_message=f"must be {self.be}"
        )


def _strictly(be: str, **limits: Any) -> Must:
    return Must(be, (("strict", True), *limits.items()))


def whole(minimum: float = 1, maximum: float = 2**31 - 1) -> Must:
    """For an int within these limits, both included."""
    low, high = math.ceil(minimum), math.floor(maximum)
    return _strictly(f"a whole number from {low} to {high:,}", ge=low, le=high)


def number(minimum: float = 0, maximum: float = math.inf) -> Must:
    """For a finite float within these limits, both included. A whole number becomes a float."""
    bounds = (
        f"of at least {minimum:g}" if maximum == math.inf else f"from {minimum:g} to {maximum:g}"
    )
    be = "a number" if (minimum, maximum) == (-math.inf, math.inf) else f"a number {bounds}"
    return _strictly(be, ge=minimum, le=maximum, allow_inf_nan=False)


def positive(maximum: float = math.inf) -> Must:
    """Like `number`, without zero."""
    bounds = "" if maximum == math.inf else f" from 0 to {maximum:g}, and"
    return _strictly(f"a number{bounds} above zero", gt=0, le=maximum, allow_inf_nan=False)


def _plain(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("may hold only finite numbers")
    if isinstance(value, dict) and not all(isinstance(name, str) for name in value):
        raise ValueError("must hold named values, as in {name: value}")
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _plain(item)
    return value


def _text(value: Any, most: int = 250) -> Any:
    is_scalar = isinstance(_plain(value), str | int | float)
    text = str(value)
    if not (is_scalar and 0 < len(text.strip()) <= most) or re.search("[\0\ud800-\udfff]", text):
        raise ValueError(f"must be text of 1 to {most} characters")
    return value


def _name(value: Any) -> Any:
    if not isinstance(value, str) or not re.fullmatch(r"\w[\w.-]{0,99}", value):
        raise ValueError("must be a name of letters, digits, - and _")
    return value


def _absolute(value: Any) -> str:
    path = os.path.realpath(os.path.expanduser(str(value)))
    if any(len(os.fsencode(part)) > 255 for part in path.split(os.sep)):
        raise ValueError("has a part that is too long for a file's name")
    return path


def import_path(written: str) -> str:
    """Spells `module.name` and `folder/file.py:name` as `module:name`."""
    module, _, attribute = written.rpartition(":" if ":" in written else ".")
    return f"{module.removeprefix('./').removesuffix('.py').replace('/', '.')}:{attribute}"


def _importable(value: Any) -> Any:
    path = import_path(value) if isinstance(value, str) and len(value) < 250 else ""
    if not all(map(str.isidentifier, path.replace(":", ".", 1).split("."))) or path[-3:] == ":py":
        raise ValueError("is not an import path. Write MODULE:NAME, as in nets:MyNet")
    return value


def _seconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    part = r"\s*(\d+(?:\.\d+)?)\s*(min|[smhd])"
    if len(value) > 50 or not re.fullmatch(f"(?:{part})+", value.lower()):
        raise ValueError("is not a time. Write seconds, or 90s, 20m or 1h30m")
    return sum(float(n) * _SECONDS_PER_UNIT[unit] for n, unit in re.findall(part, value.lower()))


Whole = Annotated[int, whole()]
Natural = Annotated[int, whole(0)]
Number = Annotated[float, number()]
Positive = Annotated[float, positive()]
Share = Annotated[float, number(0, 1)]
Flag = Annotated[bool, _strictly("true or false")]
FlagOrAuto = Annotated[Literal["auto"] | Flag, Must("true or false, or 'auto'")]
_DURATION = _strictly("a time above zero, and of at most a year", gt=0, le=MAX_SECONDS)
Seconds = Annotated[float, _DURATION, BeforeValidator(_seconds)]
Name = Annotated[str, BeforeValidator(_name)]
String = Annotated[str, _strictly("text, in quotes if need be"), AfterValidator(_text)]
Label = Annotated[Any, AfterValidator(_text), AfterValidator(lambda value: str(value))]
# The next three keep a value as it was written, because digests of stored trials cover it.
Text = Annotated[Any, AfterValidator(lambda value: _text(value, 4096))]
ImportPath = Annotated[str, BeforeValidator(_importable)]
Anything = Annotated[Any, AfterValidator(_plain)]  # that a JSON file can hold
AbsolutePath = Annotated[Text, AfterValidator(_absolute)]
Free = dict[str, Anything]  # a table whose keys are not ours to know
ONE_OR_MORE = BeforeValidator(lambda value: value if isinstance(value, list) else [value])


class Table(BaseModel, defer_build=True):
    """A table of the config. It takes only its fields as keys, unless it sets `extra`."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_other_keys(cls, values: Any) -> Any:
        known = cls.__pydantic_fields__
        is_closed = isinstance(values, dict) and "extra" not in cls.model_config
        if is_closed and not values.keys() <= known.keys():
            raise PydanticCustomError("keys", "", {"given": list(values), "known": list(known)})
        return values

    @classmethod
    def of(cls, values: Any, key: str = "") -> Self:
        """Validates `values`, which are found under `key` in the config."""
        table: Self = validated(cls, values, key)
        return table

    def stated(self) -> dict[str, Any]:
        """The keys that were given, with their values."""
        return self.model_dump(exclude_unset=True)


def refuse_unknown_keys(prefix: str, given: Iterable[str], known: Collection[str]) -> None:
    """Refuses the first of `given` that is not known, and offers the nearest key."""
    for key in given:
        if key not in known:
            offer = suggestion(f"{prefix}{key}", [f"{prefix}{each}" for each in known])
            raise Refusal(f"There is no key '{prefix}{key}'. {offer}")


def refuse_other_choice(key: str, value: Any, choices: Collection[str]) -> None:
    """Refuses a value that is none of `choices`, and offers the nearest."""
    if not isinstance(value, str) or value not in choices:
        raise Refusal(f"{key}={value} is not valid. {suggestion(str(value), choices)}")


_adapter = cache(TypeAdapter)
_SHAPES = {
    "list_type": "must be a list, in square brackets",
    **dict.fromkeys(("dict_type", "model_type"), "must hold named values, as in {name: value}"),
}


def validated(kind: Any, value: Any, key: str = "") -> Any:
    """`value` as the type `kind`. Its first fault is refused, by its whole key."""
    try:
        return _adapter(kind).validate_python(value)
    except ValidationError as error:
        fault = error.errors()[0]
    inner = (part for part in fault["loc"] if isinstance(part, str) and part != "[key]")
    key, context = ".".join(filter(None, (key, *inner))), fault.get("ctx", {})
    if fault["type"] == "missing":
        raise Refusal(f"The configuration lacks the key '{key}'. Add it.")
    if fault["type"] == "keys":
        refuse_unknown_keys(key and f"{key}.", context["given"], context["known"])
    if fault["type"] == "literal_error":
        refuse_other_choice(key, fault["input"], re.findall("'(.*?)'", context["expected"]))
    problem = _SHAPES.get(fault["type"]) or context.get("error") or fault["msg"]
    raise Refusal(f"{key}={str(fault['input'])[:200]} {str(problem).removeprefix('Input ')}.")
