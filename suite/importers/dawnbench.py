"""A DAWNBench training entry: a JSON description, and a TSV of accuracy by epoch beside it."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from suite.core.errors import Refusal
from suite.core.result import Curves, Result
from suite.importers.names import device_in, framework_name, model_and_variant
from suite.importers.published import PublishedResult, published, read_json, text_of
from suite.tables.numbers import parse_number
from suite.tables.read import read_table
from suite.tables.table import Table


@dataclass(frozen=True)
class _Task:
    dataset: str
    column: str
    metric: str
    target: float  # as the column writes it
    best_possible: float


# In the order that tells them apart: ImageNet's entries have top-1 accuracy too.
_TASKS = (
    _Task("squad", "f1Score", "F1", 0.73, 1),
    _Task("imagenet", "top5Accuracy", "top-5", 93, 100),
    _Task("cifar10", "top1Accuracy", "top-1", 94, 100),
)


def is_header(columns: list[str]) -> bool:
    """Whether these column keys start an entry's TSV file."""
    return {"epoch", "hours"} <= set(columns)


def is_entry(text: str) -> bool:
    """Whether JSON text has the keys of an entry's description."""
    return all(f'"{key}"' in text for key in ("author", "hardware", "model", "framework"))


def is_inference(text: str) -> bool:
    """Whether the description is of an inference entry, which is not imported."""
    return '"latency"' in text or '"cost"' in text


def read_entry(description_path: Path, curve_path: Path) -> PublishedResult:
    """The entry's result. Its time is that of the first epoch that meets the task's target."""
    for path in (description_path, curve_path):
        if not path.is_file():
            raise Refusal(f"A DAWNBench entry is a .json and a .tsv file, and {path} is missing.")
    entry, table = read_json(description_path), read_table(curve_path, ["epoch", "hours"])
    task = next((task for task in _TASKS if table.index(task.column) is not None), None)
    if not task or not table.rows:
        raise Refusal(f"{curve_path}, line {table.line}: there is no accuracy or f1Score to read.")
    points = _points(table, task)
    result = _labelled(description_path, entry, task)
    epoch, hours, quality = next((p for p in points if p[2] >= task.target), points[-1])
    if quality >= task.target:
        result.metrics["train_time_to_accuracy_s"] = hours * 3600
        result.observed["epoch_at_target"] = epoch
        if usd_per_hour := result.observed.get("published_usd_per_hour"):
            result.observed["published_cost_usd"] = hours * usd_per_hour
    else:
        quality = max(point[2] for point in points)
        result.status = "target_missed"
        result.reason = f"Reached {quality:g} of a {task.metric} target of {task.target:g}."
    result.metrics["quality"] = quality / task.best_possible
    curves: Curves = {
        "eval/quality": [(e, h * 3600, q / task.best_possible) for e, h, q in points],
        "eval/elapsed_s": [(e, h * 3600, h * 3600) for e, h, _ in points],
    }
    facts = ("dawnbench", result.system, result.model, points)
    return PublishedResult(result, facts, curves, guessed=("hw", "devices", "nodes", "batch_size"))


def _points(table: Table, task: _Task) -> list[tuple[int, float, float]]:
    """Epoch, hours and quality, in time order."""
    points = []
    for row in table.rows:
        epoch, hours = row.number("epoch"), row.number("hours")
        if (quality := row.number(task.column, "%")) is None:
            continue  # an epoch without an evaluation
        if epoch is None or hours is None or not (0 <= epoch < 1e9 and 0 <= hours < 1e6):
            raise row.refusal("epoch and hours must be numbers of 0 or more.")
        if not 0 <= quality <= task.best_possible:
            raise row.refusal(f"{task.column} must be from 0 to {task.best_possible:g}.")
        if quality >= task.target and not hours:
            raise row.refusal("the target is met after 0 hours.")
        points.append((round(epoch), hours, quality))
    if not points:
        raise Refusal(f"{table.path}, line {table.line}: {task.column} holds no figure.")
    return sorted(points, key=lambda point: point[1])


def _size(hardware: str) -> tuple[str | None, int | None, int | None]:
    """hw, devices and nodes, as far as the author's words give them."""
    text = hardware.lower()
    hw = device_in(re.sub(r"\d+ ?(gb|cpu|cores)", "", text))
    of_nodes = re.search(r"(\d{1,5}) (?:nodes|machines)", text)
    nodes = int(of_nodes[1]) if of_nodes else None
    if hw is None:
        is_cpu = re.search(r"xeon|epyc|\d cpu", text) and "gpu" not in text
        return ("cpu", nodes or 1, nodes or 1) if is_cpu else (None, None, nodes)
    if hw.startswith("tpu"):  # counted in boards or in parts of a pod, never in chips
        return hw, None, nodes
    product = re.search(r"(?<![a-z\d])(\d{1,4}) ?\* ?(\d{1,2}) ?\*", text)
    if product:
        return hw, int(product[1]) * int(product[2]), int(product[1])
    count = re.search(
        r"(?<![a-z\d.])(\d{1,4}) ?[*x](?![a-z]{2})|\* ?(\d{1,4})|^(\d{1,4}) (?!nodes)", text
    )
    if not count:
        return hw, None if nodes else 1, nodes
    devices = int(next(filter(None, count.groups())))
    return hw, devices * (nodes if nodes and re.search(r"(each|per) node", text) else 1), nodes


def _amount(value: object) -> float | None:
    """Authors write numbers as text, too."""
    try:
        amount = parse_number(text_of(value), None if isinstance(value, str) else ".")
    except ValueError:
        return None
    return amount if 0 <= amount < 1e9 else None


def _labelled(path: Path, entry: dict[str, Any], task: _Task) -> Result:
    hardware, framework, name = (text_of(entry.get(k)) for k in ("hardware", "framework", "model"))
    model, variant = model_and_variant(name)
    if not model or not hardware:
        raise Refusal(f"{path}, line 1: the entry names no model or no hardware.")
    price = _amount(stated := entry.get("costPerHour"))
    if stated is not None and price is None:
        raise Refusal(f"{path}: costPerHour is '{text_of(stated)}', which is not a price.")
    hw, devices, nodes = _size(hardware)
    misc = entry.get("misc")
    amount = _amount(misc.get("batchSize")) if isinstance(misc, dict) else None
    batch = int(amount) if amount and amount.is_integer() else None
    return published(
        "DAWNBench",
        path.name,
        name=f"{model} {task.dataset} {hardware}",
        model=model,
        dataset=task.dataset,
        # Each author trains in their own way, so only their own entries form a series.
        recipe=" ".join([*variant, f"by {text_of(entry.get('author')).partition(':')[0][:60]}"]),
        protocol="full",
        target=task.target / task.best_possible,
        target_kind="published",
        framework=framework_name(framework),
        # On several devices, some authors give the global batch and some a device's.
        batch_size=batch if devices == 1 else None,
        hw=hw,
        system=hardware,
        devices=devices or None,
        nodes=nodes or None,
        observed={
            "device_name": hardware,
            "framework_version": framework,
            "quality_metric": task.metric,
            "published_batch_size": batch,
            "published_usd_per_hour": price or None,
            "published_on": text_of(entry.get("timestamp")),
            "author": text_of(entry.get("author")),
        },
    )
