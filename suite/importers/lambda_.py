"""Lambda's GPU benchmark CSVs: a row per system, a column of throughputs per model."""

import re
from pathlib import Path

from suite.core.errors import Refusal
from suite.importers.names import device_in, precision_in
from suite.importers.published import MAX_RESULTS, PublishedResult, published
from suite.tables.read import find_tables
from suite.tables.table import Row, Table
from suite.tables.text import read_text

_FACTS = ("name_gpu", "num_gpu", "watt", "price", "")
# What each model's script in NVIDIA's DeepLearningExamples counts, as its log or README says.
_UNITS = {
    **dict.fromkeys(("ssd", "resnet50", "maskrcnn"), "images/s"),
    **dict.fromkeys(("bert_base_squad", "bert_large_squad"), "sequences/s"),
    **dict.fromkeys(("gnmt", "transformerxlbase", "transformerxllarge"), "tokens/s"),
    **{"ncf": "samples/s", "tacotron2": "mel frames/s", "waveglow": "audio samples/s"},
}


def is_header(columns: list[str]) -> bool:
    """Whether these column keys start one of Lambda's tables."""
    is_unnamed = columns[0] in ("", "unnamed_0") and len(_UNITS.keys() & columns) > 1
    return "name_gpu" in columns or is_unnamed


def holds_batch_sizes(path: Path) -> bool:
    """Only its name tells such a file from a file of throughputs."""
    return bool(re.search(r"(?<![a-z])(bs|batch)(?![a-z])", path.stem, re.IGNORECASE))


def read_table(table: Table) -> list[PublishedResult]:
    """A result for each throughput, with its batch size if that file lies beside this one."""
    path = table.path
    models = [name for name in table.columns if _is_model(name, table)]
    if len(models) * len(table.rows) > MAX_RESULTS:
        raise Refusal(f"{path} has over {MAX_RESULTS:,} figures, the limit of an import. Split it.")
    figures = [{model: row.number(model) for model in models} for row in table.rows]
    _refuse_batch_sizes(path, [value for row in figures for value in row.values() if value])
    batch_rows = _batch_rows(path)
    findings, blanks = [], 0
    for row, throughputs in zip(table.rows, figures, strict=True):
        # Lambda writes 0 or -1 where a benchmark gave no result.
        ran = {model: value for model, value in throughputs.items() if value and value != -1}
        blanks += len(throughputs) - len(ran)
        findings += [_finding(row, model, ran, batch_rows.get(_label(row))) for model in ran]
    if not findings:
        raise Refusal(f"{path}, line {table.line}: no row gives a throughput.")
    if blanks:
        findings[0].notes.append(f"{path.name}: cells without a result, left out: {blanks}.")
    return findings


def _is_model(column: str, table: Table) -> bool:
    """A column of remarks, which users add, is none."""
    if column in (*_FACTS, "unnamed_0"):
        return False
    return column in _UNITS or any((row.text(column) or "")[:1].isdigit() for row in table.rows)


def _label(row: Row) -> str:
    if not (label := row.text("name_gpu" if "name_gpu" in row.table.columns else 0)):
        raise row.refusal("the row names no system.")
    return label


def _refuse_batch_sizes(path: Path, values: list[float]) -> None:
    looks_like = len(values) >= 20 and sum(value % 2 == 0 for value in values) > 0.95 * len(values)
    if holds_batch_sizes(path) or (looks_like and "throughput" not in path.name.lower()):
        raise Refusal(
            f"{path} seems to hold Lambda's batch sizes, which are no results. Import the file "
            "with 'throughput' in its name; the one with 'bs' in that place is read along with it."
        )


def _batch_rows(path: Path) -> dict[str, Row]:
    beside = path.with_name(path.name.replace("throughput", "bs"))
    if beside == path or not beside.is_file():
        return {}
    tables = find_tables(beside, read_text(beside), is_header)
    return {_label(row): row for table in tables for row in table.rows}


def _devices(row: Row, label: str) -> int | None:
    if (stated := row.count("num_gpu")) == 0:
        raise row.refusal("num_gpu is 0.")
    # In LambdaOD_8x_Texas_2xH100, the instance has eight GPUs and the run used two.
    counts = re.findall(r"(?<![a-z\d])([1-9]\d{0,3})x ?(?=[a-z\d])", label, re.IGNORECASE)
    return stated or (int(counts[-1]) if counts else None)


def _finding(
    row: Row, model: str, throughputs: dict[str, float], batch: Row | None
) -> PublishedResult:
    label, path = _label(row), row.table.path
    if throughputs[model] < 0:
        raise row.refusal(f"the throughput of {model} is negative.")
    is_second_series = label.endswith(("_v2", "_v2_bk")) or "-v2-" in path.name
    result = published(
        "Lambda",
        path.name,
        name=f"{model} {label}",
        model="mask_rcnn" if model == "maskrcnn" else model,
        recipe="lambda v2" if is_second_series else "lambda",
        protocol="throughput",
        framework="tensorflow" if "tensorflow" in path.name.lower() else "pytorch",
        precision=precision_in(path.name),
        batch_size=(batch.count(model) or None) if batch else None,
        hw=device_in(label),
        system=label,
        devices=_devices(row, label),
        metrics={"throughput": throughputs[model]},
        observed={
            "device_name": re.sub(r"(?<![^\W_])\d+x ?(?!_)", "", label).replace("_", " "),
            "throughput_unit": _UNITS.get(model),
            "rated_watts": row.number("watt", "W") or None,
            "published_price_usd": row.number("price", r"\$|USD") or None,
        },
    )
    # One figure can recur in the fp16 and the fp32 file; a whole row does not.
    return PublishedResult(result, ("lambda", label, model, throughputs), guessed=("framework",))
