"""A price file: YAML, or a table in CSV, Markdown or Excel. All become rows that know their line."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml

from suite.core.errors import Refusal, suggestion
from suite.core.money import USD, public_name
from suite.core.text import some
from suite.cost import price_catalog
from suite.cost.assumptions import ASSUMPTIONS, Stated
from suite.cost.price_columns import FIELDS, FIGURES, NAMES, PRICE, columns_of, is_header, our_name
from suite.cost.price_rows import quotes_in
from suite.cost.prices import Quote
from suite.cost.values import read_figure
from suite.tables import workbook
from suite.tables.currencies import currency_in
from suite.tables.read import find_tables
from suite.tables.table import MAX_CELL_CHARS, Row, Table, column_key, columns_note
from suite.tables.text import as_typed, note_once, read_text

PRICE_FORMAT = 1
MAX_FILE_MB = 1  # but a cloud's catalog may be as large as any table
MAX_QUOTES = 10_000
_MAX_NESTING = 10
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_PRICES = "usd_per_hour, machine_usd or card_usd, in any currency"


def read_price_file(
    path: Path, *, is_default: bool = False
) -> tuple[list[Quote], dict[str, Stated]]:
    """Its quotes and its assumptions."""
    if path.suffix.lower() not in (".yaml", ".yml", ".json"):
        return _from_tables(path), {}
    rows, assumptions = _from_yaml(path, read_text(path, MAX_FILE_MB))
    if not rows and not assumptions:
        raise Refusal(f"{path} holds no quotes. Add one, such as hw a100 with usd_per_hour 1.50.")
    quotes = []
    for row in rows:
        if not (found := quotes_in(row, columns_of(row.table), is_default)):
            raise row.refusal(f"the quote has no price. Give {_PRICES}.")
        quotes += found
    return quotes, assumptions


def _check_count(path: Path, quotes: int) -> None:
    if quotes > MAX_QUOTES:
        raise Refusal(f"{path} has over {MAX_QUOTES:,} quotes, a price file's limit. Split it.")


def _from_tables(path: Path) -> list[Quote]:
    is_workbook = path.suffix.lower() in workbook.SUFFIXES
    tables: list[Table] = []
    texts = workbook.read_sheets(path) if is_workbook else {path: read_text(path)}
    for name, text in texts.items():
        if price_catalog.is_catalog(text):
            return price_catalog.read_catalog(name, text)
        if len(text) > MAX_FILE_MB * 2**20:
            raise Refusal(
                f"{path} is larger than {MAX_FILE_MB} MB, the limit for quotes. Split it."
            )
        tables += find_tables(name, text, is_header)
    if not tables:
        raise Refusal(
            f"{path} has no header row of a price table. It needs one of the columns "
            f"{', '.join(NAMES)}, and {_PRICES}."
        )
    _check_count(path, sum(len(table.rows) for table in tables))
    if not (quotes := [quote for table in tables for quote in _quotes(table)]):
        line = tables[0].rows[0].line if tables[0].rows else tables[0].line
        raise Refusal(
            f"{tables[0].path}, line {line}: there is no price here or below. Give {_PRICES}."
        )
    return quotes


def _quotes(table: Table) -> list[Quote]:
    columns = columns_of(table)
    labels = min((i for i, field in columns.items() if field in (*FIGURES, PRICE)), default=0)
    names = [index for index, field in columns.items() if field in NAMES]
    quotes, unpriced = [], list(table.prose_lines)
    for above, row in zip([None, *table.rows], table.rows, strict=False):
        if above and not any(row.cells[index] for index in names):
            row.fill_merged(above, labels)
        quotes += (found := quotes_in(row, columns))
        unpriced += [row.line] * (not found)
    if any(our_name(title) not in FIELDS for title in table.header):
        note_once(columns_note([table], [table.header[index] for index in columns]))
    if unpriced and quotes:
        lines = some([str(line) for line in sorted(unpriced)])
        note_once(f"{table.path.name}, line {lines}: no price, so passed over.")
    return quotes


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
        for key, node in _mapping(path, parts["assumptions"], ASSUMPTIONS).items():
            name, cell = our_name(key), _scalar(path, node)
            is_money = ASSUMPTIONS[name].unit == "money"
            code = currency_in(f"{key.replace('_', ' ')} {cell}") if is_money else None
            decimal = None if "," in cell and name.endswith(("hour", "kwh", "kw")) else "."
            value = read_figure(name, cell, _where(path, node), decimal, code or USD)
            assumptions[name] = Stated(value, code)
    rows = []
    if "quotes" in parts and not isinstance(parts["quotes"], yaml.SequenceNode):
        raise Refusal(f"{_where(path, parts['quotes'])}: quotes must be a list; start each with -.")
    nodes = parts["quotes"].value if "quotes" in parts else []
    _check_count(path, len(nodes))  # an alias is three bytes, and is read each time
    for node in nodes:
        cells = {key: _scalar(path, cell) for key, cell in _mapping(path, node, FIELDS).items()}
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


def _mapping(path: Path, node: Any, keys: Collection[str], depth: int = 0) -> dict[str, Any]:
    """Keys with no value are left out. `<<: *name` gives the values that the node lacks."""
    shown = [public_name(key, USD) for key in keys]
    if not isinstance(node, yaml.MappingNode):
        raise Refusal(f"{_where(path, node)}: expected keys such as {', '.join(shown[:3])}.")
    if depth > _MAX_NESTING:
        raise Refusal(f"{_where(path, node)}: merged with << too deeply, or into itself.")
    found = {}
    for key_node, value in node.value:
        text, where = _scalar(path, key_node), _where(path, key_node)
        key = text if text == "<<" else column_key(text)
        if key != "<<" and our_name(key) not in keys:
            raise Refusal(f"{where}: there is no key '{key[:60]}'. {suggestion(key[:60], shown)}")
        if key in found:
            raise Refusal(f"{where}: '{key}' is given twice. Remove one.")
        found[key] = value
    if merged := found.pop("<<", None):
        found = _mapping(path, merged, keys, depth + 1) | found
    return {key: value for key, value in found.items() if not value.tag.endswith(":null")}
