"""What a vendor's table as a whole holds: training or inference, and how many results in a row."""

import re
from dataclasses import replace

from suite.importers.names import device_in, precision_in
from suite.importers.vendor_cells import Column, role_of
from suite.tables.table import Table
from suite.tables.units import units_in

# What a figure's title may add to its precision, as in 'FP32 + XLA' or 'FP16 (bs=200)'.
OPTION = re.compile(r"(?:(?<=\+)|(?<=\+ ))[a-z]+|bs=\d+")
_INFERENCE = re.compile(r"(?<![a-z])(infer|serving|evaluation (performance|speed|throughput))")
_RESULTS = ("throughput", "time")


def is_inference(table: Table) -> bool:
    """The nearest heading that says which decides. Without one, a column of latency does."""
    for heading in map(str.lower, (*reversed(table.headings), table.path.stem)):
        if bool(_INFERENCE.search(heading)) != ("train" in heading):
            return "train" not in heading
    titles = " ".join(table.columns)
    return "latency" in titles and "train" not in titles


def cases_of(table: Table) -> list[list[Column]]:
    """The columns, once for each precision or device that has its own. The others' are not read."""
    columns = [Column(_role(table, index), title) for index, title in enumerate(table.header)]
    results = [column for column in columns if column.role in _RESULTS]
    roles = [column.role for column in results]
    precisions = {precision_in(column.title) for column in results} - {None}
    if len(set(roles)) == len(roles) and len(precisions) < 2:
        return [_case(table, columns, results)]
    groups: dict[frozenset[str], list[Column]] = {}
    for column in results:
        groups.setdefault(_tags(column), []).append(column)
    return [_case(table, columns, group) for group in groups.values()]


def _role(table: Table, index: int) -> str | None:
    if (role := role_of(table.columns[index])) != "device":
        return role
    if units_in(table.header[index]).per_device:  # some figure for each GPU, and no count of them
        return None
    # A count that stays the same while the nodes grow is that of one node.
    nodes = [i for i, key in enumerate(table.columns) if role_of(key) == "nodes"]
    counts, *node_counts = ({row.cells[i] for row in table.rows} for i in (index, *nodes))
    is_fixed = len(counts) == 1 and min(counts).isdecimal()
    return "per_node" if is_fixed and any(len(each) > 1 for each in node_counts) else role


def _tags(column: Column) -> frozenset[str]:
    title = column.title.lower()
    return frozenset(filter(None, (precision_in(title), device_in(title), *OPTION.findall(title))))


def _case(table: Table, columns: list[Column], results: list[Column]) -> list[Column]:
    tags = {tag for column in results for tag in _tags(column)}
    tags |= {"fp16"} if "mixed" in tags else set()
    chosen = [c for c in columns if c in results or c.role not in (*_RESULTS, "quality", "batch")]
    for role in (*_RESULTS, "model"):
        if len(titles := [column.title for column in chosen if column.role == role]) > 1:
            raise table.refusal(
                f"'{titles[0]}' and '{titles[1]}' both give the {role}. Keep one, or name the "
                "precision or the device of each."
            )
    for role in ("quality", "batch"):
        fitting = [c for c in columns if c.role == role and (_tags(c) <= tags or not tags)]
        fitting.sort(key=lambda c: not re.search("(?i)global|accumulated", c.title))
        chosen += fitting[:1]
    precision = precision_in(" ".join(column.title for column in results))
    return [
        replace(column, role=column.role if column in chosen else None, precision=precision)
        for column in columns
    ]
