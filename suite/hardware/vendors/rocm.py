"""AMD's cards: from amd-smi or the older rocm-smi, in the order of the kernel's compute driver."""

import json
import os
import re
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from suite.core.device import PRECISION_FACTS
from suite.core.errors import Unsupported
from suite.core.spec import TrialSpec
from suite.core.units import BYTES_PER_GB
from suite.hardware import cards
from suite.hardware.cards import Card, Reading, number_in, share_in
from suite.hardware.vendor import Vendor

_PCI_VENDOR = "0x1002"
_ACCELERATOR_CLASS = "0x1200"  # built-in graphics, which need no ROCm, never have it
_TWO_DIES = re.compile(r"\bMI250X?\b")
_CDNA = re.compile(r"gfx9(0[8a]|[4-9])")
_GROUPED_NETS = re.compile("mobilenet|resnext")
_ROCM_SMI_FACTS = (
    "--showproductname --showbus --showuniqueid --showmaxpower --showdriverversion "
    "--showmeminfo vram --json"
)


class Amd(Vendor):
    """Cards are picked by the runtime's numbers, and metered by PCI address."""

    masks = ("ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES")
    power_source = "AMD's board power"

    def all_cards(self) -> list[Card]:
        found = _on_boards(_listed()[1])
        classes = (cards.read(folder / "class") for folder in cards.pci_devices(_PCI_VENDOR))
        if not found and any(pci_class.startswith(_ACCELERATOR_CLASS) for pci_class in classes):
            raise Unsupported(
                "This machine has an AMD accelerator, but neither amd-smi nor rocm-smi lists it. "
                "Mend ROCm until one of them does, or type hw=cpu."
            )
        # The monitors number cards by bus, and the runtime as the compute driver found them.
        if not (nodes := _compute_nodes(cards.ROOT)):
            return found
        by_bus = {card.bus: card for card in found}
        return [
            replace(by_bus[bus], id=str(number), uuid=uuid)
            for number, (bus, uuid) in enumerate(nodes.items())
            if bus in by_bus
        ]

    def visible_cards(self) -> list[Card]:
        """HIP's variable, or else CUDA's, picks among the cards that the runtime's leaves."""
        runtime, hip = self.masks
        inner = hip if hip in os.environ else "CUDA_VISIBLE_DEVICES"
        return cards.masked(cards.masked(self.all_cards(), runtime), inner)

    def hiding_variables(self) -> dict[str, str]:
        return {"HIP_VISIBLE_DEVICES": "-1"}

    def variables(self, spec: TrialSpec, python: str) -> dict[str, str]:
        ids = spec.found_device.ids
        positions = ",".join(map(str, range(len(ids))))
        # Channels-last pays on CDNA's matrix units. It slows Radeons (pytorch/pytorch#170947) and
        # grouped convolutions (#187600). The Lightning backend takes its layout from this variable.
        is_cdna = any(_CDNA.match(card.architecture) for card in self.cards_of(spec.found_device))
        pays = is_cdna and not _GROUPED_NETS.search(spec.model.net)
        is_last = pays if spec.layout == "auto" else spec.layout == "channels_last"
        return {
            "ROCR_VISIBLE_DEVICES": ",".join(ids),
            "HIP_VISIBLE_DEVICES": positions,
            "CUDA_VISIBLE_DEVICES": positions,
            "HIPBLASLT_ALLOW_TF32": str(int(PRECISION_FACTS[spec.precision].allows_tf32)),
            "PYTORCH_MIOPEN_SUGGEST_NHWC": str(int(is_last)),
        }

    def readings(self, boards: list[str]) -> dict[str, Reading]:
        """From the kernel's files if they have them, since a monitor costs the trial a core."""
        direct = {board: _kernel_reading(board) for board in boards}
        if all(reading.watts is not None for reading in direct.values()):
            return direct
        monitor, found = _listed()
        if monitor == "amd-smi":
            rows = parse_amd_smi_readings(cards.output_of(monitor, "metric", "-p", "-u", "--json"))
        else:
            output = cards.output_of(monitor, "--showpower", "--showuse", "--json")
            rows = parse_rocm_smi_readings(output)
        return {card.bus: rows[card.index] for card in found if card.index in rows}


VENDOR = Amd()


def _listed() -> tuple[str, list[Card]]:
    """The first monitor that lists any card, and its cards."""
    if found := parse_amd_smi(cards.first_output_of("amd-smi", "static", "--json")):
        return "amd-smi", found
    return "rocm-smi", parse_rocm_smi(cards.first_output_of("rocm-smi", *_ROCM_SMI_FACTS.split()))


@cache
def _compute_nodes(root: Path) -> dict[str, str]:
    """The UUIDs by PCI address of the cards that this process may open, in ROCm's own order."""
    nodes = {}
    folders = root.glob("sys/class/kfd/kfd/topology/nodes/[0-9]*")
    for folder in sorted(folders, key=lambda folder: int(folder.name)):
        lines = re.findall(r"^(\w+) (\d+)$", cards.read(folder / "properties"), re.MULTILINE)
        facts = Counter({key: int(value) for key, value in lines})
        if facts["simd_count"] and (root / f"dev/dri/renderD{facts['drm_render_minor']}").exists():
            place, unique = facts["location_id"], facts["unique_id"]
            bus = f"{facts['domain']:04x}:{place >> 8:02x}:{place >> 3 & 31:02x}.{place & 7}"
            nodes[bus] = f"GPU-{unique:016x}" if unique else ""
    return nodes


