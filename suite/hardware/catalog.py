"""The device facts in conf/hw."""

import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import yaml

from suite.core.errors import Refusal
from suite.core.paths import CONF_DIR
from suite.core.spec import PRECISIONS
from suite.hardware import vendors
from suite.tables.text import read_text

KINDS = ("cpu", *vendors.KINDS)
_BRANDS = ("nvidia", "geforce", "tesla", "amd", "instinct")


@dataclass(frozen=True)
class Variant:
    """One edition of a device, such as the 80 GB SXM A100. None is a figure without a source."""

    name: str
    pattern: str
    memory_gb: float | None = None
    tdp_w: float | None = None
    peak_tflops: dict[str, float] = field(default_factory=dict)  # dense, by precision
    bandwidth_gb_s: float | None = None

    def __post_init__(self) -> None:
        stated = [x for x in (self.memory_gb, self.tdp_w, self.bandwidth_gb_s) if x is not None]
        for figure in (*stated, *self.peak_tflops.values()):
            if type(figure) not in (int, float) or not 0 < figure < float("inf"):
                raise TypeError(f"{figure!r} in {self.name} is not a number above 0")


@dataclass(frozen=True)
class DeviceFacts:
    """One file of conf/hw."""

    id: str
    patterns: list[str]
    variants: list[Variant]
    kind: str | None = None  # None: whichever vendor has a device of that name
    precisions: list[str] = field(default_factory=list)  # native
    retired: str | None = None  # why current frameworks cannot train on it
    sources: dict[str, str] = field(default_factory=dict)  # by the name of the figure

    def variant_named(self, device_name: str) -> Variant | None:
        """The first whose pattern fits the name that the driver reports."""
        return next((v for v in self.variants if matches([v.pattern], device_name)), None)


def matches(patterns: list[str], device_name: str) -> bool:
    """Whether any of the regular expressions occurs in the name, in any letter case."""
    return any(re.search(pattern, device_name, re.IGNORECASE) for pattern in patterns)


def _read_entry(path: Path) -> DeviceFacts:
    try:
        values = yaml.load(read_text(path), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        variants = [Variant(**variant) for variant in values.get("variants", [])]
        entry = DeviceFacts(
            values.get("id", path.stem),
            values.get("patterns", []),
            variants,
            kind=values.get("kind") and values["kind"].lower(),
            precisions=[precision.lower() for precision in values.get("precisions", [])],
            retired=values.get("retired"),
            sources=values.get("sources", {}),
        )
        if entry.kind not in (None, *KINDS):
            raise TypeError(f"kind is not one of {', '.join(KINDS)}")
        if not set(entry.precisions) <= set(PRECISIONS):
            raise TypeError(f"precisions is not a list out of {', '.join(PRECISIONS)}")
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
def entries(config_dir: Path | None = None) -> dict[str, DeviceFacts]:
    """Our device files and those in the user's `config_dir`, by their `hw` value."""
    found: dict[str, DeviceFacts] = {}
    for folder in filter(None, (CONF_DIR, config_dir)):
        for path in sorted((folder / "hw").glob("[!.]*.yaml")):
            entry = _read_entry(path)
            found.pop(entry.id, None)  # a user's file comes after all of ours, whatever its id
            found[entry.id] = entry
    return found


def entry_for(device_name: str, config_dir: Path | None = None) -> DeviceFacts | None:
    """The file that describes a device of this name. A user's own wins over ours."""
    listed = reversed(entries(config_dir).values())
    return next((entry for entry in listed if matches(entry.patterns, device_name)), None)


def hw_label(device_name: str, config_dir: Path | None = None) -> str:
    """The `hw` value of a device: its entry's, or one made from its own name."""
    if entry := entry_for(device_name, config_dir):
        return entry.id
    # The PCI database's names, as in 'Arcturus GL-XL [Instinct MI100]', end with the product.
    product = re.sub(r".*\[(.+)\]$", r"\1", device_name)
    words = re.findall(r"[a-z0-9]+", product.lower())
    return "_".join(word for word in words if word not in _BRANDS)
