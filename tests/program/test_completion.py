"""Completion in a real, interactive bash."""

import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.extending.examples import FILES, write

pytestmark = pytest.mark.system

LINES = {
    "suite comp\ta\t--base\t": "compare --baseline",
    "suite mod\tresnet5\tprecision=fp32,b\tene\tcou\t": "model=resnet50 precision=fp32,bf16 energy.country=",
    "suite plan --config-dir mine model=small_\tmodel.\tarch\t": (
        "plan --config-dir mine model=small_cnn model.architecture.width="
    ),
    "suite runs stat\tdiv\t": "runs status=diverged",
    "suite list datas\t": "list dataset",
    "suite dataset.path=quo\t": "dataset.path=quotes.yaml",
}


def test_tab_completes_commands_flags_keys_and_values(tmp_path):
    write(tmp_path, {**FILES, "bin/suite": f'#!/bin/sh\nexec "{sys.executable}" -m suite "$@"\n'})
    (tmp_path / "bin/suite").chmod(0o755)
    environment = {
        **os.environ,
        "PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}",
        "PYTHONPATH": str(Path(__file__).parents[2]),
        **{"HOME": str(tmp_path), "INPUTRC": os.devnull, "TERM": "dumb"},
    }
    # Ctrl-A goes to the start of the completed line, which is then printed and not run.
    keys = "".join(f"{line}\x01echo >> lines \n" for line in LINES)
    ours, theirs = pty.openpty()
    os.write(ours, f'eval "$(suite completion bash)"\n{keys}exit\n'.encode())
    subprocess.run(
        ["bash", "--norc", "-i"],
        stdin=theirs,
        capture_output=True,
        env=environment,
        start_new_session=True,
        timeout=300,
    )
    os.close(ours)
    os.close(theirs)
    completed = re.findall(r"suite (.*)", (tmp_path / "lines").read_text())
    assert completed == list(LINES.values())
