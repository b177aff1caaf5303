"""scripts/setup on other vendors' machines, with a Python whose pip only writes down its orders."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

PYTHON = """#!/bin/bash
case "$1 $2" in
  "-m venv") mkdir -p "${@: -1}/bin"; cp "$0" "${@: -1}/bin/python"; cp "$0" "${@: -1}/bin/pip" ;;
  install*) echo "$0 $*" >> orders ;;
  *tpu*) [ -e tpu ] && echo True ;;
esac
"""


@pytest.mark.parametrize(
    ("sign", "expected"),
    [
        ("amd-smi", [r".venv/bin/pip install --quiet torch==[\d.]+\+rocm"]),
        ("hl-smi", [".venv-lightning/bin/pip"]),
        (
            "tpu",
            [
                r".venv-lightning/bin/pip install .* torch==2.9.0",
                r".venv-keras/bin/pip install .* tensorflow-tpu==\S+ libtpu==",
            ],
        ),
    ],
)
def test_each_vendor_gets_its_own_builds(tmp_path, sign, expected):
    for folder in ("scripts", "docker"):
        shutil.copytree(Path(__file__).parents[2] / folder, tmp_path / folder)
    programs = {
        "python3": PYTHON,
        "nvidia-smi": "#!/bin/sh\nexit 9",
        sign: "#!/bin/sh\necho BDF: 0000:83:00.0",
    }
    for name, text in programs.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    subprocess.run(["scripts/setup"], env={"PATH": f"{tmp_path}:{os.defpath}"}, check=True)
    orders = (tmp_path / "orders").read_text()
    assert [order for order in expected if not re.search(order, orders)] == []
    assert (".venv-keras" in orders) == (sign == "tpu")