def _on_boards(found: list[Card]) -> list[Card]:
    """Partitions of an MI300 share a slot. An MI250's two dies have the meter on the first."""
    slots = Counter(card.bus.partition(".")[0] for card in found)
    dies = sorted(card.bus for card in found if _TWO_DIES.search(card.name))
    placed = []
    for card in found:
        if (parts := slots[slot := card.bus.partition(".")[0]]) > 1:
            name = f"{card.name} partition 1/{parts}"
            placed.append(replace(card, name=name, board=f"{slot}.0", is_slice=True))
        elif card.bus in dies:
            first = next(c for c in found if c.bus == dies[dies.index(card.bus) // 2 * 2])
            placed.append(replace(card, board=first.bus, power_limit_w=first.power_limit_w))
        else:
            placed.append(card)
    return placed


def _kernel_reading(bus: str) -> Reading:
    folder = cards.ROOT / "sys/bus/pci/devices" / bus
    files = (
        path for name in ("average", "input") for path in folder.glob(f"hwmon/*/power1_{name}")
    )
    microwatts = next(filter(None, (number_in(cards.read(path)) for path in files)), None)
    return Reading(
        microwatts and microwatts / 1e6, share_in(cards.read(folder / "gpu_busy_percent"))
    )


def _json(output: str) -> Any:
    """Both monitors may print warnings first."""
    start = re.search(r"^\s*(?=[\[{])", output, re.MULTILINE)
    try:
        return json.JSONDecoder().raw_decode(output, start.end())[0] if start else None
    except ValueError:
        return None


def _field(values: Any, *path: str) -> Any:
    for key in path:
        values = values.get(key) if isinstance(values, dict) else None
    return None if values in ("N/A", "") else values


def _rocm_smi_rows(output: str) -> dict[int, dict[str, Any]]:
    """The letter case of the keys changed with ROCm 6.1."""
    report = _json(output)
    return {
        int(name[4:]): {key.lower(): value for key, value in row.items() if value != "N/A"}
        for name, row in (report.items() if isinstance(report, dict) else ())
        if re.fullmatch(r"card\d+", name) and isinstance(row, dict)
    }


def _amd_smi_rows(output: str) -> dict[int, dict[str, Any]]:
    """A list up to ROCm 6, and under `gpu_data` from ROCm 7."""
    report = _json(output)
    rows = _field(report, "gpu_data") or report
    rows = rows if isinstance(rows, list) else []
    return {row["gpu"]: row for row in rows if isinstance(_field(row, "gpu"), int)}


def _card(index: int, name: str, bus: Any, architecture: str | None, **facts: Any) -> Card:
    address = str(bus or index).lower()
    # Old monitors name no architecture. An MI100 or later has at least the MI100's.
    target = architecture or ("gfx908" if re.search(r"\bMI[1-9]\d\d", name) else "")
    native = [key for key, each in PRECISION_FACTS.items() if re.match(each.amd_targets, target)]
    facts |= {"bus": address, "architecture": target}
    return Card("rocm", index, name, str(index), address, native, **facts)


def parse_rocm_smi(output: str) -> list[Card]:
    """The cards in rocm-smi's JSON."""
    found = []
    for index, row in _rocm_smi_rows(output).items():
        model = row.get("device id") or row.get("gpu id") or row.get("card model")
        size = number_in(row.get("vram total memory (b)"))
        unique = str(row.get("unique id", "")).removeprefix("0x")
        card = _card(
            index,
            row.get("card series") or row.get("device name") or f"AMD GPU {model}",
            row.get("pci bus"),
            row.get("gfx version"),
            memory_gb=size and round(size / BYTES_PER_GB, 1),
            power_limit_w=number_in(row.get("max graphics package power (w)")) or None,
            uuid=unique and f"GPU-{unique:0>16}",
            driver=_field(_json(output), "system", "Driver version"),
        )
        found.append(card)
    return found


def parse_amd_smi(output: str) -> list[Card]:
    """The cards in the output of `amd-smi static --json`."""
    found = []
    for index, row in _amd_smi_rows(output).items():
        mebibytes = number_in(_field(row, "vram", "size"))
        limits = _field(row, "limit", "ppt0") or _field(row, "limit")
        card = _card(
            index,
            _field(row, "asic", "market_name") or f"AMD GPU {_field(row, 'asic', 'device_id')}",
            _field(row, "bus", "bdf"),
            _field(row, "asic", "target_graphics_version"),
            memory_gb=mebibytes and round(mebibytes / 1024, 1),
            power_limit_w=number_in(
                _field(limits, "socket_power") or _field(limits, "socket_power_limit")
            )
            or None,
            driver=_field(row, "driver", "version"),
        )
        found.append(card)
    return found


def parse_rocm_smi_readings(output: str) -> dict[int, Reading]:
    """By the card's index. The MI300 reports its current power, and earlier cards an average."""
    keys = ("average graphics package power (w)", "current socket graphics package power (w)")
    return {
        index: Reading(
            number_in(row.get(keys[0]) or row.get(keys[1])), share_in(row.get("gpu use (%)"))
        )
        for index, row in _rocm_smi_rows(output).items()
    }


def parse_amd_smi_readings(output: str) -> dict[int, Reading]:
    """By the card's index, from the output of `amd-smi metric --json`."""
    return {
        index: Reading(
            number_in(_field(row, "power", "socket_power")),
            share_in(_field(row, "usage", "gfx_activity")),
        )
        for index, row in _amd_smi_rows(output).items()
    }
