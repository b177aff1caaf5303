"""The short form of scripts/inject-faults."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/inject-faults"


def inject(*words, trainers=("sleeping",)):
    command = [sys.executable, SCRIPT, "--json", *words, "--trainers", *trainers]
    ended = subprocess.run(command, stdout=subprocess.PIPE)
    return ended.returncode, json.loads(ended.stdout)


@pytest.mark.system
def test_random_kills_lose_duplicate_and_mislabel_nothing():
    status, report = inject("--kills", "10")
    counts = [report[kind] for kind in ("kills", "lost", "duplicated", "mislabelled")]
    assert (status, counts) == (0, [10, 0, 0, 0])


@pytest.mark.slow
def test_real_trainers_are_killed_and_resumed_without_a_fault():
    status, report = inject("--kills", "8", trainers=("lightning", "keras"))
    assert (status, set(report["by trainer"])) == (0, {"lightning", "keras"})
    assert report["trials"]["resumed"] > 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("safeguard", "fault"),
    [("recovery", "mislabelled"), ("identity", "duplicated"), ("guardian", "processes left")],
)
def test_the_audit_notices_a_safeguard_that_is_switched_off(safeguard, fault):
    status, report = inject("--kills", "4", "--break", safeguard)
    assert (status, report[fault] > 0) == (1, True)
