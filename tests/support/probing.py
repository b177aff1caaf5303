"""Runs cases through both real trainers, in one process per framework."""

import pickle
import subprocess
import sys
from pathlib import Path

import pytest

from suite.core.errors import Refusal
from suite.launch.environment import worker_environment
from tests.support.specs import requested_spec, staged_spec

FRAMEWORKS = ("lightning", "keras")


def _lists(framework, overrides):
    try:
        return bool(requested_spec(*overrides, f"framework={framework}"))
    except Refusal as refusal:
        if f"not on {framework}" not in str(refusal):
            raise
        return False


def run_probe(root, module, cases, side_by_side=False):
    """Runs `module` on root/FRAMEWORK, which holds a spec for each case that the framework has."""
    processes = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SUITE_CACHE", str(root / "cache"))
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
        for framework in FRAMEWORKS:
            (folder := root / framework).mkdir()
            for case, overrides in cases.items():
                is_wanted = framework == "keras" or not case.startswith("keras_")
                if is_wanted and _lists(framework, overrides):
                    if framework == "keras" and "model=olmoe_7b" in overrides:
                        continue  # it is unsupported there, which tests/language shows
                    spec = staged_spec(*overrides, f"framework={framework}", "threads=1")
                    spec.write(folder / f"{case}.json")
            command = [sys.executable, "-m", module, folder]
            processes.append(subprocess.Popen(command, env=worker_environment(spec, root)))
            if not side_by_side:
                processes[-1].wait()
    assert [process.wait() for process in processes] == [0, 0]


def probe_frameworks(root, cases, side_by_side=True):
    """A function from a case's name to what each framework that runs it saw."""
    run_probe(root, "tests.support.framework_probe", cases, side_by_side)

    def seen(case):
        files = [root / name / f"{case}.pickle" for name in FRAMEWORKS]
        return [pickle.loads(file.read_bytes()) for file in files if file.exists()]

    return seen
