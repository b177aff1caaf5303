"""Numbers as spreadsheets and people write them. Errors are ValueErrors that say what is wrong."""

import math
import re
from collections.abc import Iterable

_MISSING = {"", "?", "n/a", "n.a.", "na", "#n/a", "nan", "none", "null", "unknown", "tbd", "\\n"}
_MISSING |= {"oom"}  # out of memory
# Digits with their marks, for patterns that find a number inside a longer cell.
NUMERAL = r"(?:\d(?:[\d.,]|['\u2019\u00a0\u202f ](?=\d{3}(?!\d)))*+|[.,]\d++)(?:[eE][-+]?\d++)?"
_GROUPING = re.compile(r"['\u2019\u00a0\u202f ]")
_WITH_UNIT = re.compile(rf"[-+$\u20ac\u00a3 ]*({NUMERAL})(?:\D*)")
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
# By decimal mark. Digits before an exponent are never grouped, so 1,234E+05 is 123400.
_SHAPES = {
    ".": re.compile(r"\d*(\.\d*)?([eE][-+]?\d+)?|[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d*)?"),
    ",": re.compile(r"\d*(,\d+)?([eE][-+]?\d+)?|[1-9]\d{0,2}(\.\d{3})+(,\d+)?"),
}
_MAX_CHARS = 60


def is_missing(text: str) -> bool:
    """Whether a cell says that there is no value. Accountants write that as `$-`."""
    return text.strip(" -\u2013\u2014<>$\u20ac\u00a3").lower() in _MISSING


def _possible_marks(digits: str) -> list[str]:
    return [mark for mark, shape in _SHAPES.items() if shape.fullmatch(digits)]


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that these cells prove: 1,5 and 1.234.567 prove a comma, 1,234 nothing."""
    proven = set()
    for cell in cells:
        if len(cell) <= _MAX_CHARS and (found := _WITH_UNIT.fullmatch(cell)):
            marks = _possible_marks(_GROUPING.sub("", found[1]))
            if len(marks) == 1:
                proven.add(marks[0])
    return proven


def parse_number(text: str, decimal: str | None = ".") -> float:
    """Reads a number with either decimal mark.

    `decimal` settles only what could be read either way, such as 1,234. None refuses such text.
    """
    signed = text.strip().replace("\u2212", "-")
    digits = signed[1:] if signed[:1] in ("-", "+") else signed
    if len(digits) > _MAX_CHARS or not re.fullmatch(NUMERAL, digits):
        raise ValueError(f"'{text[:_MAX_CHARS]}' is not a number")
    digits = _GROUPING.sub("", digits)
    if not (marks := _possible_marks(digits)):
        raise ValueError(f"'{text}' is not a number")
    mark = marks[0]
    if _EITHER_WAY.fullmatch(digits):
        if decimal is None:
            whole, part = digits[:-4], digits[-3:]
            raise ValueError(
                f"'{text}' could be {whole}{part} or a little over {whole}; write "
                f"{whole}{part} or {digits}0"
            )
        mark = decimal
    value = float(digits.replace("," if mark == "." else ".", "").replace(",", "."))
    if not math.isfinite(value):
        raise ValueError(f"'{text}' is too large a number")
    return -value if signed.startswith("-") else value
