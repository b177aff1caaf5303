"""The GPU of an Apple chip, and the chip's power from powermetrics."""

import os
import platform
import plistlib
import re
from xml.parsers.expat import ExpatError

from suite.core.device import Device
from suite.core.errors import Unsupported
from suite.core.spec import TrialSpec
from suite.hardware import cards, cpu
from suite.hardware.cards import Card, Reading
from suite.hardware.power import MonitorProbe, Poller, Probe
from suite.hardware.vendor import Vendor

POWERMETRICS = "/usr/bin/powermetrics"
REMEDY = f"To read the chip's power, let sudo run {POWERMETRICS} without a password"
_SAMPLE_MS = 450
_PARTS = {"CPU": "cpu", "GPU": "gpu", "DRAM": "ram"}


def is_here() -> bool:
    """Whether this is a Mac with an Apple chip."""
    return platform.system() == "Darwin" and platform.machine() == "arm64"


class Apple(Vendor):
    """Apple calls the power figures of its chips estimates, so we do too."""

    def all_cards(self) -> list[Card]:
        if not is_here():
            return []
        registry = cards.first_output_of("ioreg", "-rc", "AGXAccelerator", "-d", "1")
        # One chip's name is sold with several numbers of GPU cores.
        cores = re.search(r'"gpu-core-count" = (\d+)', registry)
        name = cpu.name() + (f" ({cores[1]}-core GPU)" if cores else "")
        # The M1 has no bf16 arithmetic.
        precisions = ["fp32", "fp16"] + ([] if re.search(r"\bM1\b", name) else ["bf16"])
        return [Card("mps", 0, name, "0", "gpu", precisions, round(cpu.memory_gb(), 1))]

    def check_group(self, spec: TrialSpec, chosen: list[Card]) -> None:
        if spec.nodes > 1:
            raise Unsupported(f"A trial on {chosen[0].name} runs on one machine. Type nodes=1.")

    def check_request(self, spec: TrialSpec) -> None:
        if spec.framework == "keras" and not spec.python:
            raise Unsupported(
                "Keras reaches an Apple GPU only through tensorflow-metal, which does not load "
                "beside TensorFlow 2.21 or later. Type framework=lightning or hw=cpu, or point "
                "framework.python at an environment with that plug-in and an older TensorFlow."
            )

    def variables(self, spec: TrialSpec, python: str) -> dict[str, str]:
        return {"PYTORCH_ENABLE_MPS_FALLBACK": "0"}  # an operator on the CPU is not the GPU's work

    def probes(self, device: Device) -> list[Probe]:
        return _probes("gpu", "cpu", "ram") or [Probe(f"powermetrics needs root. {REMEDY}")]

    def host_probes(self) -> list[Probe]:
        return _probes("cpu", "ram") if is_here() else []


VENDOR = Apple()


def _probes(*parts: str) -> list[Probe]:
    """Of the parts that powermetrics reports; none unless it reports the first."""
    poller, source = Poller(_readings), "Apple's own model, by powermetrics"
    reported = [part for part in parts if {part, parts[0]} <= poller.latest.keys()]
    return [MonitorProbe(poller, [part], source, None, part, "estimated") for part in reported]


def parse_readings(output: str) -> dict[str, Reading]:
    """By component, from the last sample of the text or the property-list format."""
    if not output.lstrip().startswith("<?xml"):
        lines = re.findall(r"^(CPU|GPU|DRAM) Power: (\d+) mW", output, re.MULTILINE)
        return {_PARTS[part]: Reading(int(milliwatts) / 1000) for part, milliwatts in lines}
    try:
        sample = plistlib.loads(output.strip("\0\n ").rpartition("\0")[2].strip().encode())
        milliwatts = {
            ours: sample["processor"].get(f"{part.lower()}_power") for part, ours in _PARTS.items()
        }
    except (ExpatError, ValueError, KeyError, TypeError):
        return {}
    idle = sample.get("gpu", {}).get("idle_ratio")
    return {
        part: Reading(value / 1000, 1 - idle if part == "gpu" and idle is not None else None)
        for part, value in milliwatts.items()
        if value is not None
    }


def _readings() -> dict[str, Reading]:
    """powermetrics needs root. With -n, sudo fails where it would ask for a password."""
    sudo = [] if os.geteuid() == 0 else ["sudo", "-n"]
    options = ["--samplers", "cpu_power,gpu_power", "-f", "plist", "-n", "1", "-i", str(_SAMPLE_MS)]
    return parse_readings(cards.output_of(*sudo, POWERMETRICS, *options))
