"""The columns of a vendor's table, and how a cell of each reads. A misfit is a ValueError."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from suite.importers.names import precision_in, precisions_in
from suite.tables.durations import SECONDS_PER_UNIT, parse_duration
from suite.tables.numbers import NUMERAL, is_missing, parse_number
from suite.tables.table import column_key
from suite.tables.units import DEVICE_WORDS, count_and_name, units_in, without_remarks

_COUNTED = r"(img|image|sample|tok|token|seq|sequence|sentence)s?"
# The first that fits a column's key decides. None: not read.
_ROLES: tuple[tuple[str | None, str], ...] = (
    ("setup", rf"{DEVICE_WORDS}_batch(_size)?_precision|^config(uration)?$"),
    ("scaling", r"^scaling|efficiency$"),
    (None, r"speed_?up|scaling|per_(watt|joule|dollar|usd|epoch|step)|infer|latency|memory"),
    (None, r"perplexity|loss|price|cost|(^|_)(m?s|secs?|seconds)_(per_)?(it|iter|step|batch)"),
    ("throughput", r"throughput|^speed|^[a-z]+_(per_)?(s|sec|second)$(?<!time_s)(?<!train_s)"),
    ("throughput", rf"{_COUNTED}_(per_)?(s|sec|second|min|minute|hour)(_|$)"),
    ("time", r"time_to_|^ttt|(^total_|train_|training_)time|^time(_(h|m|s)[a-z]{0,6})?$"),
    ("quality", r"accuracy|^quality|^top_?1|^f1|^bleu|^map$"),
    ("batch", r"batch(?!es)|^bs$"),
    ("variant", r"^(xla|amp|optimi[sz]er|dimension|resolution|epochs)$|accumulation|_version$(?<!framework_version)(?<!pu_version)"),
    ("variant", r"(seq|sequence|context)_len|(img|image|model)_size"),
    ("framework", r"^framework(?!_version)"),
    ("model", r"^(model|network|workload|topology)s?(_name)?$"),
    ("dataset", r"^data_?set$"),
    ("precision", r"^(precision|dtype|data_type)$"),
    ("grid", rf"^nodes_x_{DEVICE_WORDS}$"),
    ("per_node", rf"{DEVICE_WORDS}_(per_)?(node|server)$"),
    ("nodes", r"^(num_|number_of_|no_of_)?(nodes|servers)$"),
    ("system", r"^(dgx_)?(system|server|machine|instance)(_name|_type)?$"),
    ("device", rf"(^|_){DEVICE_WORDS}(_(count|name|type|model|version))?$|^(hw|hardware)$"),
)  # fmt: skip
_PHASE = re.compile(r"(?i)[,;/ ]*phase ?(\d)(?!\d)[:= ]*")
_MAX_CELL_CHARS = 500
_IMAGES = ("img", "imgs", "image", "ips", "fps")
_OUR_WORDS = {**dict.fromkeys(_IMAGES, "images"), "tok": "tokens", "token": "tokens"}

Values = dict[str, Any]


@dataclass(frozen=True)
class Rate:
    """A throughput in a cell."""

    value: float  # per second
    stated: float  # before the column's title scales it
    unit: str | None
    per_device: bool


@dataclass(frozen=True)
class Column:
    """A table's column. Its `role` says what it holds, and is None if it is not read."""

    role: str | None
    title: str
    precision: str | None = None  # the one to read, where a cell has a value for each

    def read(self, cell: str, decimal: str | None) -> Values:
        """The values in one cell, by name. `decimal` is as in `parse_number`."""
        if self.role is None or is_missing(cell):
            return {}
        if len(cell) > _MAX_CELL_CHARS:
            raise ValueError(f"the cell has over {_MAX_CELL_CHARS} characters")
        if self.role in _READERS:
            text = " ".join(without_remarks(cell).split())
            is_cased = self.role in ("device", "throughput")  # M is a million, and m a minute
            return _READERS[self.role](text if is_cased else text.lower(), self, decimal)
        if self.role == "variant":
            key = re.sub("^train_|.*(accumulation).*", r"\1", column_key(self.title))
            return {f"variant {key}": cell.lower()}
        if servers := self.role == "system" and re.fullmatch(r"([1-9]\d{0,4}) ?x ?(DGX.*)", cell):
            return {"servers": int(servers[1]), "system": servers[2]}
        return {self.role: cell}

    @property
    def is_per_device(self) -> bool:
        """Whether its title says that the figures are one device's."""
        return units_in(self.title).per_device or bool(re.search("(?i)local|micro", self.title))


@lru_cache(maxsize=4096)
def role_of(key: str) -> str | None:
    """What a column with this key holds; None if it is not read."""
    if not key[:1].isalpha():
        return None
    return next((role for role, pattern in _ROLES if re.search(pattern, key)), None)


def _positive(text: str, decimal: str | None) -> float:
    if not 0 < (value := parse_number(text, decimal)) < 1e15:
        raise ValueError(f"'{text}' is not a number above 0; write N/A where there is none")
    return value


def _whole(text: str, decimal: str | None) -> int:
    if not (value := _positive(text, decimal)).is_integer():
        raise ValueError(f"'{text}' is not a whole number")
    return int(value)


def _by_phase(text: str, read: Callable[[str], Any]) -> dict[int | None, Any]:
    before, *parts = _PHASE.split(text)
    if not parts:
        return {None: read(text)}
    phases = {int(phase): part for phase, part in zip(parts[::2], parts[1::2], strict=True)}
    if before or len(phases) < len(parts) / 2:
        raise ValueError(f"'{text}' does not give one figure to each phase")
    return {phase: read(part) for phase, part in phases.items() if not is_missing(part)}


