"""Calls Slurm's commands, and reads what they print."""

import os
import re
import subprocess
from dataclasses import dataclass, replace

from suite.cluster.machines import Machine
from suite.core.errors import Refusal

SINFO_FORMAT = "%N|%P|%a|%T|%c|%m|%G|%f"
QUEUE_FORMAT = "%i|%T|%N|%r"
_ANSWER_S = 60
_ACCELERATORS = ("gpu", "tpu", "hpu", "gaudi")
# A star marks a node that does not answer. One that is powered down starts when it is asked for.
_OUT_OF_SERVICE = re.compile(r"down|drain|fail|future|inval|unknown|.*\*")
_ENDED = {
    *("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "DEADLINE", "OUT_OF_MEMORY"),
    *("PREEMPTED", "NODE_FAIL", "BOOT_FAIL", "FORGOTTEN"),
}
# Limits that this job breaks by itself, however empty the cluster.
_NEVER = re.compile(
    r"Partition(TimeLimit|NodeLimit|Config)|BadConstraints|Invalid(Account|QOS)|AccountNotAllowed"
    r"|QOSNotAllowed|QOSMin.*|(QOS|Assoc)Max\w+Per(Job|Node)\w*"
)


@dataclass(frozen=True)
class QueuedJob:
    """One row of squeue."""

    state: str
    nodes: str
    reason: str

    @property
    def has_ended(self) -> bool:
        """Whether the job is over, for whatever reason."""
        return self.state in _ENDED

    @property
    def is_hopeless(self) -> bool:
        """Whether it waits for a reason that will never pass."""
        return self.state == "PENDING" and bool(_NEVER.fullmatch(self.reason))


def slurm(*command: str) -> str:
    """Runs one of Slurm's programs, and returns its output. Raises a Refusal if it fails."""
    # A user's defaults, such as SQUEUE_PARTITION, would hide our jobs or spare them from scancel.
    ours = {k: v for k, v in os.environ.items() if not k.startswith(f"{command[0].upper()}_")}
    try:
        finished = subprocess.run(
            command,
            env=ours,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_ANSWER_S,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Refusal(f"{command[0]} failed: {error}. Check that Slurm is up.") from None
    if finished.returncode:
        raise Refusal(
            f"{command[0]} failed: {finished.stderr.strip()[-300:]}. Check that Slurm is up."
        )
    return finished.stdout


def entries_of(listing: str) -> dict[str, QueuedJob]:
    """The jobs in squeue's output, by their ids."""
    rows = (line.split("|", 3) for line in listing.splitlines())
    return {row[0]: QueuedJob(*row[1:]) for row in rows if len(row) == 4}


def machines_of(listing: str) -> list[Machine]:
    """The machines in sinfo's output that can take a job."""
    machines = []
    for row in (line.split("|") for line in listing.splitlines()):
        if len(row) != 8:
            continue
        name, partition, availability, state, cpus, memory_mb, gres, features = row
        if availability != "up" or _OUT_OF_SERVICE.match(state):
            continue
        bare = Machine(name, int(cpus), memory_mb=int(memory_mb), partition=partition)
        counted = [
            replace(bare, resource=resource, label=label, devices=count)
            for (resource, label), count in _accelerators(gres).items()
        ]
        # Where GRES has no type, or a vague one, a feature often names the card.
        whole = replace(counted[0], devices=sum(m.devices for m in counted)) if counted else bare
        machines += counted or [bare]
        machines += [
            replace(whole, label=feature, is_feature=True)
            for feature in features.split(",")
            if feature != "(null)"
        ]
    return machines


def _accelerators(gres: str) -> dict[tuple[str, str], int]:
    """Counts by resource and type, from a GRES text such as gpu:a100:4(S:0,1),shard:16."""
    found: dict[tuple[str, str], int] = {}
    for item in re.sub(r"\([^)]*\)", "", gres).split(","):
        resource, *rest = (part for part in item.split(":") if part != "no_consume")
        count = int(rest.pop()) if rest and rest[-1].isdigit() else 1
        if resource in _ACCELERATORS and count:
            key = resource, rest[0] if rest else ""
            found[key] = found.get(key, 0) + count
    return found
