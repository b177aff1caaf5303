"""An accelerator as its driver reports it, and what the vendors' modules share."""

import os
import re
import subprocess
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

ROOT = Path("/")  # of sys/ and dev/
_MONITOR_TIMEOUT_S = 30
_VENDOR_PROGRAMS = "/opt/rocm/bin:/usr/lib/wsl/lib:/usr/sbin"


@dataclass(frozen=True)
class Card:
    """One device that a rank can use: a card, or a slice, partition or die of one."""

    kind: str
    index: int  # as the vendor's monitor numbers it
    name: str
    id: str  # as the vendor's visibility variable wants it
    board: str  # what has the power meter; slices and dies share one
    native_precisions: list[str] = field(default_factory=list)  # empty: as conf/hw has them
    memory_gb: float | None = None
    power_limit_w: float | None = None
    default_power_limit_w: float | None = None
    is_slice: bool = False
    bus: str = ""  # PCI address
    uuid: str = ""  # a second name for picking it, where `id` is a number
    driver: str | None = None
    architecture: str = ""  # such as gfx942


@dataclass(frozen=True)
class Reading:
    """What a monitor says of one board at one moment. None is 'not available'."""

    watts: float | None
    utilisation: float | None = None  # 0 to 1


def pick(cards: list[Card], wanted: str) -> Card | None:
    """The card with this position in the list, or with a UUID that starts so."""
    if wanted.isdecimal():
        return cards[int(wanted)] if int(wanted) < len(cards) else None
    return next(
        (card for card in cards if wanted and (card.uuid or card.id).startswith(wanted)), None
    )


def masked(cards: list[Card], variable: str) -> list[Card]:
    """Follows a visibility variable as CUDA does: the list ends at the first entry it cannot find."""
    if (listed := os.environ.get(variable)) is None:
        return cards
    visible: list[Card] = []
    for wanted in listed.split(","):
        if (card := pick(cards, wanted.strip())) is None or card in visible:
            break
        visible.append(card)
    return visible


def masked_by_id(cards: list[Card], *variables: str) -> list[Card]:
    """Follows visibility variables that list ids, not positions."""
    for variable in variables:
        if (listed := os.environ.get(variable, "all")) != "all":
            cards = [card for card in cards if card.id in map(str.strip, listed.split(","))]
    return cards


def number_in(value: object) -> float | None:
    """The figure in '36.0', '264W' or {'value': 10, 'unit': 'W'}; None for 'N/A'."""
    text = str(value.get("value") if isinstance(value, dict) else value)
    found = re.match(r"\s*(\d{1,18}(?:\.\d+)?)(?!\d)", text, re.ASCII)
    return float(found[1]) if found else None


def share_in(percent: object) -> float | None:
    """A percentage in any of those forms, as a share from 0 to 1."""
    return None if (figure := number_in(percent)) is None else figure / 100


def _search_path() -> str:
    return f"{os.environ.get('PATH', os.defpath)}{os.pathsep}{_VENDOR_PROGRAMS}"


def output_of(*command: str) -> str:
    """What a monitor prints; empty if it is absent, fails or hangs. It can never prompt."""
    try:
        finished = subprocess.run(
            command,
            env={**os.environ, "PATH": _search_path()},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_MONITOR_TIMEOUT_S,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    # rocm-smi ends with status 2 when one figure is unavailable, after printing the others.
    return finished.stdout


def first_output_of(*command: str) -> str:
    """`output_of`, remembered: a monitor takes up to a second, and a sweep asks once per cell."""
    return _remembered(_search_path(), command)


_remembered = cache(lambda _path, command: output_of(*command))


def read(path: Path) -> str:
    """A file of the kernel's; empty if it is absent or closed to us."""
    try:
        return path.read_text().strip()
    except OSError:
        return ""


def pci_devices(vendor_id: str) -> list[Path]:
    """The sysfs folders of a vendor's devices, by its PCI id, such as 0x1002."""
    return _pci_devices(ROOT, vendor_id)


@cache
def _pci_devices(root: Path, vendor_id: str) -> list[Path]:
    folders = sorted(root.glob("sys/bus/pci/devices/*"))
    return [folder for folder in folders if read(folder / "vendor") == vendor_id]
