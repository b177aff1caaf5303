"""The device facts in conf/hw."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yaml

from suite.core.errors import Refusal
from suite.core.paths import CONF_DIR


@dataclass(frozen=True)
class Variant:
    """One edition of a device, such as the 80 GB SXM A100."""

    name: str
    pattern: str
    memory_gb: float
    tdp_w: float
    peak_tflops: dict[str, float]  # dense, by precision
    bandwidth_gb_s: float | None = None


@dataclass(frozen=True)
class Entry:
    id: str
    patterns: list[str]
    variants: list[Variant]

    def variant_named(self, device_name: str) -> Variant | None:
        return next((v for v in self.variants if matches([v.pattern], device_name)), None)


def matches(patterns: list[str], device_name: str) -> bool:
    return any(re.search(pattern, device_name, re.IGNORECASE) for pattern in patterns)


def _read_entry(path: Path) -> Entry:
    try:
        values = yaml.safe_load(path.read_bytes())
        variants = [Variant(**variant) for variant in values.get("variants", [])]
        entry = Entry(values["id"], values.get("patterns", []), variants)
        if not isinstance(entry.patterns, list):
            raise TypeError("patterns is not a list")
        for pattern in (*entry.patterns, *(variant.pattern for variant in variants)):
            re.compile(pattern)
    except (yaml.YAMLError, re.error, AttributeError, KeyError, TypeError) as error:
        raise Refusal(
            f"{path} is not a device file ({type(error).__name__}: {error}). "
            f"Follow {CONF_DIR / 'hw/a100.yaml'}."
        ) from None
    return entry


@cache
def entries(config_dir: Path | None = None) -> dict[str, Entry]:
    found = {}
    for folder in filter(None, (CONF_DIR, config_dir)):
        for path in sorted((folder / "hw").glob("*.yaml")):
            entry = _read_entry(path)
            found[entry.id] = entry
    return found


def entry_for(device_name: str, config_dir: Path | None = None) -> Entry | None:
    return next((e for e in entries(config_dir).values() if matches(e.patterns, device_name)), None)


def hw_label(device_name: str, config_dir: Path | None = None) -> str:
    """The `hw` value of a device: its entry's, or one made from its own name."""
    if entry := entry_for(device_name, config_dir):
        return entry.id
    words = re.findall(r"[a-z0-9]+", device_name.lower())
    return "_".join(word for word in words if word not in ("nvidia", "geforce", "tesla"))
