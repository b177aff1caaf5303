"""A price file in YAML or CSV. Both become rows that know their line, and are checked alike."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml

from suite.core.errors import Refusal, suggestion
from suite.core.money import USD, public_name
from suite.cost.assumptions import ASSUMPTIONS, Stated
from suite.cost.prices import Quote
from suite.cost.values import read_date, read_figure
from suite.tables.read import find_tables
from suite.tables.table import MAX_CELL_CHARS, Row, Table, column_key
from suite.tables.text import as_typed, read_text

PRICE_FORMAT = 1
MAX_FILE_MB = 1
MAX_QUOTES = 10_000
_MAX_NESTING = 10
_NAMES = ("system", "device", "hw")
_PRICES = ("usd_per_hour", "spot_usd_per_hour", "machine_usd", "card_usd", "host_usd")
_FIGURES = (*_PRICES, "billing_minimum_s", "busy_kw", "idle_kw", "host_kw")
COLUMNS = (*_NAMES, "devices", *_FIGURES, "currency", "date", "source")
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def read_price_file(
    path: Path, *, is_default: bool = False
) -> tuple[list[Quote], dict[str, Stated]]:
    """Its quotes and its assumptions."""
    text = read_text(path, MAX_FILE_MB)
    is_yaml = path.suffix.lower() in (".yaml", ".yml", ".json")
    rows, assumptions = _from_yaml(path, text) if is_yaml else (_from_table(path, text), {})
    if not rows and not assumptions:
        raise Refusal(f"{path} holds no quotes. Add one, such as hw a100 with usd_per_hour 1.50.")
    _check_count(path, len(rows))
    return [_quote(row, is_default) for row in rows], assumptions


def _check_count(path: Path, quotes: int) -> None:
    if quotes > MAX_QUOTES:
        raise Refusal(f"{path} has over {MAX_QUOTES:,} quotes, a price file's limit. Split it.")


def _quote(row: Row, is_default: bool) -> Quote:
    values: dict[str, Any] = {name: row.text(name) for name in _NAMES}
    if not any(values.values()):
        raise row.refusal("the quote names no system, device or hw. Give one.")
    if (row.text("currency") or "USD").upper() not in ("USD", "$", "US$"):
        raise row.refusal(f"prices must be in US dollars, not {row.text('currency')}. Convert it.")
    for name in _FIGURES:
        if text := row.text(name):
            decimal = row.table.decimal(text, row.table.index(name))
            where = f"{row.where}, {name}"
            key = name.replace("usd", "cost")
            values[key] = read_figure(key.removeprefix("spot_"), text, where, decimal)
    if len(values) == len(_NAMES):
        raise row.refusal(f"the quote has no price. Give one of {', '.join(_PRICES)}.")
    if (devices := row.count("devices")) == 0:
        raise row.refusal("a quote covers one device or more, not 0.")
    date = row.text("date")
    return Quote(
        **values,
        devices=devices,
        date=read_date(date) if date else None,
        source=row.text("source") or row.table.path.name,
        is_default=is_default,
    )


def _from_table(path: Path, text: str) -> list[Row]:
    tables = find_tables(
        path, text, lambda keys: bool({*keys} & {*_NAMES} and {*keys} & {*_FIGURES})
    )
    if not tables:
        raise Refusal(
            f"{path} has no header row of a price table. It needs one of the columns "
            f"{', '.join(_NAMES)}, and one of {', '.join(_PRICES)}."
        )
    for table in tables:
        # Other columns are the user's own notes, but a misspelt one would drop a figure unseen.
        absent = [name for name in COLUMNS if name not in table.columns]
        for column in (column for column in table.columns if column not in COLUMNS):
            if near := get_close_matches(column, absent, 1, 0.8):
                raise Refusal(
                    f"{path}, line {table.line}: there is no column '{column}'. Did you mean "
                    f"'{near[0]}'?"
                )
    return [row for table in tables for row in table.rows]


def _from_yaml(path: Path, text: str) -> tuple[list[Row], dict[str, Stated]]:
    if (root := _compose(path, as_typed(text))) is None:
        return [], {}
    is_bare_list = isinstance(root, yaml.SequenceNode)
    keys = ("format", "quotes", "assumptions")
    parts = {"quotes": root} if is_bare_list else _mapping(path, root, keys)
    if "format" in parts and _scalar(path, parts["format"]) != str(PRICE_FORMAT):
        raise Refusal(
            f"{_where(path, parts['format'])}: this release reads format {PRICE_FORMAT}. Upgrade suite."
        )
    assumptions = {}
    if "assumptions" in parts:
        names = {public_name(name, USD): name for name in ASSUMPTIONS}
        for key, node in _mapping(path, parts["assumptions"], tuple(names)).items():
            value = read_figure(names[key], _scalar(path, node), _where(path, node))
            assumptions[names[key]] = Stated(value, None if key in ASSUMPTIONS else USD)
    rows = []
    if "quotes" in parts and not isinstance(parts["quotes"], yaml.SequenceNode):
        raise Refusal(f"{_where(path, parts['quotes'])}: quotes must be a list; start each with -.")
    nodes = parts["quotes"].value if "quotes" in parts else []
    _check_count(path, len(nodes))  # an alias is three bytes, and is read each time
    for node in nodes:
        cells = {key: _scalar(path, cell) for key, cell in _mapping(path, node, COLUMNS).items()}
        line = node.start_mark.line + 1
        rows.append(Row(Table(path, line, list(cells), ","), line, list(cells.values())))
    return rows, assumptions


def _compose(path: Path, text: str) -> Any:
    """Nodes, not objects: they know their lines, and no tag can build anything."""
    try:
        depth = 0
        for event in yaml.parse(text, _LOADER):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > _MAX_NESTING:
                raise Refusal(f"{_where(path, event)}: nested too deeply for a price file.")
        return yaml.compose(text, _LOADER)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise Refusal(f"{place}: not valid YAML ({problem}). Check indents and quotes.") from None


def _where(path: Path, node: Any) -> str:
    return f"{path}, line {node.start_mark.line + 1}"


def _scalar(path: Path, node: Any) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise Refusal(f"{_where(path, node)}: give a single value here.")
    if len(node.value) > MAX_CELL_CHARS:
        raise Refusal(f"{_where(path, node)}: over {MAX_CELL_CHARS:,} characters. Shorten it.")
    return "" if node.tag.endswith(":null") else str(node.value).strip()


def _mapping(path: Path, node: Any, keys: tuple[str, ...], depth: int = 0) -> dict[str, Any]:
    """Keys with no value are left out. `<<: *name` gives the values that the node lacks."""
    if not isinstance(node, yaml.MappingNode):
        raise Refusal(f"{_where(path, node)}: expected keys such as {', '.join(keys[:3])}.")
    if depth > _MAX_NESTING:
        raise Refusal(f"{_where(path, node)}: merged with << too deeply, or into itself.")
    found = {}
    for key_node, value in node.value:
        text, where = _scalar(path, key_node), _where(path, key_node)
        if (key := text if text == "<<" else column_key(text)) not in (*keys, "<<"):
            raise Refusal(f"{where}: there is no key '{key[:60]}'. {suggestion(key[:60], keys)}")
        if key in found:
            raise Refusal(f"{where}: '{key}' is given twice. Remove one.")
        found[key] = value
    if merged := found.pop("<<", None):
        found = _mapping(path, merged, keys, depth + 1) | found
    return {key: value for key, value in found.items() if not value.tag.endswith(":null")}
