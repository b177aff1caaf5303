"""Which of a cluster's machines can run a trial, going by what the cluster declares."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from suite.core.errors import Unsupported
from suite.core.spec import TrialSpec
from suite.hardware.catalog import matches

_MIG_PROFILE = re.compile(r"\dg\.\d+gb", re.IGNORECASE)


@dataclass(frozen=True)
class Machine:
    """A machine is listed once for each name that it declares, and for each partition it is in."""

    name: str
    cpus: int
    label: str = ""  # an accelerator's declared name, or a feature that may be one
    resource: str = ""  # what the engine counts its accelerators in, if it counts them
    devices: int = 0
    is_feature: bool = False
    memory_mb: int = 0
    partition: str = ""


def suitable(
    spec: TrialSpec, machines: Sequence[Machine], names: Mapping[str, str]
) -> list[Machine]:
    """The machines of one kind that can run the trial. Raises Unsupported if there are too few."""
    if spec.hw == "cpu" or (spec.hw == "auto" and not any(m.resource for m in machines)):
        bare = (
            Machine(m.name, m.cpus, memory_mb=m.memory_mb, partition=m.partition) for m in machines
        )
        named = list(dict.fromkeys(bare))
    elif spec.hw == "auto":
        named = [m for m in machines if m.resource and not m.is_feature]
    else:
        named = [m for m in machines if _is_named(spec, m.label, names)]
    kinds: dict[tuple[str, str, bool, str], list[Machine]] = defaultdict(list)
    for machine in named:
        has_devices = not machine.resource or machine.devices >= spec.devices
        if has_devices and machine.cpus >= cpus_needed(spec, machine):
            key = machine.label, machine.resource, machine.is_feature, machine.partition
            kinds[key].append(machine)
    if enough := [kind for kind in kinds.values() if len(kind) >= spec.nodes]:
        return max(enough, key=lambda kind: _preference(spec, kind))
    raise Unsupported(_lack(spec, machines, is_declared=bool(named)))


def cpus_needed(spec: TrialSpec, machine: Machine) -> int:
    """The fewest CPUs that the trial needs on one machine."""
    return spec.devices * (spec.threads or 1) if not machine.label else spec.threads or 1


def fair_share(spec: TrialSpec, machine: Machine, amount: int) -> int:
    """The part of `amount`, a machine's cores or memory, that goes with the trial's devices."""
    return max(1, amount * spec.devices // machine.devices)


def _squeezed(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def _is_named(spec: TrialSpec, label: str, names: Mapping[str, str]) -> bool:
    if spec.hw in names:
        return label.lower() == names[spec.hw].lower()
    if _MIG_PROFILE.search(label):  # a slice is not the card
        return False
    spaced = re.sub(r"[-_]", " ", label)
    spellings = (label, label.replace("_", "-"), spaced, f"Apple {spaced}")
    return _squeezed(label) == _squeezed(spec.hw) or any(
        matches(spec.hw_patterns, spelling) for spelling in spellings
    )


def _preference(spec: TrialSpec, kind: list[Machine]) -> tuple[bool, bool, bool, int]:
    first = kind[0]
    is_default_partition = first.partition.endswith("*")
    is_exact = _squeezed(first.label) == _squeezed(spec.hw)
    return not first.is_feature, is_exact, is_default_partition, len(kind)


def _lack(spec: TrialSpec, machines: Sequence[Machine], is_declared: bool) -> str:
    accelerated = {m.name for m in machines if m.resource or (m.label and not m.is_feature)}
    described = {
        (m.name, _described(m) if m.name in accelerated else f"{m.cpus} CPUs")
        for m in machines
        if (m.label or m.resource if m.name in accelerated else True)
    }
    counts = Counter(text for _, text in described)
    offer = "; ".join(f"{count} with {text}" for text, count in sorted(counts.items())[:20])
    found = f"Machines that are up: {offer or 'none'}."
    if not is_declared:
        hint = f" If it has another name there, add launcher.names.{spec.hw}=NAME."
        return f"hw={spec.hw} is not in the cluster. {found}{hint * bool(spec.hw_patterns)}"
    threads = f" threads={spec.threads}" if spec.threads else ""
    return (
        f"The cluster cannot give hw={spec.hw} devices={spec.devices} nodes={spec.nodes}{threads}. "
        f"{found} Ask for fewer."
    )


def _described(machine: Machine) -> str:
    if machine.is_feature:
        return f"the feature {machine.label}"
    count = f"{machine.devices} x " if machine.devices else ""
    return f"{count}{machine.label or machine.resource} and {machine.cpus} CPUs"
