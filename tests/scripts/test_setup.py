"""scripts/setup against a fake nvidia-smi and a fake Python, whose pip only writes down its orders."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

FAKE_PYTHON = """#!/bin/sh
case "$1 $2" in
  "-m venv") mkdir -p "$3/bin"; cp "$0" "$3/bin/python"; cp "$0" "$3/bin/pip" ;;
  install*) echo "$0 $*" >> orders ;;
esac
"""


def orders(tmp_path, nvidia_smi):
    for folder in ("scripts", "docker"):
        shutil.copytree(Path(__file__).parents[2] / folder, tmp_path / folder)
    for name, text in (("python3", FAKE_PYTHON), ("nvidia-smi", f"#!/bin/sh\n{nvidia_smi}\n")):
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    subprocess.run(["scripts/setup"], env={"PATH": f"{tmp_path}:{os.defpath}"}, check=True)
    return (tmp_path / "orders").read_text()


def test_without_a_working_gpu_there_is_one_environment(tmp_path):
    assert orders(tmp_path, "echo NVIDIA-SMI has failed; exit 9").splitlines() == [
        ".venv/bin/pip install --quiet pip>=25.1",
        ".venv/bin/pip install --quiet --constraint docker/constraints.txt --no-compile --editable .[dev]",
    ]


@pytest.mark.parametrize(
    ("cards", "needs_cuda_12"),
    [
        ("8.0, 580.65.06", False),
        ("9.0, 550.54", True),
        ("9.0, 580.65\\n7.0, 580.65", True),
        ("10.0, 570.1", False),
    ],
)
def test_a_gpu_gets_a_build_it_can_run_and_keras_its_own_environment(
    tmp_path, cards, needs_cuda_12
):
    given = orders(tmp_path, f"printf '{cards}\\n'")
    assert ("whl/cu126" in given) == needs_cuda_12
    assert ("nvidia-cudnn-cu12==9.10" in given) == ("7.0" in cards)
    (keras,) = (order for order in given.splitlines() if "tensorflow[and-cuda]" in order)
    assert keras.startswith(".venv-keras/bin/pip install")
    for wanted in (
        "--constraint docker/constraints.txt",
        "keras==",
        "pycocotools==",
        "sacrebleu==",
    ):
        assert f" {wanted}" in keras


def test_pins_come_from_an_environment_and_fit_any_build_of_pytorch(tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "docker", tmp_path / "docker")
    (python := tmp_path / ".venv/bin/python").parent.mkdir(parents=True)
    listed = "ml_dtypes==1 nvidia-cublas==2 nvidia-ml-py==3 PyYAML==4 torch==5+cu126 triton==6"
    python.write_text(f"#!/bin/sh\nprintf '%s\\n' {listed}\n")
    python.chmod(0o755)
    subprocess.run(["docker/pin"], check=True)
    pins = (tmp_path / "docker/constraints.txt").read_text().splitlines()[1:]
    assert pins == ["ml-dtypes==1", "nvidia-ml-py==3", "pyyaml==4", "torch==5"]