def _throughput(text: str, column: Column, decimal: str | None) -> Values:
    title = units_in(column.title)

    def rate(part: str) -> Rate:
        found = re.fullmatch(rf"~? ?({NUMERAL})(.*)", part)
        cell = units_in(found[2] if found else "")
        if not found or cell.rest not in ("", cell.counted, "ips", "fps"):
            raise ValueError(f"'{part}' is not a throughput, such as 1690 images/sec")
        short = re.search(r"\b([if]ps\b|[gtp]flop)", title.rest)
        unit = cell.rest or title.counted or (short[0] if short else None)
        stated = _positive(found[1], decimal) * (cell.multiplier or 1)
        # A cell with a unit of its own is complete.
        scale = 1 if cell.multiplier or cell.rest else title.multiplier or 1
        value = stated * scale / (cell.period_s or title.period_s or 1)
        unit = None if unit in ("throughput", "speed") else unit
        per_device = cell.per_device or column.is_per_device
        return Rate(value, stated, unit and f"{_OUR_WORDS.get(unit, unit)}/s", per_device)

    return {"throughput": _by_phase(text, rate)}


def _time(text: str, column: Column, decimal: str | None) -> Values:
    units = [SECONDS_PER_UNIT.get(word) for word in column_key(column.title).split("_")]
    unit_s = next(filter(None, units), None)

    def seconds(part: str) -> float:
        if not 0 < (value := parse_duration(part.lstrip("~ "), unit_s, decimal)) < 1e10:
            raise ValueError(f"'{part}' is no time to train; write N/A where there is none")
        return value

    return {"time": _by_phase(text, seconds)}


def _quality(text: str, column: Column, decimal: str | None) -> Values:
    """Of a range, the lower end; of several scores, the first."""
    name = r"(?:f1|em|top-? ?[15]|m?ap|bleu|dice|auc|acc(?:uracy)?)"
    score = rf"(?:{name}[:= ]+)?({NUMERAL}) ?(%?)(?: \(?{name}\)?(?![:= ]*\d))?"
    others = rf"(?:(?: ?(?:[-~\u2013\u00b1/;]|\+/?-|to) ?|,? ){score}){{0,3}}"
    if not (found := re.fullmatch(score + others, text)):
        raise ValueError(f"'{text}' is not an accuracy")
    # No score is in the thousands, so a lone mark is a decimal one.
    digits = found[1].rstrip(",")
    value = parse_number(digits, "," if "," in digits and decimal != "." else ".")
    if value > 100:
        raise ValueError(f"'{text}' is not an accuracy from 0 to 1, or from 0 to 100")
    is_percent = value > 1 or found[2] or "%" in column.title
    quality = round(value / 100, 12) if is_percent else value
    return {"quality": quality, "published_quality": text if text != found[1] else None}


def _batch(text: str, column: Column, decimal: str | None) -> Values:
    """One size, a product such as 8x128, or a size for each phase or precision."""
    if product := re.fullmatch(r"(\d{1,6}) ?[x\u00d7*] ?(\d{1,6})", text):
        return {"batch": {None: _whole(product[1], decimal) * _whole(product[2], decimal)}}
    sizes = re.findall(r"(?<![a-z\d.])\d{1,9}(?![\d.])", text)
    precisions = precisions_in(text) or precisions_in(column.title)
    if len(sizes) == len(precisions) > 1:
        by_precision = dict(zip(precisions, sizes, strict=True))
        by_precision.setdefault("mixed", by_precision.get("fp16", ""))
        size = by_precision.get(column.precision or "")
        return {"batch": {None: _whole(size, decimal)}} if size else {}
    try:
        return {"batch": _by_phase(text, lambda part: _whole(part, decimal))}
    except ValueError:
        # A list whose order nothing states, or 64k, which may be 64,000 or 65,536.
        if re.fullmatch(r"\d+ ?k|\d+( ?\(\w+\))? ?(,|/|and|x) ?\d.*", text):
            return {}
        raise


def _device(text: str, column: Column, decimal: str | None) -> Values:
    count, name = count_and_name(text)
    if re.search(r"#|num|count|s$", column.title.lower()) and not re.search(r"\d", text):
        raise ValueError(f"'{text}' is not a number of devices")
    return {"devices": count and _whole(count, decimal), "device_name": name}


def _grid(text: str, column: Column, decimal: str | None) -> Values:
    nodes, _, each = text.replace("\u00d7", "x").partition("x")
    return {"nodes": _whole(nodes, decimal), "per_node": _whole(each, decimal)}


def _setup(text: str, column: Column, decimal: str | None) -> Values:
    """Such as '8-cards, BS=256, bf16'."""
    values: Values = {"precision": precision_in(text)}
    if count := re.search(rf"(\d+)[- ]?{DEVICE_WORDS}", text):
        values["devices"] = _whole(count[1], decimal)
    if batch := re.search(r"(?:bs|batch(?: size)?)[:= ]*(\d+)", text):
        values["batch"] = {None: _whole(batch[1], decimal)}
    return values


_READERS: dict[str, Callable[[str, Column, str | None], Values]] = {
    "throughput": _throughput,
    "time": _time,
    "quality": _quality,
    "batch": _batch,
    "device": _device,
    "setup": _setup,
    "grid": _grid,
    "per_node": lambda text, _, decimal: {"per_node": _whole(text, decimal)},
    "nodes": lambda text, _, decimal: {"nodes": _whole(text, decimal)},
    "scaling": lambda text, _, decimal: {"scaling": _positive(text.rstrip("% x"), decimal)},
}
