"""The description of the system that an MLPerf result set ran on."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from suite.core.errors import Refusal
from suite.importers.names import device_in, hw_of
from suite.importers.published import read_json, text_of
from suite.tables.numbers import is_missing
from suite.tables.text import read_text

# In round 0.6 some descriptions are nested, and some are not JSON at all.
_EARLY_KEYS = {
    "num_nodes": "number_of_nodes",
    "num_accelerators": "accelerators_per_node",
    "accelerator": "accelerator_model_name",
    "cpu": "host_processor_model_name",
    "framework": "framework",
}


@dataclass(frozen=True)
class System:
    """A submitter's system. `texts` is its description, and `devices` counts all nodes."""

    name: str
    texts: dict[str, str] = field(default_factory=dict)
    device_name: str | None = None
    hw: str | None = None
    devices: int | None = None
    nodes: int | None = None


def system_of(folder: Path) -> System | None:
    """SUBMITTER/systems/SYSTEM.json describes SUBMITTER/results/SYSTEM/BENCHMARK."""
    for results in folder.parents[:2]:
        path = results.parent.parent / "systems" / f"{results.name}.json"
        if path.is_file():
            return _system(path, _texts(path))
    return None


def _texts(path: Path) -> dict[str, str]:
    text = read_text(path, max_mb=1)
    if "num_accelerators" in text and "accelerators_per_node" not in text:
        pairs = re.findall(r"""["'](\w+)["']: *["']?([^"',}\n]+)""", text)
        return {_EARLY_KEYS[key]: text_of(value) for key, value in pairs if key in _EARLY_KEYS}
    return {text_of(k): text_of(value) for k, value in read_json(path).items() if text_of(value)}


def _count(path: Path, texts: dict[str, str], key: str) -> int | None:
    if is_missing(text := texts.get(key, "")):
        return None
    if not re.fullmatch(r"\d{1,7}(\.0)?", text):
        raise Refusal(f"{path}: {key} is '{text}', which is not a whole number.")
    return int(float(text))


def _system(path: Path, texts: dict[str, str]) -> System:
    nodes = _count(path, texts, "number_of_nodes") or None
    per_node = _count(path, texts, "accelerators_per_node")
    if per_node == 0:  # a node of processors counts as one device
        return System(path.stem, texts, texts.get("host_processor_model_name"), "cpu", nodes, nodes)
    name = texts.get("accelerator_model_name", "")
    hw = None if is_missing(name) else hw_of(name)
    if hw == "tpu":  # the generation may stand only in the system's name
        hw = device_in(path.stem) or hw
    return System(path.stem, texts, name, hw, nodes and per_node and nodes * per_node, nodes)
